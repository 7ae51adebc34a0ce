package main

import (
	"math"
	"slices"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/fakegpu"
	"cudakit/internal/toolkit/delay"
)

// playedKernels stand in for the kernels of those names in the scripts' files, where there is no GPU.
func playedKernels() fakegpu.Kernels {
	return fakegpu.Kernels{
		"saxpy": func(l *fakegpu.Launch) {
			n := int(l.Number(0, dtype.I32))
			y := l.Read(3, dtype.F32, n)
			for i, x := range l.Read(2, dtype.F32, n) {
				y[i] += l.Number(1, dtype.F32) * x
			}
			l.Write(3, dtype.F32, 0, y...)
		},
		// testdata/released/twice.cu
		"twice": func(l *fakegpu.Launch) {
			y := l.Read(0, dtype.F32, int(l.Number(3, dtype.I32)))
			for i := range y {
				y[i] = 2*y[i] + l.Number(2, dtype.F32)
			}
			l.Write(1, dtype.F32, 0, y...)
		},
		// A copy that takes fake_us with a block of 128, and longer the further its block is from that. If the
		// file has a variable fake_error, that is added to every element, and fake_reversed reverses them.
		"paced": func(l *fakegpu.Launch) {
			y := l.Read(0, dtype.F32, int(l.Number(2, dtype.I32)))
			for i := range y {
				y[i] += l.Variable("fake_error", dtype.F32)
			}
			if l.Variable("fake_reversed", dtype.I32) != 0 {
				slices.Reverse(y)
			}
			l.Write(1, dtype.F32, 0, y...)
			l.Microseconds *= 1 + math.Abs(math.Log2(float64(l.Geometry.Block.Count())/128))/4
		},
		// A copy that is meant for a block of 256. With another it is twice as fast, and off by fake_error.
		"for_256": func(l *fakegpu.Launch) {
			y := l.Read(0, dtype.F32, int(l.Number(2, dtype.I32)))
			if l.Geometry.Block.Count() != 256 {
				y[0] *= 1 + l.Variable("fake_error", dtype.F32)
				l.Microseconds /= 2
			}
			l.Write(1, dtype.F32, 0, y...)
		},
		// A copy that faults unless x is aligned to 16 bytes.
		"vectorised": func(l *fakegpu.Launch) {
			if l.Args[0][0]%16 != 0 {
				l.Err = &launch.Error{Code: 716}
				return
			}
			l.Write(1, dtype.F32, 0, l.Read(0, dtype.F32, int(l.Number(2, dtype.I32)))...)
		},
		"ones": func(l *fakegpu.Launch) {
			l.Write(1, dtype.F32, 0, slices.Repeat([]float64{1}, int(l.Number(2, dtype.I32)))...)
		},
		// A copy that has nothing left to do, and so is quick, unless it is the first to draw from its ticket.
		"ticketed": func(l *fakegpu.Launch) {
			ticket := l.Variable("ticket", dtype.I32)
			l.SetVariable("ticket", dtype.I32, ticket+1)
			if ticket > 0 {
				l.Microseconds = 10
				return
			}
			playCopy(l)
		},
		// A copy that counts its launches, of which every 20th takes longer by fake_surcharge times its time.
		"amortised": func(l *fakegpu.Launch) {
			launches := l.Variable("launches", dtype.I32) + 1
			l.SetVariable("launches", dtype.I32, launches)
			if int(launches)%20 == 0 {
				l.Microseconds *= 1 + l.Variable("fake_surcharge", dtype.F32)
			}
			playCopy(l)
		},
		// A copy that needs 1 MiB of the heap, and never gives back fake_lost bytes of it.
		"borrowing": func(l *fakegpu.Launch) {
			if l.Malloc(1 << 20) {
				playCopy(l)
				l.Free(1<<20 - int64(l.Variable("fake_lost", dtype.I32)))
			}
		},
		// A copy that goes wrong while its delayed build selects the second place, which is its first barrier.
		"racy": func(l *fakegpu.Launch) {
			y := l.Read(0, dtype.F32, int(l.Number(2, dtype.I32)))
			selection := uint64(l.Variable(delay.ControlSymbol, dtype.U64))
			if first, count := uint32(selection), uint32(selection>>32); first <= 1 && 1 < first+count {
				y[3]++
			}
			l.Write(1, dtype.F32, 0, y...)
		},
		// A copy that faults with a block of 64, hangs with one of 128, and asserts that x is not below 0.2.
		"moody": func(l *fakegpu.Launch) {
			x := l.Read(0, dtype.F32, int(l.Number(2, dtype.I32)))
			switch block := l.Geometry.Block.Count(); {
			case block == 64:
				l.Err = &launch.Error{Code: launch.CodeIllegalAddress}
			case block == 128:
				time.Sleep(time.Hour)
			case slices.Min(x) < 0.2:
				l.Err = &launch.Error{Code: 710}
			default:
				l.Write(1, dtype.F32, 0, x...)
			}
		},
	}
}

// playCopy plays k(const float* x, float* y, int n), which copies x to y.
func playCopy(l *fakegpu.Launch) {
	l.Write(1, dtype.F32, 0, l.Read(0, dtype.F32, int(l.Number(2, dtype.I32)))...)
}
