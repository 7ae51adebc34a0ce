package nvcc

import "testing"

func TestEffectsAreFoundInWhatAKernelCalls(t *testing.T) {
	ptx := parsePTX(`
.extern .func (.param .b64 result) malloc(.param .b64 size);
.func helper()
{
	call.uni (result), malloc, (size);
}
.visible .entry allocates()
{
	call.uni helper, ();
}
.visible .entry pins()
{
	createpolicy.fractional.L2::evict_last.b64 %rd1, 1.0;
}
.visible .entry streams()
{
	ld.global.L1::evict_first.f32 %f1, [%rd1];
}
.visible .entry loops()
{
	call.uni cudaGraphSetConditional, (handle, again);
}
`)
	for kernel, want := range map[string]Effects{"allocates": {UsesHeap: true}, "pins": {PinsL2: true}, "streams": {}, "loops": {StartsWork: true}} {
		if got := ptx.effects(kernel); got != want {
			t.Errorf("%s: got %+v", kernel, got)
		}
	}
}
