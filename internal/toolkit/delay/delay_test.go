package delay

import (
	"slices"
	"strings"
	"testing"
)

// The tests of package nvcc give the rewritten PTX to ptxas, and those of cmd/cudakit run it.

const header = ".version 8.8\n.target sm_90\n.address_size 64\n"

func kernelWith(body string) string {
	return header + ".visible .entry k(\n.param .u64 k_param_0\n)\n{\n.reg .b32 %r<4>;\n" + body + "\nret;\n}\n"
}

func rewrite(source Source) (string, []Place) {
	ptx, places := Rewrite([]Source{source}, func(path string) bool { return !strings.HasPrefix(path, "/cuda/") })
	return ptx[0], places
}

func TestWarpsSleepAfterBarriersAndNowhereElse(t *testing.T) {
	for body, barriers := range map[string]int{
		"bar.sync 0;":                                             1,
		"@!%p1 barrier.sync.aligned 1, 64;":                       1,
		"bar.arrive 1, 64; bar.red.or.pred %p1, 0, %p2;":          2,
		"barrier.cluster.arrive;\nbarrier.cluster.wait;":          2,
		"{ again: mbarrier.try_wait.shared::cta.b64 p, [a], b; }": 1,
		"mbarrier.init.shared::cta.b64 [a], 1; bar.warp.sync -1;": 0,
		"// bar.sync 0;\n/* bar.sync 1;\n */":                     0,
	} {
		ptx, _ := rewrite(Source{PTX: kernelWith(body)})
		if got := strings.Count(ptx, "nanosleep") - 1; got != barriers { // the other is at the start
			t.Errorf("%q has %d sleeps, want %d", body, got, barriers)
		}
	}
}

func TestCodeThatMaySeeTheScheduleSaysSo(t *testing.T) {
	const files = ".file 1 \"/src/k.cu\"\n.file 2 \"/cuda/__barrier/wait.h\"\n"
	for body, want := range map[string]bool{
		"atom.global.add.f32 %f1, [%rd1], %f2;":                         true,
		"@%p1 red.shared.add.u32 [%r1], 1;":                             true,
		"cp.reduce.async.bulk.global [a], [b], 8;":                      true,
		"ld.relaxed.gpu.u32 %r1, [%rd1];":                               true,
		"ld.volatile.global.u32 %r1, [%rd1];":                           true,
		"mov.u64 %rd1, %clock64;":                                       true,
		"mov.u32 %r1, %smid;":                                           true,
		"call.uni (retval0), malloc, (param0);":                         true,
		"ld.volatile.shared.f32 %f1, [%r1];":                            false,
		".loc 2 9 1\nmov.u64 %rd1, %globaltimer;":                       false,
		".loc 2 9 1\n.loc 1 5 1, inlined_at 2 9 1\nred.add.u32 [a], 1;": true,
		"redux.sync.add.u32 %r1, %r2, -1;":                              false,
		"bar.red.or.pred %p1, 0, %p2;":                                  false,
		"ld.global.nc.f32 %f1, [atom];":                                 false,
	} {
		if ptx, _ := rewrite(Source{PTX: kernelWith(body) + files}); strings.Contains(ptx, markUnordered) != want {
			t.Errorf("%q: marked as unordered is not %v", body, want)
		}
	}
}

func TestOnlyTheArraysThatAKernelUsesAreFilled(t *testing.T) {
	_, places := rewrite(Source{PTX: header + `
.shared .align 4 .b8 unused[64];
.extern .shared .align 16 .b8 dynamic[];
.extern .shared .align 16 .b8 alias[];
.func callee()
{
	.shared .align 4 .f32 callees;
	ld.shared.f32 %f1, [callees];
}
.visible .entry k()
{
	.loc 1 9 0
	.shared .align 4 .b8 own[1024];
	st.shared.u32 [own+4], 0;
	mov.u32 %r1, dynamic;
	mov.u32 %r1, alias;
	call.uni callee, ();
}`})
	var filled []string
	for _, place := range places {
		if place.Kind == SharedArray {
			filled = append(filled, place.Symbol)
		}
	}
	if want := []string{"dynamic", "callees", "own"}; !slices.Equal(filled, want) {
		t.Errorf("filled %v, want %v", filled, want)
	}
}

func TestAPlaceIsALineThatTheUserWrote(t *testing.T) {
	_, places := rewrite(Source{PTX: kernelWith(`
	.loc 1 5 0
	.loc 1 7 3
	bar.sync 0;
	bar.sync 0;
	.loc 1 9 3
	.loc 2 300 1, function_name $L__info_string0, inlined_at 1 9 3
	.loc 2 40 1, function_name $L__info_string1, inlined_at 2 300 1
	bar.sync 0;`) + ".file 1 \"/src//k.cu\"\n.file 2 \"/cuda/sync.h\"\n.section .debug_str\n{\n$L__info_string0:\n.b8 95,0\n}\n"})
	want := []Place{{KernelStart, "", "/src//k.cu", 5}, {AfterBarrier, "", "/src//k.cu", 7}, {AfterBarrier, "", "/src//k.cu", 9}}
	if !slices.Equal(places, want) {
		t.Errorf("got %v, want %v", places, want)
	}
}

func TestRegistersAreKeptToThePlainBuilds(t *testing.T) {
	for _, c := range []struct {
		body string
		used int
		want string
	}{
		{"", 10, ".maxnreg 32\n"},
		{"", 57, ".maxnreg 64\n"},
		{"", 254, ".maxnreg 255\n"},
		{"setmaxnreg.inc.sync.aligned.u32 240;", 168, ""},
	} {
		ptx, _ := rewrite(Source{PTX: kernelWith(c.body), Registers: map[string]int{"k": c.used}})
		if !strings.Contains(ptx, c.want) || c.want == "" && strings.Contains(ptx, ".maxnreg") {
			t.Errorf("with %d registers, want %q in:\n%s", c.used, c.want, ptx)
		}
	}
}
