// Package delay rewrites PTX so that races and reads of unset shared memory show in the result.
//
// Each kernel starts by filling its shared memory. There, and after each barrier, a warp may sleep for
// some microseconds. A variable on the device, the Control, says how often and where, so one build serves
// to find a race and then to find its line. Sleeping and filling are things that a GPU may do to any
// kernel, so right code gives the same result.
package delay

import (
	"cmp"
	"slices"
	"strings"
)

// Source is one of the modules of a program.
type Source struct {
	PTX string
	// Registers are those of each kernel in the plain build, by symbol.
	Registers map[string]int
	// Relocatable means that it is linked with others, so that Registers leaves out those of callees.
	Relocatable bool
}

// Kind is what is done at a Place.
type Kind int

// The kinds of place.
const (
	KernelStart  Kind = iota // warps sleep
	AfterBarrier             // warps sleep
	SharedArray              // it is filled
)

// Place is a part of the source that a Control can select. The copies of a line that was unrolled or
// inlined are one place.
type Place struct {
	Kind   Kind
	Symbol string // of the array, or of the kernel or function if there is no File
	File   string // empty for an array, and for PTX with no line information
	Line   int
}

// Rewrite returns the new PTX of each source, and their places in the order that a Control counts them.
// isOwn tells the user's files from those of libraries.
func Rewrite(sources []Source, isOwn func(path string) bool) (rewritten []string, places []Place) {
	r := rewriter{isOwn: isOwn, numbers: map[Place]int{}}
	for _, source := range sources {
		rewritten = append(rewritten, r.rewrite(source))
	}
	return rewritten, r.places
}

type rewriter struct {
	isOwn   func(path string) bool
	places  []Place
	numbers map[Place]int
}

// edit replaces a stretch of a module's text, which may be empty.
type edit struct {
	start, end int
	text       string
}

func insert(at int, text string) edit { return edit{at, at, text} }

func (r *rewriter) rewrite(source Source) string {
	m := parse(source.PTX)
	edits := []edit{insert(m.headerEnd, controlDeclaration)}
	for _, array := range m.arrays {
		// A kernel can fill a callee's array only if it is declared outside the callee.
		if d := array.declaration; array.owner != nil && !array.owner.isKernel {
			edits = append(edits, insert(m.headerEnd, d.text+";\n"), edit{d.start, d.end, ""})
		}
	}
	for _, f := range m.functions {
		if slices.ContainsFunc(f.unordered, func(at *location) bool { return !m.lines.isInBarrier(at, r.isOwn) }) {
			edits = append(edits, insert(f.code, markUnordered))
		}
		if f.isKernel {
			edits = append(edits, insert(f.body, registerLimit(source, m, f)), insert(f.code, r.prologue(m, f)))
		}
		for _, b := range f.barriers {
			edits = append(edits, insert(b.end, sleep(r.numberOfLine(m, f, AfterBarrier, b.at))))
		}
	}
	return apply(m.text, edits)
}

func (r *rewriter) prologue(m *module, kernel *function) string {
	var text strings.Builder
	for _, array := range m.arraysOf(m.withCallees(kernel)) {
		text.WriteString(fill(r.number(Place{Kind: SharedArray, Symbol: array.symbol}), array))
	}
	if text.Len() > 0 {
		text.WriteString(awaitFills(m.sm))
	}
	return text.String() + sleep(r.numberOfLine(m, kernel, KernelStart, kernel.at))
}

func (r *rewriter) numberOfLine(m *module, f *function, kind Kind, at *location) int {
	place := Place{Kind: kind}
	place.File, place.Line = m.lines.resolve(at, r.isOwn)
	if place.File == "" {
		place.Symbol = f.name
	}
	return r.number(place)
}

func (r *rewriter) number(place Place) int {
	if _, known := r.numbers[place]; !known {
		r.numbers[place] = len(r.places)
		r.places = append(r.places, place)
	}
	return r.numbers[place]
}

func apply(text string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var result strings.Builder
	done := 0
	for _, e := range edits {
		result.WriteString(text[done:e.start])
		result.WriteString(e.text)
		done = e.end
	}
	return result.String() + text[done:]
}
