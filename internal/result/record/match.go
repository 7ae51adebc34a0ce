package record

import (
	"fmt"
	"slices"
	"strconv"
)

// devicePair is the ordinals of one device in two records.
type devicePair struct{ before, after int }

// usedDevices lists the ordinals that have results.
func usedDevices(r *Record) []int {
	var used []int
	for i := range r.Results {
		used = appendNew(used, r.Results[i].Device)
	}
	return used
}

// matchDevices pairs the same card first, since CUDA_VISIBLE_DEVICES renumbers them; then the same
// ordinal; then what is left, in order.
func matchDevices(before, after *Record) []devicePair {
	sameCard := func(a, b int) bool {
		x, y := before.DeviceAt(a).UUID, after.DeviceAt(b).UUID
		return x != nil && y != nil && *x == *y
	}
	sameOrdinal := func(a, b int) bool { return a == b }
	anyOther := func(int, int) bool { return true }

	var pairs []devicePair
	unmatched, free := usedDevices(before), usedDevices(after)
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

// pair is one thing in two records. Either side may be nil, but not both.
type pair[T any] struct{ before, after *T }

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
		p, key := pair[T]{before: &before[i]}, oldKey(&before[i])
		if queue := waiting[key]; len(queue) > 0 {
			p.after, paired[queue[0]], waiting[key] = &after[queue[0]], true, queue[1:]
		}
		pairs = append(pairs, p)
	}
	for i := range after {
		if !paired[i] {
			pairs = append(pairs, pair[T]{after: &after[i]})
		}
	}
	return pairs
}

func pairResults(before, after []Result, devices []devicePair) []pair[Result] {
	keyOnNewDevice := func(r *Result) string {
		d := slices.IndexFunc(devices, func(p devicePair) bool { return p.before == r.Device })
		if d < 0 {
			return "" // matches nothing
		}
		moved := *r
		moved.Device = devices[d].after
		return moved.Key()
	}
	return pairByKey(before, after, keyOnNewDevice, (*Result).Key)
}

// hardwareDifference says why the records' times are not comparable, or is empty.
func hardwareDifference(before, after *Record, devices []devicePair) string {
	if before.Backend != after.Backend {
		return fmt.Sprintf("the records are from different backends, %s and %s", before.Backend, after.Backend)
	}
	for _, d := range devices {
		if a, b := before.DeviceAt(d.before).Name, after.DeviceAt(d.after).Name; a != b {
			return fmt.Sprintf("the records are from different device models, %q and %q", a, b)
		}
	}
	return ""
}

// setupChanges lists what may explain a change of speed, other than the kernels.
func setupChanges(before, after *Record, devices []devicePair, results []pair[Result]) []string {
	var notes []string
	note := func(what string, a, b *string) {
		if a != nil && b != nil && *a != *b {
			notes = appendNew(notes, fmt.Sprintf("%s changed from %s to %s", what, *a, *b))
		}
	}
	note("the CUDA runtime", before.Tool.CUDARuntime, after.Tool.CUDARuntime)
	for _, d := range devices {
		a, b := before.DeviceAt(d.before), after.DeviceAt(d.after)
		note("the card", a.UUID, b.UUID)
		note("the driver", a.Driver, b.Driver)
		note("the driver's CUDA version", a.CUDADriver, b.CUDADriver)
		note("the CUDA runtime", a.CUDARuntime, b.CUDARuntime)
	}
	for _, p := range results {
		if p.before != nil && p.after != nil && p.before.Source != nil && p.after.Source != nil {
			note("the compiler, nvcc,", &p.before.Source.NVCC, &p.after.Source.NVCC)
		}
	}
	if before.Method != nil && after.Method != nil {
		a, b := before.Method.settings(), after.Method.settings()
		for i := range a {
			note("the method's "+a[i].name, &a[i].value, &b[i].value)
		}
	}
	return notes
}

type setting struct{ name, value string }

func (m *Method) settings() []setting {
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
