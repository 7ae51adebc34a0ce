package measure

import (
	"slices"
	"testing"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
)

type setAsideDevice struct {
	launch.Device
	bytes int64
}

func (d *setAsideDevice) L2SetAside() int64 { return d.bytes }

func (d *setAsideDevice) SetL2SetAside(bytes int64) error {
	d.bytes = bytes
	return nil
}

func TestOnlyTheCodeThatSetL2AsideRunsWithIt(t *testing.T) {
	const usual = 10
	device := &setAsideDevice{bytes: usual}
	target := &Target{Device: device}
	for i, step := range []struct {
		code        codeKey
		finds, sets int64
	}{
		{codeKey{"a.so", "pins"}, usual, 40},
		{codeKey{"a.so", "plain"}, usual, usual},
		{codeKey{"a.so", "pins"}, 40, 40},
		{codeKey{path: "b.so"}, usual, 30}, // its --setup function
		{codeKey{"b.so", "any"}, 30, 30},
	} {
		err := target.withSetAside(step.code, func() error {
			if device.bytes != step.finds {
				t.Errorf("step %d finds %d bytes set aside", i, device.bytes)
			}
			return device.SetL2SetAside(step.sets)
		})
		if err != nil || device.bytes != usual {
			t.Errorf("step %d leaves %d bytes set aside, and %v", i, device.bytes, err)
		}
	}
}

// lastRound keeps the set-up steps of the latest sampler.
type lastRound struct {
	scriptedGPU
	setup *[]launch.Step
}

func (d lastRound) NewSampler(setup, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	*d.setup = setup
	return d.scriptedGPU.NewSampler(setup, timed, timer)
}

func TestAKernelThatPinsLinesFindsNoneOfThemInAColdL2(t *testing.T) {
	r := newRig(t, devicetest.Faults{})
	var setup []launch.Step
	r.target.Device = lastRound{scriptedGPU{Device: r.device}, &setup}
	g := r.newGroupRun(Group{Target: r.target})
	m := g.add(t.Context(), r.plan(kernels.Scale(), kernels.Values{"n": "16384"}))
	for _, pins := range []bool{false, true} {
		m.User = &workload.UserCode{PinsL2: pins}
		g.prepareRounds(t.Context(), false)
		unpins := slices.ContainsFunc(setup, func(s launch.Step) bool { return s.Kind == launch.UnpinL2 })
		if usesSetsOnce := m.layout.launches == m.layout.sets; m.err != nil || !unpins || usesSetsOnce != pins || m.layout.evicts != pins {
			t.Errorf("pins is %v: got %+v, unpins is %v, and %v", pins, m.layout, unpins, m.err)
		}
	}
	if err := g.release(); err != nil {
		t.Error(err)
	}
}
