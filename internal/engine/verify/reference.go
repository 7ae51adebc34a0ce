package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

const (
	// slowCall is the time past which a reference function is called no more than a verdict needs.
	slowCall = 300 * time.Millisecond
	// variationTime is the most that a group spends on a reference for the coarse input sets.
	variationTime = 10 * time.Second
)

// reference is a kernel or a function whose outputs others are compared with.
type reference struct {
	w     *workload.Workspace
	label string
	// run returns its outputs on an input set, or nil if it cannot take that set.
	run    func(context.Context, inputSet) (arrays, error)
	kernel *candidate // nil for a function
	// took is the time of its latest call, and spent that of all calls that count towards variationTime.
	took, spent time.Duration
	err         error // of a function on the given inputs

	// started has a function's calls that run in other processes (spread.go), by input set.
	started      map[string]Started
	cannotSpread bool

	// These are by the name of the input set.
	outputs map[string]arrays
	dropped map[string]string // why, or empty for a set that it took
	// refused has the sets on which it failed or strayed, and inside says whether it strays.
	refused, inside map[string]bool
	// reshaped has those on which a function returns ErrOtherShape.
	reshaped map[string]bool
	// repeats means that a function was seen to give the same outputs twice.
	repeats bool

	sensitivities map[sensitivityKey]arrays
	draws         map[sensitivityKey]uint64
}

func newReference(w *workload.Workspace, label string, run func(context.Context, inputSet) (arrays, error)) *reference {
	return &reference{
		w: w, label: label, run: run,
		outputs: map[string]arrays{}, dropped: map[string]string{}, refused: map[string]bool{}, inside: map[string]bool{}, reshaped: map[string]bool{},
		started: map[string]Started{}, sensitivities: map[sensitivityKey]arrays{}, draws: map[sensitivityKey]uint64{},
	}
}

func (r *reference) release() {
	for name := range r.outputs {
		r.forget(inputSet{name: name})
	}
}

// forget frees what is kept of a set.
func (r *reference) forget(set inputSet) {
	r.outputs[set.name].release(r.w)
	delete(r.outputs, set.name)
	for key, all := range r.sensitivities {
		if key.set == set.name {
			all.release(r.w)
			delete(r.sensitivities, key)
		}
	}
}

func (r *reference) isSlow() bool { return r.kernel == nil && r.took > slowCall }

func (r *reference) hasTimeFor(calls int) bool {
	return r.spent+time.Duration(calls)*r.took <= variationTime
}

// call is run, with its time counted.
func (r *reference) call(ctx context.Context, set inputSet) (arrays, error) {
	start := time.Now()
	all, err := r.run(ctx, set)
	if r.kernel != nil {
		r.took = r.kernel.took
	}
	if set.look != precise {
		r.spent += time.Since(start)
	}
	return all, err
}

// failsNearerThan reports whether a set is yet to be tried, and one near the given range has made the
// reference fail. It may use the values as indexes, and so do harm on those further out.
func (r *reference) failsNearerThan(set inputSet) bool {
	_, tried := r.dropped[set.name]
	return !tried && (r.refused[signed.name] || r.refused[nearOne.name])
}

// staysInside reports whether the outputs on a set are the same with other guard bands. A function's host
// copies get new ones for every call.
func (r *reference) staysInside(ctx context.Context, set inputSet) (inside bool, err error) {
	if known, tried := r.inside[set.name]; tried {
		return known, nil
	}
	first := r.outputs[set.name]
	set.otherGuards = true
	again, err := r.call(ctx, set)
	defer again.release(r.w)
	inside = again != nil
	for peer, a := range again {
		if err == nil && first[peer] != nil {
			var found tally
			found, err = plainChange(ctx, r.w, a, first[peer], 0)
			inside = inside && found.Wrong == 0
		}
	}
	r.inside[set.name] = inside
	r.refused[set.name] = !inside
	return inside && err == nil, err
}

// outputsOn returns the outputs on an input set. For a set that is dropped it returns nil.
func (r *reference) outputsOn(ctx context.Context, set inputSet) (arrays, error) {
	if known := r.outputs[set.name]; known != nil || r.err != nil || r.dropped[set.name] != "" || r.run == nil {
		return known, r.err
	}
	if !set.is(given) && !hasRoom(r.w, 3*r.outputs[given.name].bytes()) {
		r.dropped[set.name] = "has no room for its outputs on them"
		return nil, nil
	}
	all, err := r.call(ctx, set)
	if err == nil && !set.is(given) {
		r.refused[set.name] = all == nil && !r.reshaped[set.name]
		r.dropped[set.name], err = r.whyUnusable(ctx, all)
	}
	if err != nil || r.dropped[set.name] != "" {
		all.release(r.w)
		if set.is(given) {
			r.err = err
		}
		return nil, err
	}
	r.outputs[set.name] = all
	return all, nil
}

// whyUnusable says why outputs on substituted inputs are nothing to compare with, or is empty.
func (r *reference) whyUnusable(ctx context.Context, all arrays) (string, error) {
	if all == nil {
		return "fails on them", nil
	}
	if works, err := r.stillWorks(ctx); !works {
		return "no longer gives its first result", err
	}
	return "", nil
}

// stillWorks reports whether a kernel still gives its first result. One that has stopped doing its work
// must not be the reference for others.
func (r *reference) stillWorks(ctx context.Context) (bool, error) {
	k := r.kernel
	if k == nil || k.first() == nil {
		return true, nil
	}
	if err := k.launch(ctx, given, workload.Activity{Substitute: "again"}, nil); err != nil {
		return false, unlessRefused(err)
	}
	for _, b := range k.results() {
		found, err := k.changeFromFirst(ctx, b, 0)
		if err != nil || b.Type.IsFloat() && 2*found.Wrong > max(1, k.written[b.Name]) {
			return false, err
		}
	}
	return true, nil
}

