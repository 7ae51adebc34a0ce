package python

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/toolkit/pyhost"
)

// This file is about what a function returns, which the engine knows only as more buffers.

// expectation is what some function returned.
type expectation struct {
	who     string
	results []pyhost.Output
	// anyFloat means that its floats need not be of the type that the others return, and anyDevice that
	// it ran on the CPU.
	anyFloat, anyDevice bool
}

// output is a buffer that another case takes as an argument.
type output struct{ name, peer string }

// outputsOf returns the buffers that some case may write and another Python function does not take. Tensors
// count only if there is no reference, since one may be mere work space.
func (p *planner) outputsOf(cases []*workload.Case) (outputs []output) {
	for _, c := range cases {
		for _, b := range c.Buffers {
			lacks := func(other *workload.Case) bool {
				return other.Err == nil && other.User.Compiles && !slices.ContainsFunc(other.Buffers, func(o workload.Buffer) bool { return o.Peer == b.Peer })
			}
			isKnown := slices.ContainsFunc(outputs, func(o output) bool { return o.peer == b.Peer })
			if !b.Const && !b.Scratch && !isKnown && (!b.IsTensor || p.reference == nil) && slices.ContainsFunc(cases, lacks) {
				outputs = append(outputs, output{b.Name, b.Peer})
			}
		}
	}
	return outputs
}

func describe(s pyhost.Shaped) string {
	return fmt.Sprintf("%v of shape (%s)", s.Type, strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Shape), "[]"), " ", ", "))
}

// resultName gives "result" for a function's only one, and else "result[1]" or a dict's key.
func resultName(key string, count int) string {
	if name, isNamed := strings.CutPrefix(key, "."); isNamed {
		return name
	}
	if count == 1 {
		return "result"
	}
	return "result" + key
}

// checkResults fails results of another shape, type or device than the reference's. theirs may be nil, and
// the first function that got the same arguments then takes its place.
func (l *loaded) checkResults(results []pyhost.Output, theirs *behaviour) error {
	want := expectation{who: l.c.User.Label, results: results, anyDevice: true}
	key := fmt.Sprint(l.c.Family, l.v.key())
	if first, known := l.firstResults[key]; theirs != nil {
		want = theirs.expectation
	} else if known && l.c.User.Trial == "" {
		want = first
	}
	wrong := func(format string, args ...any) error {
		return &workload.WrongResult{Reason: fmt.Sprintf(format, args...)}
	}
	mayWrite := slices.DeleteFunc(slices.Clone(l.c.Buffers), func(b workload.Buffer) bool { return b.Const || b.Scratch })
	if len(results) == 0 && len(mayWrite) < len(want.results) {
		return wrong("returns nothing, and has no argument for what %s returns; return it", want.who)
	}
	if len(results) > 0 && len(want.results) > 0 && len(results) != len(want.results) {
		return wrong("returns %d arrays, and %s returns %d; return the same", len(results), want.who, len(want.results))
	}
	for _, ours := range results {
		name := resultName(ours.Key, len(results))
		i := slices.IndexFunc(want.results, func(o pyhost.Output) bool { return o.Key == ours.Key })
		if i < 0 && len(want.results) > 0 {
			return wrong("returns %s, which %s does not; return the same structure", name, want.who)
		}
		expected, onGPU := ours, l.OnGPU
		if i >= 0 {
			expected = want.results[i]
			onGPU = l.OnGPU && (expected.OnGPU || want.anyDevice)
		}
		isNumber := ours.IsNumber || expected.IsNumber
		mayDiffer := (want.anyFloat || isNumber) && ours.Type.IsFloat() && expected.Type.IsFloat() && ours.Type.Size() >= l.narrowestFloat()
		switch {
		case ours.IsComplex && !expected.IsComplex:
			return wrong("%s is complex, and %s returns real numbers; return the same", name, want.who)
		case !ours.IsComplex && expected.IsComplex:
			return wrong("%s is real, and %s returns complex numbers; return the same", name, want.who)
		case !slices.Equal(ours.Shape, expected.Shape), ours.Type != expected.Type && !mayDiffer:
			return wrong("%s is %s, and %s returns %s; return the same", name, describe(ours.Shaped), want.who, describe(expected.Shaped))
		case onGPU && !ours.OnGPU && !isNumber:
			return wrong("%s is on the CPU; return it on the GPU, where the inputs are", name)
		}
	}
	if _, known := l.firstResults[key]; !known && theirs == nil && len(results) > 0 {
		l.firstResults[key] = want
	}
	return nil
}

// narrowestFloat is the size of the narrowest float argument, and at most that of an f32. A result must be
// no narrower, or the function could choose its own tolerance.
func (l *loaded) narrowestFloat() int {
	size := dtype.F32.Size()
	for _, b := range l.v.buffers {
		if b.Type.IsFloat() {
			size = min(size, b.Type.Size())
		}
	}
	return size
}

// argument returns the case's buffer for one of a call's arrays.
func (l *loaded) argument(index int) *workload.Buffer {
	return &l.c.Buffers[slices.IndexFunc(l.c.Buffers, func(b workload.Buffer) bool { return b.Name == l.v.buffers[index].Name })]
}

// onlyHoldsResults reports whether an argument is only a place to put the results in, which a function may use or not.
func (l *loaded) onlyHoldsResults(index int, results []pyhost.Output, theirs *behaviour) bool {
	b := l.v.buffers[index]
	isEmpty := l.v.made.arrayOf(b).Origin == "empty"
	switch {
	case len(results) == 0:
		return false
	case theirs == nil:
		return isEmpty && l.v.made.isWhole
	case theirs.returned[b.Peer]:
		return isEmpty || l.v.made != nil && l.v.made.isWhole && theirs.changed[b.Peer]
	}
	return !theirs.changed[b.Peer] && (isEmpty || slices.ContainsFunc(results, func(r pyhost.Output) bool { return r.Argument == index }))
}

// addResults gives each result a buffer, even one that is an argument. theirs may be nil.
func (l *loaded) addResults(results []pyhost.Output, theirs *behaviour) error {
	arguments := len(l.c.Buffers)
	for i := range l.v.buffers {
		if b := l.argument(i); l.onlyHoldsResults(i, results, theirs) && b.Expected == nil && !b.Const {
			b.Scratch, b.Uncounted = true, true
		}
	}
	others := slices.DeleteFunc(slices.Clone(l.outputs), func(o output) bool {
		return slices.ContainsFunc(l.c.Buffers, func(b workload.Buffer) bool { return b.Peer == o.peer })
	})
	for n, r := range results {
		name, peer := resultName(r.Key, len(results)), "returned "+r.Key
		if i := slices.IndexFunc(others, func(o output) bool { return o.name == name }); i >= 0 {
			peer = others[i].peer
		} else if n < len(others) && len(others) == len(results) {
			peer = others[n].peer
		}
		if r.IsEmpty() {
			continue
		}
		for slices.ContainsFunc(l.c.Buffers, func(b workload.Buffer) bool { return b.Name == name }) {
			name = "result." + name
		}
		b := workload.Buffer{Name: name, Type: r.Type, Shape: r.Shape, Content: workload.Poison}
		b.Peer, b.Returned = peer, r.Key
		if r.Argument >= 0 && !l.argument(r.Argument).Const {
			// The argument is then compared too, unless it only holds the result.
			b.Uncounted = !l.argument(r.Argument).Uncounted
			b.Scratch = theirs != nil && len(theirs.results) == 0
		}
		l.c.Buffers = append(l.c.Buffers, b)
	}
	return l.sweep.DescribeResults(l.entry, l.c.Buffers[arguments:], l.host.Arrays)
}
