package compare

import (
	"fmt"
	"slices"
	"strconv"

	"cudakit/internal/result/record"
)

// devicePair is the ordinals of one device in two records.
type devicePair struct{ before, after int }

func ordinalsOf(r *record.Record) (ordinals []int) {
	for _, d := range r.Devices {
		ordinals = append(ordinals, d.Index)
	}
	return ordinals
}

// matchDevices pairs the same card first, since CUDA_VISIBLE_DEVICES renumbers them; then the same
// ordinal; then what is left, in order.
func matchDevices(before, after *record.Record) []devicePair {
	sameCard := func(a, b int) bool {
		x, y := before.DeviceAt(a).UUID, after.DeviceAt(b).UUID
		return x != nil && y != nil && *x == *y
	}
	sameOrdinal := func(a, b int) bool { return a == b }
	anyOther := func(int, int) bool { return true }

	var pairs []devicePair
	unmatched, free := ordinalsOf(before), ordinalsOf(after)
	for _, matches := range []func(a, b int) bool{sameCard, sameOrdinal, anyOther} {
		var rest []int
		for _, a := range unmatched {
			i := slices.IndexFunc(free, func(b int) bool { return matches(a, b) })
			if i < 0 {
				rest = append(rest, a)
				continue
			}
			pairs = append(pairs, devicePair{a, free[i]})
			free = slices.Delete(free, i, i+1)
		}
		unmatched = rest
	}
	return pairs
}

// pair is one thing in two runs. Either side may be nil, but not both.
type pair[T any] struct{ Old, New *T }

// Pair is a case's old and new results.
type Pair = pair[record.Result]

// pairByKey keeps the old order, with what is new last. Items that share a key are paired in order.
func pairByKey[T any](before, after []T, oldKey, newKey func(*T) string) []pair[T] {
	waiting := map[string][]int{}
	for i := range after {
		key := newKey(&after[i])
		waiting[key] = append(waiting[key], i)
	}
	var pairs []pair[T]
	paired := make([]bool, len(after))
	for i := range before {
		p, key := pair[T]{Old: &before[i]}, oldKey(&before[i])
		if queue := waiting[key]; len(queue) > 0 {
			p.New = &after[queue[0]]
			paired[queue[0]] = true
			waiting[key] = queue[1:]
		}
		pairs = append(pairs, p)
	}
	for i := range after {
		if !paired[i] {
			pairs = append(pairs, pair[T]{New: &after[i]})
		}
	}
	return pairs
}

// Pair matches the results of the two runs, and follows a card that has another ordinal in the new one.
func (g *Gate) Pair(before, after []record.Result) []Pair {
	listed := ordinalsOf(g.before)
	keyOnNewDevice := func(r *record.Result) string {
		moved := *r
		if d := slices.IndexFunc(g.devices, func(p devicePair) bool { return p.before == r.Device }); d >= 0 {
			moved.Device = g.devices[d].after
		} else if len(listed) > 1 {
			return "" // its card is gone, and another may have its ordinal
		}
		return moved.Key()
	}
	return withStandIns(pairByKey(before, after, keyOnNewDevice, (*record.Result).Key))
}

// withStandIns is for a suite's case that ended before it was planned. It left one result with no parameters,
// which is the old side of all that the case gives now.
func withStandIns(pairs []Pair) []Pair {
	standIns, used := map[string]*record.Result{}, map[*record.Result]bool{}
	for _, p := range pairs {
		if p.New == nil && p.Old.Case != "" && len(p.Old.Params) == 0 && unmeasured(p.Old) {
			standIns[p.Old.Case] = p.Old
		}
	}
	for i, p := range pairs {
		if p.Old == nil && standIns[p.New.Case] != nil {
			pairs[i].Old = standIns[p.New.Case]
			used[pairs[i].Old] = true
		}
	}
	return slices.DeleteFunc(pairs, func(p Pair) bool { return p.New == nil && used[p.Old] })
}

// hardwareDifference says why the runs' times are not comparable, or is empty.
func (g *Gate) hardwareDifference() string {
	if g.before.Backend != g.after.Backend {
		return fmt.Sprintf("the records are from different backends, %s and %s", g.before.Backend, g.after.Backend)
	}
	for _, d := range g.devices {
		if a, b := g.before.DeviceAt(d.before).Name, g.after.DeviceAt(d.after).Name; a != b {
			return fmt.Sprintf("the records are from different device models, %q and %q", a, b)
		}
	}
	return ""
}

// noteChange notes what may explain a change of speed, other than the kernels. A nil value is unknown.
func (g *Gate) noteChange(what string, before, after *string) {
	if before != nil && after != nil && *before != *after {
		g.Note(fmt.Sprintf("%s changed from %s to %s", what, *before, *after))
	}
}

func (g *Gate) noteMachineChanges() {
	g.noteChange("the CUDA runtime", g.before.Tool.CUDARuntime, g.after.Tool.CUDARuntime)
	for _, d := range g.devices {
		a, b := g.before.DeviceAt(d.before), g.after.DeviceAt(d.after)
		g.noteChange("the card", a.UUID, b.UUID)
		g.noteChange("the driver", a.Driver, b.Driver)
		g.noteChange("the driver's CUDA version", a.CUDADriver, b.CUDADriver)
		g.noteChange("the CUDA runtime", a.CUDARuntime, b.CUDARuntime)
	}
}

func (g *Gate) noteMethodChanges() {
	if g.before.Method == nil || g.after.Method == nil {
		return
	}
	a, b := settingsOf(g.before.Method), settingsOf(g.after.Method)
	for i := range a {
		g.noteChange("the method's "+a[i].name, &a[i].value, &b[i].value)
	}
}

type setting struct{ name, value string }

func settingsOf(m *record.Method) []setting {
	rounds := "automatic"
	if m.Rounds != nil {
		rounds = strconv.Itoa(*m.Rounds)
	}
	return []setting{
		{"version", strconv.Itoa(m.Version)},
		{"--verify", m.Verify},
		{"--max-time", fmt.Sprintf("%gs", m.MaxTimeS)},
		{"--precision", fmt.Sprintf("%.4g%%", 100*m.Precision)},
		{"--rounds", rounds},
		{"confidence", fmt.Sprint(m.Confidence)},
	}
}
