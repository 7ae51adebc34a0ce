package delay

import (
	"fmt"
	"slices"
)

// ControlSymbol names the Control in each module. Modules that are linked together share one.
const ControlSymbol = "cudakit_delay_control"

// Control is laid out as the code below reads it. With all zeros, no warp sleeps and shared memory
// starts as zeros.
type Control struct {
	// First and Count select places. The others behave as if all were zero.
	First, Count uint32
	Chance       uint32 // that a warp sleeps at a place, out of 2^32
	Fill         uint32 // the byte for shared memory
	// Unordered is set by the device when it enters code whose result may rightly depend on the
	// schedule: code with atomics, or that polls memory or reads a clock.
	Unordered uint32
}

const controlDeclaration = "\n.weak .global .align 16 .b8 " + ControlSymbol + "[20];\n"

const markUnordered = "st.global.u32 [" + ControlSymbol + "+16], 1;\n"

// sleep has no branch, and all that it hashes is the same across a warp, so a warp stays converged.
// The hash decides whether to sleep, and its low bits for how long: up to 8 µs.
func sleep(place int) string {
	return fmt.Sprintf(`
{
	.reg .b32 cudakit_a, cudakit_b;
	.reg .pred cudakit_p;
	ld.global.v2.u32 {cudakit_a, cudakit_b}, [%[1]s];
	sub.u32 cudakit_a, %[2]d, cudakit_a;
	setp.lt.u32 cudakit_p, cudakit_a, cudakit_b;
	mov.u32 cudakit_a, %%clock;
	mov.u32 cudakit_b, %%warpid;
	mad.lo.u32 cudakit_a, cudakit_b, 0x9e3779b1, cudakit_a;
	mul.lo.u32 cudakit_a, cudakit_a, 0x85ebca6b;
	shr.u32 cudakit_b, cudakit_a, 15;
	xor.b32 cudakit_a, cudakit_a, cudakit_b;
	mul.lo.u32 cudakit_a, cudakit_a, 0xc2b2ae35;
	ld.global.u32 cudakit_b, [%[1]s+8];
	setp.lt.and.u32 cudakit_p, cudakit_a, cudakit_b, cudakit_p;
	and.b32 cudakit_a, cudakit_a, 8191;
	@cudakit_p nanosleep.u32 cudakit_a;
}
`, ControlSymbol, place)
}

// fill has the block's threads share the bytes of an array, whatever the block's shape.
func fill(place int, array sharedArray) string {
	size := fmt.Sprint(array.bytes)
	if array.bytes == 0 {
		size = "%dynamic_smem_size"
	}
	return fmt.Sprintf(`
{
	.reg .b32 cudakit_a, cudakit_b, cudakit_at, cudakit_end, cudakit_threads, cudakit_byte;
	.reg .pred cudakit_p;
	ld.global.v4.u32 {cudakit_a, cudakit_b, cudakit_at, cudakit_byte}, [%[1]s];
	sub.u32 cudakit_a, %[2]d, cudakit_a;
	setp.lt.u32 cudakit_p, cudakit_a, cudakit_b;
	selp.b32 cudakit_byte, cudakit_byte, 0, cudakit_p;
	mov.u32 cudakit_at, %%tid.z;
	mov.u32 cudakit_threads, %%ntid.z;
	mov.u32 cudakit_a, %%tid.y;
	mov.u32 cudakit_b, %%ntid.y;
	mad.lo.u32 cudakit_at, cudakit_at, cudakit_b, cudakit_a;
	mul.lo.u32 cudakit_threads, cudakit_threads, cudakit_b;
	mov.u32 cudakit_a, %%tid.x;
	mov.u32 cudakit_b, %%ntid.x;
	mad.lo.u32 cudakit_at, cudakit_at, cudakit_b, cudakit_a;
	mul.lo.u32 cudakit_threads, cudakit_threads, cudakit_b;
	mov.u32 cudakit_a, %[3]s;
	mov.u32 cudakit_end, %[4]s;
	add.u32 cudakit_at, cudakit_at, cudakit_a;
	add.u32 cudakit_end, cudakit_end, cudakit_a;
cudakit_fill:
	.pragma "nounroll";
	setp.lt.u32 cudakit_p, cudakit_at, cudakit_end;
	@cudakit_p st.shared.u8 [cudakit_at], cudakit_byte;
	add.u32 cudakit_at, cudakit_at, cudakit_threads;
	@cudakit_p bra cudakit_fill;
}
`, ControlSymbol, place, array.symbol, size)
}

// awaitFills comes before the kernel's own code, so no thread has left and no barrier is in use.
func awaitFills(sm int) string {
	const barrier = "bar.sync 0;\n"
	if sm < 90 {
		return barrier
	}
	// Without this fence, a fill could land after the kernel's first bulk copy to the same bytes.
	return "fence.proxy.async;\n" + barrier
}

// registerLimit keeps as many of a kernel's blocks on an SM as in the plain build. With fewer, a large
// block could not start, and blocks that wait for each other would hang.
func registerLimit(source Source, m *module, kernel *function) string {
	const (
		step = 8  // in which registers are handed out
		free = 32 // so few limit no GPU's occupancy
		most = 255
	)
	used, known := source.Registers[kernel.name]
	hasOwnLimit := slices.ContainsFunc(m.withCallees(kernel), func(f *function) bool { return f.limitsRegisters })
	if !known || hasOwnLimit || source.Relocatable && kernel.calls {
		return ""
	}
	return fmt.Sprintf("\n.maxnreg %d\n", min(most, max(free, (used+step-1)/step*step)))
}
