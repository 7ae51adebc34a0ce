package bench

import (
	"regexp"
	"strings"
	"testing"

	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
)

func TestFindingsFollowTheFigures(t *testing.T) {
	for _, c := range []struct {
		experiment *Experiment
		values     kernels.Values
		times      script
		want       []string
	}{
		{GridStride(), nil, script{"stride, 8/SM": 90, "tuned": 45}, []string{"(8/SM) is 11% faster than one thread", "2.0 times faster than that loop", "99% of the work"}},
		{Bounds(), nil, script{"virtual dims=1": 150, "virtual dims=2": 300, "tagged, by pointer dims=3": 110, "template dims=1": 90},
			[]string{"calls is 3.0 times slower in 2D", "pointer is 10% slower in 3D", "value ties in every", "argument is 11% faster in 1D"}},
		{Dispatch(), nil, script{"generic shape=4x8": 200, "precompiled shape=3x5": 120},
			[]string{"ties with the generic kernel for elementwise", "2.0 times faster at 4x8", "20% slower at 3x5"}},
		{RNG(), nil, script{initPerElement: 1e5, initPerThread: 500, savedStates: 80},
			[]string{"1000 times faster than one curand_init", "5.0 times faster than one per thread", "25% slower than states"}},
		{Coalescing(), nil, script{"stride stride=2": 140, "stride stride=64": 900, "offset offset=4": 105, columnOrder: 400},
			[]string{"of 2 is 40% slower", "64 is 9.0 times slower", "offset, 4, is 5% slower", "Column order is 4.0 times slower"}},
		{SharedMemory(), nil, script{"naive": 900, "tiled": 300, "padded": 125, "tuned": 200, "doubling": 600},
			[]string{"16384x16384", "3.0 times faster than the naive", "2.4 times faster than an unpadded", "(padded) reaches 80.0%", "reaches 50% of the copy"}},
		{Occupancy(), nil, script{"block of 32": 500, "96 KiB shared": 200, "48 live values": 110},
			[]string{"block of 32 (100%, limited by threads) is 5.0 times slower", "96 KiB shared (100%, limited by threads) is 2.0", "48 live values"}},
		{Divergence(), nil, script{alternateThreads: 200, halfWarps: 190},
			[]string{"between warps ties with", "threads is 2.0 times slower", "warp is 1.9 times slower"}},
		{Launch(), nil, script{untilQueued: 2, untilFinished: 21, backToBack: 3, inAGraph: 1, waitDevice: 7, waitStream: 6, waitEvent: 8, byPointer: 250},
			[]string{"2.0 µs to queue and 21.0 µs", "graph is 3.0 times faster", "from 6.0 µs (wait for stream) to 8.0 µs (wait for event)", "device is 2.5 times slower"}},
		{Transfer(), kernels.Values{"managed": "true"}, script{pageableIn: 500, pageableOut: 400, onStreams: 50, firstTouch: 9000, prefetched: 3000},
			[]string{"64 MiB", "5.0 times faster", "4.0 times faster", "streams is 2.0 times faster", "touch is 90 times slower", "prefetching is 3.0 times faster"}},
	} {
		finding := c.experiment.Conclude(scripted(t, c.experiment, c.values, c.times), true).Finding
		for _, want := range c.want {
			if !strings.Contains(finding, want) {
				t.Errorf("%s: %q lacks %q", c.experiment.Name, finding, want)
			}
		}
	}
}

func TestEqualTimesAreTiesAtAnySize(t *testing.T) {
	unsupported := regexp.MustCompile(`faster|slower|%!|NaN|Inf`)
	for _, e := range All() {
		for _, values := range []kernels.Values{nil, {"n": "2^10"}, {"n": "2^20,2^12,4096"}, {"n": "2^32"}} {
			rs, compares := scripted(t, e, values, nil), e.Name != Ceilings().Name
			if finding := e.Conclude(rs, true).Finding; unsupported.MatchString(finding) || compares && !strings.Contains(finding, "ties") {
				t.Errorf("%s %v: %s", e.Name, values, finding)
			}
			seen := map[string]bool{}
			for _, r := range rs {
				if seen[r.Key()] && len(e.Flags) > 0 || seen[r.Key()] && values == nil {
					t.Errorf("%s %v has %s twice", e.Name, values, r.Label())
				}
				seen[r.Key()] = true
			}
		}
	}
}

func TestADifferenceWithinTheNoiseIsATie(t *testing.T) {
	steady, noisy := record.Result{RoundsUS: []float64{100, 100, 100, 100, 100, 100}}, record.Result{RoundsUS: []float64{90, 110, 120, 120, 130, 150}}
	if got := versus(noisy, steady); !got.tie {
		t.Errorf("got %q", got)
	}
}

func TestNoFindingWithoutAGPUOrAfterAFailure(t *testing.T) {
	for _, e := range All() {
		rs := scripted(t, e, nil, nil)
		if finding := e.Conclude(rs, false).Finding; !strings.Contains(finding, "only a GPU can answer") {
			t.Errorf("%s on the CPU: %s", e.Name, finding)
		}
		rs[0].Status, rs[0].TimeUS = record.Failed, nil
		if finding := e.Conclude(rs, true).Finding; !strings.HasPrefix(finding, "No finding: 1 of") {
			t.Errorf("%s after a failure: %s", e.Name, finding)
		}
	}
}

func TestRNGDoesNotVouchForWhatWasNotChecked(t *testing.T) {
	rs := scripted(t, RNG(), nil, nil)
	rs[1].Verified = record.VerifiedNone
	if finding := RNG().Conclude(rs, true).Finding; !strings.Contains(finding, "not tested") {
		t.Error(finding)
	}
}

func TestCeilingsAreHeldAgainstTheClockThatTheyRanAt(t *testing.T) {
	row := func(variant string, metrics record.Metrics, clockMHz float64) record.Result {
		return record.Result{Variant: variant, TimeUS: new(1.0), Metrics: metrics, Conditions: &record.Conditions{SMClockMHz: &clockMHz}}
	}
	rs := results{
		row("DRAM", record.Metrics{ratedMetric: 1000}, 1000), row("L2", nil, 1000),
		row("f32", record.Metrics{ratedMetric: 60000, ratedClockMetric: 2000}, 1000),
		row("f64", record.Metrics{ratedMetric: 30000, ratedClockMetric: 2000}, 2000),
	}
	rs[0].GBPerS, rs[1].GBPerS, rs[2].GFLOPPerS, rs[3].GFLOPPerS = new(900.0), new(5000.0), new(29400.0), new(29700.0)
	const want = "It reads DRAM at 900 GB/s (90.0% of rated), L2 at 5000 GB/s. Multiply-adds reach " +
		"f32 29.4 TFLOP/s (49.0% of rated, or 98.0% at the 1000 MHz that it ran at), f64 29.7 TFLOP/s (99.0% of rated)."
	if got := ceilingsFinding(rs); got != want {
		t.Error(got)
	}
}
