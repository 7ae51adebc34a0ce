package explain

import (
	"context"
	"strings"
	"testing"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

const slowKernels = "../../../examples/slow.cu"

var h100 = launch.Properties{GPU: true, Name: "NVIDIA H100 80GB HBM3", Major: 9, SMs: 132, L2Bytes: 50 << 20, PeakGBPerS: 3352, SMClockMHz: 1980}

func kindsOf(r *record.Result) string {
	var kinds []string
	for _, f := range r.Findings {
		kinds = append(kinds, f.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestWithoutCountersTheLaunchAndTheMachineCodeAreRead(t *testing.T) {
	compiler, err := nvcc.Find()
	if _, missing := nvcc.FindTool("nvdisasm"); err != nil || missing != nil {
		t.Skip("needs nvcc and nvdisasm")
	}
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	t.Setenv("CUDAKIT_NCU", "/nowhere/ncu")
	module, err := compiler.Compile(t.Context(), nvcc.Request{Path: slowKernels, Arch: "sm_90", Kernels: []string{
		"binned<false>", "binned<true>", "many_values<8>", "double_literals", "float_literals", "scale", "iterate", "staged<12000>",
	}})
	if err != nil {
		t.Fatal(err)
	}
	var x explainer
	for i, c := range []struct {
		blocks      int64
		blocksPerSM int
		percent     float64
		kind, says  string
	}{
		{1 << 16, 8, 20, LocalMemory, "keeps an array"},
		{1 << 16, 8, 50, "", ""},
		{1 << 16, 8, 20, LocalMemory, "spills"},
		{1 << 16, 8, 20, FP64, "doubles"},
		{1 << 16, 8, 85, "", ""},
		{16, 8, 10, SmallGrid, "116 of them stay idle"},
		{8*132 + 1, 8, 10, SmallGrid, "the last of 2 waves has only 1"},
		{1 << 16, 2, 20, Occupancy, "of shared memory"},
	} {
		k := module.Kernels[i]
		r := &record.Result{
			Kernel: k.Name, Instantiation: k.Name, TimeUS: new(100.0), Bytes: 1 << 27, PercentOfPeak: &c.percent,
			Grid: [3]int64{c.blocks, 1, 1}, Block: [3]int64{256, 1, 1},
			Resources: &record.Resources{BlocksPerSM: c.blocksPerSM, OccupancyPercent: 12.5 * float64(c.blocksPerSM), LimitedBy: "shared memory"},
		}
		s := Subject{h100, workload.Code{Path: module.CubinPath, Symbol: k.Symbol, Spills: map[string]int64{k.Symbol: k.SpillStoreBytes}}, []string{slowKernels}}
		if _, err := x.explain(t.Context(), r, s, func(context.Context, worker.Task) error { panic("there is no ncu to launch") }); err != nil {
			t.Fatal(err)
		}
		if e := r.Explanation; e.Counters || e.Bytes != nil || len(e.Unseen) != 1 || e.Kernels[0].AtLimit != (c.percent > 80) {
			t.Errorf("%s: %+v", k.Name, e)
		}
		if kindsOf(r) != c.kind {
			t.Errorf("%s has the findings %+v, want %q", k.Name, r.Findings, c.kind)
			continue
		}
		for _, f := range r.Findings {
			if f.File != slowKernels || !strings.HasSuffix(f.Source, "here: "+k.Name) || !strings.Contains(f.Detail, c.says) || f.CostPercent != nil {
				t.Errorf("%s: %+v, want its marked line and %q", k.Name, f, c.says)
			}
		}
	}
}
