package measure

import (
	"slices"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

func (t *Target) emptyLaunches(count int) ([]launch.Step, error) {
	empty, err := t.Device.Table().Get(launch.Key{Kernel: "support", Variant: "empty"})
	if err != nil {
		return nil, err
	}
	return slices.Repeat([]launch.Step{launch.Launch(empty, launch.Covering(1, 1))}, count), nil
}

// checkHold finds out, once, whether the host can queue work behind a running kernel.
func (t *Target) checkHold() error {
	if t.holdChecked {
		return nil
	}
	steps, err := t.emptyLaunches(1)
	if err != nil {
		return err
	}
	sampler, err := t.Device.NewSampler(nil, steps, launch.HeldGraph)
	if err != nil {
		return err
	}
	defer sampler.Close()
	// A host that stalls can break one hold. Only a profiler or blocking launches break them all.
	const tries = 3
	t.holdChecked, t.cannotHold = true, true
	for try := 0; try < tries && t.cannotHold; try++ {
		timing, err := sampler.Sample()
		if err != nil {
			return err
		}
		t.cannotHold = timing.HoldBroken
	}
	return nil
}

// timer returns the timer to use in place of the one wanted.
func (t *Target) timer(wanted launch.Timer) launch.Timer {
	if wanted == launch.HeldGraph && t.cannotHold {
		return launch.Events
	}
	return wanted
}

// sampleBriefly takes a few samples, or one if it is slow, and closes the sampler.
func sampleBriefly(sampler launch.Sampler) (samples []float64, err error) {
	defer sampler.Close()
	for total := 0.0; len(samples) < 5 && total < roundMicroseconds; {
		timing, err := sampler.Sample()
		if err != nil {
			return nil, err
		}
		samples, total = append(samples, timing.Microseconds), total+timing.Microseconds
	}
	return samples, nil
}

type floorKey struct {
	timer    launch.Timer
	launches int
}

// launchFloor times an empty kernel the way that the member was timed. It is reported beside the
// member's time and never subtracted from it.
func (g *groupRun) launchFloor(m *member) (*float64, error) {
	if m.Timer != launch.HeldGraph {
		return nil, nil // such a case is about the host's costs themselves
	}
	t := g.target
	key := floorKey{t.timer(m.Timer), m.layout.launches}
	if floor, known := t.floors[key]; known {
		return &floor, nil
	}
	steps, err := t.emptyLaunches(key.launches)
	if err != nil {
		return nil, err
	}
	sampler, err := t.Device.NewSampler(nil, steps, key.timer)
	if err != nil {
		return nil, err
	}
	samples, err := sampleBriefly(sampler)
	if err != nil {
		return nil, err
	}
	if t.floors == nil {
		t.floors = map[floorKey]float64{}
	}
	median, _ := record.Median(samples)
	t.floors[key] = median / float64(key.launches)
	return new(t.floors[key]), nil
}
