package verify_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

// These test the rules of schedule.go and stream.go, with Go playing a function that sets y = 2x.

const elements = 64

var places = []workload.Place{
	{Name: "tile", IsArray: true}, {Name: "at the start"}, {Name: "on line 7"}, {Name: "sums", IsArray: true}, {Name: "on line 9"},
}

// moment is what a played launch can see.
type moment struct {
	workload.Disturbance
	delayedBuild bool
	launches     int // before this one
}

func (m moment) selects(place int) bool { return m.First <= place && place < m.First+m.Count }
func (m moment) delays(place int) bool  { return m.selects(place) && m.Chance > 0 }

// played describes a function.
type played struct {
	// change, if not nil, alters the right result.
	change             func(m moment, y []float64) error
	atomics, keepState bool
	loadErr            error
	// With a stream, it starts before that is ready or ends after that is done.
	takesStream, early, late bool
	// staleWhenHeld means that under a hold it gives what its call before gave.
	staleWhenHeld bool
	// holdsSlip means that the first hold in every three keeps the early work back too.
	holdsSlip bool
}

func addWhen(amount float64, condition func(moment) bool) func(moment, []float64) error {
	return func(m moment, y []float64) error {
		if condition(m) {
			y[5] += amount
		}
		return nil
	}
}

func failWhen(err error, condition func(moment) bool) func(moment, []float64) error {
	return func(m moment, _ []float64) error {
		if condition(m) {
			return err
		}
		return nil
	}
}

func (p played) newCase(device launch.Device) *workload.Case {
	var now moment
	latest := make([]byte, 4*elements)
	build := func(delayed bool) func(workload.Addresses) []launch.Step {
		return func(at workload.Addresses) []launch.Step {
			call := func([][]byte) (float64, error) {
				m := moment{launches: now.launches}
				if delayed {
					m.Disturbance, m.delayedBuild = now.Disturbance, true
				}
				now.launches++
				return 0, p.run(device, at, m, latest)
			}
			return []launch.Step{{Kind: launch.CallFunction, Kernel: &launch.Kernel{}, Function: call}}
		}
	}
	user := &workload.UserCode{Label: "played"}
	user.LoadDelayed = func(context.Context, *workload.Workspace, string) (*workload.Delayed, error) {
		if p.loadErr != nil {
			return nil, p.loadErr
		}
		return &workload.Delayed{
			Steps: build(true), Places: places, Sealed: !p.keepState,
			Disturb:   func(d workload.Disturbance) error { now.Disturbance = d; return nil },
			Unordered: func() (bool, error) { return p.atomics, nil },
		}, nil
	}
	if p.takesStream {
		holds := 0
		user.WithHold = func(hold workload.Hold, at workload.Addresses) []launch.Step {
			holds++
			if p.staleWhenHeld && hold.Own {
				replay := func([][]byte) (float64, error) { return 0, device.Upload(at["y"], latest) }
				return append(hold.Copies, launch.Step{Kind: launch.CallFunction, Kernel: &launch.Kernel{}, Function: replay})
			}
			if hold.Own && (!p.early || p.holdsSlip && holds%3 == 1) || !hold.Own && p.late {
				return slices.Concat(hold.Copies, build(false)(at))
			}
			return slices.Concat(build(false)(at), hold.Copies)
		}
	}
	x := workload.Buffer{Name: "x", Type: dtype.F32, Shape: []int64{elements}, Content: workload.Random{Low: 1, High: 2}}
	y := workload.Buffer{Name: "y", Type: dtype.F32, Shape: x.Shape, Content: workload.Poison}
	x.Peer, x.Const = "x", true
	y.Peer = "y"
	return &workload.Case{Buffers: []workload.Buffer{x, y}, Steps: build(false), User: user}
}

func (p played) run(device launch.Device, at workload.Addresses, m moment, raw []byte) error {
	y := make([]float64, elements)
	if err := device.Download(raw, at["x"]); err != nil {
		return err
	}
	dtype.F32.Decode(y, raw)
	for i := range y {
		y[i] *= 2
	}
	if p.change != nil {
		if err := p.change(m, y); err != nil {
			return err
		}
	}
	dtype.F32.Encode(raw, y)
	return device.Upload(at["y"], raw)
}

