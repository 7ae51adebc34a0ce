package kernels

import (
	"math"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/testkit/devicetest"
)

// The known answers that Philox's authors publish with Random123.
func TestPhiloxKnownAnswers(t *testing.T) {
	const ones = math.MaxUint32
	for _, c := range []struct {
		in   [6]uint32
		want [4]uint32
	}{
		{[6]uint32{}, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{[6]uint32{ones, ones, ones, ones, ones, ones}, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{[6]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0}, [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
	} {
		var got [4]uint32
		got[0], got[1], got[2], got[3] = philox(c.in[0], c.in[1], c.in[2], c.in[3], c.in[4], c.in[5])
		if got != c.want {
			t.Errorf("philox(%x) = %x, want %x", c.in, got, c.want)
		}
	}
}

// A seed keeps its numbers in every release. These are cuRAND 10.4's, from curand_normal4.
func TestSeed42MatchesCuRAND(t *testing.T) {
	want := []float64{
		0.1940188, -0.9701898, 1.9239265, -1.2356210, 0.1391376, -0.0731815,
		0.3266829, -1.1066650, -0.5187486, -0.3369619, -0.9952153, 0.1485668,
	}
	for first := range want {
		got := make([]float64, len(want)-first)
		RandomSequence{Type: dtype.F32, Seed: 42, Normal: true, Spread: 1}.Exact(int64(first), got)
		for i, v := range got {
			if !(math.Abs(v-want[first+i]) < 1e-6) {
				t.Errorf("element %d, read from %d, is %.7f, want %.7f", first+i, first, v, want[first+i])
			}
		}
	}
}

// With seed 0 the first draw is the first known answer above, so these follow from the definition.
func TestUniformAndF64StreamsFollowTheirDefinition(t *testing.T) {
	a, b := float64(0xe169c58d6627e8d5>>11+1)/(1<<53), float64(0x9b00dbd8bc57ac4c>>11+1)/(1<<53)
	radius := math.Sqrt(-2 * math.Log(a))
	for _, c := range []struct {
		stream RandomSequence
		want   [2]float64
		within float64
	}{
		{RandomSequence{Type: dtype.F64, Spread: 1}, [2]float64{a, b}, 0},
		{RandomSequence{Type: dtype.F64, Normal: true, Spread: 1}, [2]float64{radius * math.Sin(2*math.Pi*b), radius * math.Cos(2*math.Pi*b)}, 1e-15},
		{RandomSequence{Type: dtype.F32, Spread: 1}, [2]float64{0x6627e8d5 / 0x1p32, 0xe169c58d / 0x1p32}, 0x1p-24},
	} {
		var got [2]float64
		c.stream.Exact(0, got[:])
		if !(math.Abs(got[0]-c.want[0]) <= c.within && math.Abs(got[1]-c.want[1]) <= c.within) {
			t.Errorf("%+v starts %v, want %v", c.stream, got, c.want)
		}
	}
}

// The tuned kernel shares a counter's high word among a thread's packs, and a block of 96 straddles
// the carry into it, at element 2^34.
func TestStreamCarriesIntoTheCountersHighWord(t *testing.T) {
	devicetest.NeedGPU(t, "an array of 32 GiB")
	device := devicetest.Open(t)
	if free, _ := device.FreeBytes(); free < 34<<30 {
		t.Skip("needs a GPU with 34 GiB free")
	}
	c, err := NewPlanner(device).Plan(MatGen(), Values{"n": "17179900000", "dtype": "f16", "block": "96"})
	if err != nil {
		t.Fatal(err)
	}
	w := workload.NewWorkspace(device, workload.DefaultGuardBytes, nil)
	defer w.Close()
	if err := w.Add(c.Buffers); err != nil {
		t.Fatal(err)
	}
	if _, err := verify.Builtin(t.Context(), w, c, verify.Sample); err != nil {
		t.Fatal(err)
	}
	const first, count = 1<<34 - 8192, 16384
	raw, got, want := make([]byte, 2*count), make([]float64, count), make([]float64, count)
	if err := w.Current(c.Buffers[0]).ReadAs(dtype.F16, first, raw); err != nil {
		t.Fatal(err)
	}
	dtype.F16.Decode(got, raw)
	RandomSequence{Type: dtype.F16, Seed: DefaultSeed, Normal: true, Spread: 1}.Exact(first, want)
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= 1e-5+dtype.F16.ULP(want[i])) {
			t.Fatalf("element %d is %v, want %v", first+int64(i), got[i], want[i])
		}
	}
}
