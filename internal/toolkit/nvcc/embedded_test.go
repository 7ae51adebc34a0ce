package nvcc

import "testing"

func TestEmbeddedKernelsHaveTheirOwnSharedMemory(t *testing.T) {
	const function = " Function _Z4blurIfLi16EEvPKT_PS0_ii:\n  REG:32 STACK:8 SHARED:"
	all := parseEmbedded("arch = sm_80\n" + function + "1296 LOCAL:0\narch = sm_90\n" + function + "2320 LOCAL:0\n")
	equal(t, len(all), 2)
	for i, arch := range []string{"sm_80", "sm_90"} {
		k := all[i]
		equal(t, k.Arch, arch)
		equal(t, k.Signature(), "blur<float, 16>(const float* arg0, float* arg1, int arg2, int arg3)")
		equal(t, [3]int64{int64(k.Registers), k.SharedBytes, k.LocalBytes}, [3]int64{32, 1296, 8})
	}
}
