package peaks

import (
	"testing"

	"cudakit/internal/result/record"
)

func TestUnitOfCode(t *testing.T) {
	type weights = map[string]float64
	for _, test := range []struct {
		opcodes weights
		want    Unit
	}{
		{nil, ""},
		{weights{"fma.rn.f32": 32, "mul.f64": 3, "add.f64": 3}, F32},
		{weights{"fma.rn.f64": 2, "add.f32": 3}, F64},
		{weights{"fma.rn.f16x2": 1, "add.f32": 3}, F16},
		{weights{"fma.rn.bf16x2": 1}, BF16},
		{weights{"fma.rn.f32": 1000, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32": 1}, Tensor},
		{weights{"wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32": 1}, Tensor},
		{weights{"wmma.mma.sync.aligned.row.col.m16n16k16.f16.f16": 1}, TensorF16Sums},
		{weights{"wgmma.mma_async.sync.aligned.m64n256k8.f32.tf32.tf32": 1}, TensorTF32},
		{weights{"wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e5m2": 1}, TensorFP8},
		{weights{"tcgen05.mma.cta_group::1.kind::f16": 1}, Tensor},
		{weights{"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64": 1}, TensorF64},
		{weights{"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32": 1}, TensorOther},
		{weights{"mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32": 1}, TensorOther},
	} {
		if got := UnitOfCode(test.opcodes); got != test.want {
			t.Errorf("%v gives %q, want %q", test.opcodes, got, test.want)
		}
	}
}

func TestALibrarysKernelIsKnownByItsName(t *testing.T) {
	for name, want := range map[string]Unit{
		"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_warpsize2x2x1_ffma_aligna4_alignc4_execute_kernel__5x_cublas": F32,
		"cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>":                                                               F32,
		"ampere_sgemm_128x64_nn": F32,
		"volta_dgemm_64x64_nn":   F64,
		"sm90_xmma_gemm_f64f64_f64f64_f64_tn_n_tilesize128x128x32_stage3_warpsize4x2x1_tensor16x8x8_execute_kernel__5x_cublas": TensorF64,
		"sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x256x32_warpgroupsize2x1x1_execute_segment_k_off_kernel__5x_cublas": TensorTF32,
		"cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_256x128_16x3_nn_align4>":                                               TensorTF32,
		"cutlass::Kernel2<cutlass_80_tensorop_s16816gemm_bf16_128x128_32x4_nn_align8>":                                         Tensor,
		"turing_fp16_s1688gemm_fp16_128x128_ldg8_f2f_nn":                                                                       Tensor,
		"ampere_h16816gemm_128x128_ldg8_stages_32x5_nn":                                                                        TensorF16Sums,
		"nvjet_hsh_256x128_64x4_1x2_h_bz_coopA_TNT":                                                                            Tensor,
		"at::native::vectorized_elementwise_kernel":                                                                            "",
	} {
		if got := UnitOfCall([]record.Launch{{Name: name}}, nil); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

func TestACallTakesTheUnitOfItsLongestArithmetic(t *testing.T) {
	compiled := map[string]Unit{"shuffle": "", "product": F64, "scale": F32}
	launches := []record.Launch{{Name: "scale", TimeUS: 1}, {Name: "copy", TimeUS: 9, Transfer: true}, {Name: "shuffle", TimeUS: 8}, {Name: "product", TimeUS: 5}}
	if got := UnitOfCall(launches, compiled); got != F64 {
		t.Errorf("got %q", got)
	}
	if got := UnitOfCall(append(launches, record.Launch{Name: "fill", TimeUS: 6}), compiled); got != "" {
		t.Errorf("with a longer kernel whose code is unknown, got %q", got)
	}
}