// judgeLast checks the functions as one group, and says what came of the last.
func judgeLast(t *testing.T, all ...played) string {
	t.Helper()
	w := workload.NewWorkspace(devicetest.Open(t), workload.DefaultGuardBytes, nil)
	defer w.Close()
	group := verify.Group{Options: verify.Options{Depth: verify.Sample}, Workspace: w}
	var outcome verify.Outcome
	var err error
	for _, p := range all {
		c := p.newCase(w.Device)
		if err := w.Add(c.Buffers); err != nil {
			t.Fatal(err)
		}
		outcome, err = group.Check(t.Context(), c)
	}
	switch {
	case errors.As(err, &workload.SubstituteFault{}):
		return "excused"
	case err != nil:
		return fmt.Sprint("failed: ", err)
	}
	said := "passed"
	for _, code := range []record.Code{record.CodePossibleRace, record.CodeNotDisturbed} {
		if outcome.Warnings.Has(code) {
			said += ", " + string(code)
		}
	}
	return said
}

func TestDisturbances(t *testing.T) {
	delayed := func(m moment) bool { return m.delays(2) }
	filled := func(fill byte) func(moment) bool {
		return func(m moment) bool { return m.selects(3) && m.Fill == fill }
	}
	inDelayedBuild := func(m moment) bool { return m.delayedBuild }
	byTurns := func(m moment) bool { return m.launches > 3 && m.launches%2 == 1 }
	const (
		race      = "failed: race: the result changes when some warps are delayed on line 7; y[5] was"
		unset     = "failed: reads unset shared memory: the result changes with what the shared array sums held"
		unordered = "failed: does not order its work on the stream that it is given: when its "
	)
	for _, test := range []struct {
		name string
		played
		// What comes of it without a reference and with one, which is the same if empty.
		alone, compared string
	}{
		{"right", played{}, "passed", ""},
		{"race", played{change: addWhen(1, delayed)}, race, ""},
		{"race within the tolerance", played{change: addWhen(1e-6, delayed)}, race, ""},
		{"race in a function with state", played{change: addWhen(1, delayed), keepState: true}, race, ""},
		{"float atomics", played{change: addWhen(1e-6, delayed), atomics: true}, "passed", ""},
		{"order of atomics", played{change: addWhen(1, delayed), atomics: true}, "passed, possible-race", race},
		{"unset memory", played{change: addWhen(1, filled(0xff))}, unset, ""},
		{"unset memory in a maximum, beside atomics", played{change: addWhen(1, filled(0x7b)), atomics: true}, unset, ""},
		{"unsteady", played{change: addWhen(1, byTurns)}, "failed: race: the result changes from launch to launch", "failed: in a later launch"},
		{"state", played{change: addWhen(1, byTurns), keepState: true}, "passed, possible-race", "failed: in a later launch"},
		{"race that the plain build shows", played{change: addWhen(1, func(m moment) bool { return delayed(m) || !m.delayedBuild })},
			race, "; the result changes when some warps are delayed on line 7"},
		{"second copy that wears out", played{change: addWhen(1, func(m moment) bool { return m.delayedBuild && m.launches > 15 }), keepState: true}, "passed, possible-race", "passed"},
		{"builds that round differently", played{change: addWhen(1e-6, inDelayedBuild)}, "passed", ""},
		{"builds that disagree", played{change: addWhen(1, inDelayedBuild)}, "passed", "passed, not-disturbed"},
		{"no delayed build", played{loadErr: errors.New("ptxas failed")}, "passed, not-disturbed", ""},
		{"delayed build that cannot start", played{change: failWhen(failure.Wrong.Errorf("too large"), inDelayedBuild)}, "passed, not-disturbed", ""},
		{"unset index", played{change: failWhen(&launch.Error{Code: launch.CodeIllegalAddress}, filled(0x7b))}, "failed: when some warps are delayed and shared", ""},
		{"trap at its own time limit", played{change: failWhen(&launch.Error{Code: 719}, delayed)}, "excused", ""},
		{"stream in order", played{takesStream: true}, "passed", ""},
		{"never forks", played{takesStream: true, early: true}, unordered + "inputs arrive late", ""},
		{"never forks, and some holds slip", played{takesStream: true, early: true, holdsSlip: true}, unordered + "inputs arrive late", ""},
		{"never joins", played{takesStream: true, late: true}, unordered + "outputs are read", ""},
		{"reads its own memory too soon", played{takesStream: true, staleWhenHeld: true, keepState: true}, unordered + "inputs arrive late", ""},
		{"stream and state", played{takesStream: true, change: addWhen(1, byTurns), keepState: true}, "passed, possible-race", "failed: in a later launch"},
	} {
		t.Run(test.name, func(t *testing.T) {
			matches := func(got, want string) bool {
				return got == want || strings.HasPrefix(got, "failed") && strings.Contains(got, want)
			}
			if got := judgeLast(t, test.played); !matches(got, test.alone) {
				t.Errorf("alone, got %q, want %q", got, test.alone)
			}
			if got, want := judgeLast(t, played{}, test.played), cmp.Or(test.compared, test.alone); !matches(got, want) {
				t.Errorf("with a reference, got %q, want %q", got, want)
			}
		})
	}
}