// saveFromLaterKernels moves to the host the outputs that the device had no room to copy. Later kernels
// write to the same buffers, and would be compared with themselves. What cannot be moved is no reference.
func (k *candidate) saveFromLaterKernels() (err error) {
	for peer, a := range k.first() {
		if a.owned || k.hasOneCase {
			continue
		}
		moved := false
		if !a.Unordered && err == nil {
			moved, err = a.moveToHost(k.w)
		}
		if !moved || err != nil {
			k.warn(record.CodeNoRoom, "no room to keep %s, so other kernels were not compared on it; check at a smaller size", a.Name)
			delete(k.first(), peer)
			k.self.run = nil
		}
	}
	return err
}

// layout is the same for the kernels of a group. Functions of tensors may each take and return their own.
func (k *candidate) layout() (layout string) {
	for _, b := range k.c.Buffers {
		if b.IsTensor || b.Returned != "" {
			layout += fmt.Sprintln(b.Name, b.Peer, b.Returned, b.Scratch) // the reference gets its arguments by name
		}
	}
	return layout
}

// functionKey is equal for candidates that can share a function's outputs: its arguments and the types that
// the inputs are rounded to decide what those are, and the layout where they go.
func (k *candidate) functionKey() string {
	if k.Function == nil {
		return ""
	}
	var types []string
	for _, b := range k.c.Buffers {
		if !b.Scratch {
			types = append(types, fmt.Sprint(b.Peer, " ", b.Type))
		}
	}
	slices.Sort(types)
	return fmt.Sprint(k.layout(), types, k.Function.Arguments())
}

// forgetOtherFunctions frees the outputs of the function for other cases. They are computed again if needed.
func (k *candidate) forgetOtherFunctions() {
	own := k.functionKey()
	for key, function := range k.functions {
		if key != own {
			function.release()
		}
	}
	for _, near := range k.nearby {
		if len(k.functions) > 1 {
			for _, function := range near.functions {
				function.release()
			}
		}
	}
}

// makeRoom keeps a sweep in which each case has its own reference from filling the memory.
func (k *candidate) makeRoom() {
	const checks = 4 // what a check keeps on all input sets, in units of what probing takes
	if !hasRoom(k.w, checks*probingBytes(k.c.Buffers)) {
		k.forgetOtherFunctions()
	}
}

// references returns those that can be run, in the order in which they are asked for a buffer.
func (k *candidate) references() (all []*reference) {
	if k.Function != nil && k.function == nil {
		if k.functions == nil {
			k.functions = map[string]*reference{}
		}
		key := k.functionKey()
		k.function = cmp.Or(k.functions[key], newReference(k.w, k.Function.Name(), k.callFunction))
		k.functions[key] = k.function
	}
	for _, r := range []*reference{k.function, k.firstKernel} {
		if r != nil && r != k.self {
			all = append(all, r)
		}
	}
	return all
}

// expected is what a buffer should hold.
type expected struct {
	*array
	label string
	from  *reference // nil for a file
	// sourceRTol is the default tolerance of the narrowest type that the values have been through.
	sourceRTol float64
}

type fileKey struct {
	content workload.Content
	dtype   dtype.Type
}

// expectedOf returns what a buffer should hold on an input set: its --expect file, else the reference
// function's output, else the first kernel's. It is nil if there is none.
func (k *candidate) expectedOf(ctx context.Context, set inputSet, b workload.Buffer) (*expected, error) {
	if b.Expected != nil && !set.is(unequal) {
		return k.expectedFile(ctx, b)
	}
	for _, r := range k.references() {
		usual, err := r.outputsOn(ctx, given)
		if err != nil {
			return nil, err
		}
		theirs := usual[b.Peer]
		if theirs == nil {
			continue
		}
		if theirs.Count() != b.Count() || theirs.Type != b.Type && (!theirs.Type.IsFloat() || !b.Type.IsFloat()) {
			if b.IsWritten() {
				k.warn(record.CodeNotCompared, "%s was not compared, as it is %d of %v here and %d of %v in %s; use --expect", b.Name, b.Count(), b.Type, theirs.Count(), theirs.Type, r.label)
			}
			return nil, nil
		}
		all, err := r.outputsOn(ctx, set)
		if all[b.Peer] == nil {
			return nil, err
		}
		e := &expected{array: all[b.Peer], label: r.label, from: r}
		if r.kernel != nil {
			e.sourceRTol = r.kernel.narrowestRTol()
		}
		return e, nil
	}
	return nil, nil
}

func (k *candidate) expectedFile(ctx context.Context, b workload.Buffer) (*expected, error) {
	key := fileKey{b.Expected.Content, b.Type}
	if k.files[key] == nil {
		a := &array{Buffer: workload.Buffer{Name: b.Expected.Path, Type: b.Type, Shape: b.Shape, Content: key.content}}
		a.Unordered, a.Extent = b.Unordered, b.Extent
		if hasRoom(k.w, 2*a.Bytes()) || a.Unordered {
			if err := a.upload(ctx, k.w); err != nil {
				return nil, fmt.Errorf("--expect %s: %w", b.Name, err)
			}
		}
		if k.files == nil {
			k.files = map[fileKey]*array{}
		}
		k.files[key] = a
	}
	return &expected{array: k.files[key], label: b.Expected.Path, sourceRTol: defaultRTol(b.Expected.Type)}, nil
}
