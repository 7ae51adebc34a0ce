package compare

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

func TestASharedGPUIsNoPassAndOnlyFarSlowerIsARegression(t *testing.T) {
	shared := func(us float64, rounds int) *record.Record {
		r := recordOf(took(around(us, 0.002, 20)))
		r.Results[0].Sampling = &record.Sampling{SharedRounds: rounds}
		return r
	}
	alone, listed := shared(100, 0), shared(135, 0)
	listed.Devices[0].NVML = &record.NVML{OtherProcesses: []record.Process{{PID: 7}}}
	const pass, regression, doubt = failure.None, failure.Threshold, failure.Inconclusive
	for name, c := range map[string]struct {
		before, after     *record.Record
		separate, inTurns failure.Kind
	}{
		"a tenth of the new rounds":    {alone, shared(110, 2), doubt, doubt},
		"under a tenth":                {alone, shared(110, 1), regression, regression},
		"the old rounds":               {shared(180, 20), alone, doubt, doubt},
		"a listed process":             {alone, listed, doubt, regression},
		"no change":                    {alone, shared(100, 20), pass, pass},
		"no change from a slowed time": {shared(100, 20), alone, doubt, doubt},
		"35% slower":                   {shared(100, 20), shared(135, 20), doubt, regression},
		"halved by a neighbour":        {alone, shared(210, 20), doubt, regression},
		"also in the quiet rounds":     {alone, shared(210, 10), regression, regression},
		"far slower":                   {alone, shared(300, 20), regression, regression},
	} {
		if err := compared(t, c.before, c.after, false).err; failure.KindOf(err) != c.separate {
			t.Errorf("%s: got %v", name, err)
		}
		options := Options{MaxSlowdown: 0.05}
		g, _ := New(nil, c.after, options)
		_, err := g.Conclude([]record.ComparedCase{g.Judge(Pair{&c.before.Results[0], &c.after.Results[0]}, options)}, nil)
		if failure.KindOf(err) != c.inTurns || c.inTurns == doubt && !strings.Contains(err.Error(), "another program used the GPU") {
			t.Errorf("%s, in turns: got %v", name, err)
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
