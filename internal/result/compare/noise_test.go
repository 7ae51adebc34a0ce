package compare

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

func TestASharedGPUIsNeverARegression(t *testing.T) {
	alone := func(us float64) *record.Record { return recordOf(took(around(us, 0.002, 20))) }
	shared := func(us float64, rounds int) *record.Record {
		r := alone(us)
		r.Results[0].Sampling = &record.Sampling{SharedRounds: rounds}
		return r
	}
	listed := alone(180)
	listed.Devices[0].NVML = &record.NVML{OtherProcesses: []record.Process{{PID: 7}}}
	for name, c := range map[string]struct {
		before, after *record.Record
		want          record.Change
	}{
		"a tenth of the new rounds": {alone(100), shared(180, 2), record.ChangeInconclusive},
		"the old rounds":            {shared(180, 20), alone(100), record.ChangeInconclusive},
		"a listed process":          {alone(100), listed, record.ChangeInconclusive},
		"under a tenth":             {alone(100), shared(180, 1), record.ChangeSlower},
		"no change":                 {alone(100), shared(100, 20), record.ChangeSame},
	} {
		got := compared(t, c.before, c.after, false)
		if got.Cases[0].Verdict != c.want || got.Passed != (c.want != record.ChangeSlower) {
			t.Errorf("%s: got %+v", name, got.Cases[0])
		}
		if c.want == record.ChangeInconclusive {
			if err := compared(t, c.before, c.after, true).err; err == nil || !strings.Contains(err.Error(), "another program used the GPU") {
				t.Errorf("%s, strict: got %v", name, err)
			}
		}
	}
}

func TestSlowRoundsGetAWarningAndNoiseDoesNot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func(count int, spread, spikes float64) []float64 {
		rounds := make([]float64, count)
		for i := range rounds {
			rounds[i] = 100 * math.Exp(spread*random.NormFloat64())
			if random.Float64() < spikes {
				rounds[i] *= 1 + random.ExpFloat64()
			}
		}
		return rounds
	}
	// Frequent spikes can, rarely, fall just as a real change would.
	for _, noise := range []struct {
		spread, spikes float64
		allowed        int
	}{{0.002, 0, 0}, {0.05, 0, 0}, {0.2, 0, 0}, {0.005, 0.02, 0}, {0.02, 0.1, 6}} {
		warned := 0
		for i := range 600 {
			count := []int{20, 50, 200}[i%3]
			before, after := took(noisy(count, noise.spread, noise.spikes)), took(noisy(count, noise.spread, noise.spikes))
			if one := compared(t, recordOf(before), recordOf(after), false).Cases[0]; one.Verdict == record.ChangeSame {
				warned += len(one.Warnings)
			}
		}
		if warned > noise.allowed {
			t.Errorf("%+v: %d of 600 unchanged cases got a warning", noise, warned)
		}
	}
	for _, c := range []struct {
		count, every int
		by           float64
	}{{20, 4, 1.5}, {50, 4, 1.2}, {200, 10, 1.2}} {
		after := noisy(c.count, 0.002, 0)
		for i := 0; i < c.count; i += c.every {
			after[i] *= c.by
		}
		got := compared(t, recordOf(took(noisy(c.count, 0.002, 0))), recordOf(took(after)), true)
		if one := got.Cases[0]; !got.Passed || len(one.Warnings) != 1 || !strings.Contains(one.Warnings[0], "the slow rounds grew") {
			t.Errorf("%+v: got %+v", c, one)
		}
	}
}
