package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// candidate is a user's kernel or function while it is being checked.
type candidate struct {
	*Group
	w *workload.Workspace
	// c is our own copy of the case, in which the buffers get their roles.
	c     *workload.Case
	found Outcome
	// self is the candidate as a reference: for later kernels, and for its own later launches.
	self *reference
	// Function is the user's --reference for this case. The next case may get another.
	Function Function
	// function is Function for these buffers. It is nil until references has been called.
	function *reference

	// probed means that trial launches ran: memory allowed it, and Once was off.
	probed  bool
	took    time.Duration     // by the quickest launch so far
	hashes  map[string]uint64 // of the const buffers, by input set and name
	written map[string]int64  // elements, by buffer name
	// unstable means that identical launches gave different results.
	unstable     bool
	unsteadiness *workload.WrongResult // the first such difference
	// repeatable means that the delayed build has found nothing by which they rightly could.
	repeatable bool
	compared   map[string]*expected // on the given inputs, by buffer name
	// varies means that some reference output that was compared is not one repeated value.
	varies bool
	// tooSmall has the buffers that the reference updates by less than the tolerance.
	tooSmall    map[string]bool
	inputScales map[string]float64 // by input set
	// seenToRead means that other contents in some buffer changed the result.
	seenToRead bool

	// These say how each input set went. The maps are by its name, and the lists have its kind.
	domains           map[string]domain
	dropped           map[string]string // why
	passedOn, leftOut []string
}

func newCandidate(g *Group, c *workload.Case) *candidate {
	own := *c
	own.Buffers = slices.Clone(c.Buffers)
	k := &candidate{
		Group: g, w: g.Workspace, c: &own, Function: g.Function, found: Outcome{Bytes: c.Bytes, Verdict: record.VerifiedNone},
		hashes: map[string]uint64{}, written: map[string]int64{}, compared: map[string]*expected{}, tooSmall: map[string]bool{},
		inputScales: map[string]float64{}, domains: map[string]domain{}, dropped: map[string]string{},
	}
	k.self = newReference(k.w, c.User.Label, k.runAsReference)
	k.self.kernel = k
	return k
}

func (k *candidate) note(code record.Code, format string, args ...any) {
	k.found.Notes.Add(code.Notef(format, args...))
}

func (k *candidate) warn(code record.Code, format string, args ...any) {
	k.found.Warnings.Add(code.Notef(format, args...))
}

func (k *candidate) noteComparison(buffer, how string) {
	note := record.CodeComparedWith.Notef("%s is %s", buffer, how).About(buffer)
	note.Detail = how
	k.found.Notes.Add(note)
}

// results returns the buffers that may hold a result.
func (k *candidate) results() []workload.Buffer {
	return slices.DeleteFunc(slices.Clone(k.c.Buffers), func(b workload.Buffer) bool { return b.Const || b.Scratch })
}

// usedBuffers returns those that the kernel reads or writes, without its work space.
func (k *candidate) usedBuffers() []workload.Buffer {
	return slices.DeleteFunc(slices.Clone(k.c.Buffers), func(b workload.Buffer) bool { return b.Scratch || b.Role == workload.Unused })
}

// first returns the outputs of the first launch.
func (k *candidate) first() arrays { return k.self.outputs[given.name] }

// launch runs the candidate on an input set, and fails it if it writes where it must not. alter, if
// not nil, may change the buffers that are not const just before the launch.
func (k *candidate) launch(ctx context.Context, set inputSet, a workload.Activity, alter func() error) error {
	if err := k.fill(ctx, set); err != nil {
		return err
	}
	if set.delta != 0 && set.scalars {
		return k.w.Launch(k.c.Perturbed(set.draw, set.delta), a)
	}
	if set.delta != 0 || set.otherGuards { // only its outputs matter
		return k.run(ctx, a, alter)
	}
	if err := k.checkConst(set); err != nil { // the first time, this only takes the hashes
		return err
	}
	if err := k.run(ctx, a, alter); err != nil {
		return err
	}
	if err := k.w.CheckGuards(k.c.Buffers); err != nil {
		return err
	}
	return k.checkConst(set)
}

func (k *candidate) run(ctx context.Context, a workload.Activity, alter func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if alter != nil {
		if err := alter(); err != nil {
			return err
		}
	}
	if k.within != "" && a.Substitute == "" { // no launch on such arguments may fail the kernel
		a = k.trial
	}
	start := time.Now()
	err := k.w.Launch(k.c, a)
	if took := time.Since(start); a.Substitute == "" && (k.took == 0 || took < k.took) {
		k.took = took
	}
	return err
}

func (k *candidate) checkConst(set inputSet) error {
	for _, b := range k.c.Buffers {
		if !b.Const || k.isAliased(b) {
			continue
		}
		d, err := digestOf(k.w, b, k.w.Address(b))
		if err != nil {
			return err
		}
		key := set.name + " " + b.Name
		if before, known := k.hashes[key]; known && before != d.Hash {
			return changedInput(b)
		}
		k.hashes[key] = d.Hash
	}
	return nil
}

func changedInput(b workload.Buffer) error {
	why := "which is const; look for a cast or a stray index, or drop the const if that is meant"
	if b.LeftAloneBy != "" {
		why = fmt.Sprintf("which %s leaves alone; write to a new tensor, or give --ignore %s if that is meant", b.LeftAloneBy, b.Name)
	}
	return &workload.WrongResult{Reason: fmt.Sprintf("changed its input %s, %s", b.Name, why)}
}

// isAliased reports whether a buffer shares memory with another, which the kernel may write.
func (k *candidate) isAliased(b workload.Buffer) bool {
	return slices.ContainsFunc(k.c.Buffers, func(other workload.Buffer) bool {
		return other.Name != b.Name && other.Overlaps(b) && (!b.Const || !other.Const)
	})
}

// substitute is the activity of a launch on contents that the user never chose. It gets a short time
// limit, as those may keep a loop from ending.
func (k *candidate) substitute(name string) workload.Activity {
	least := 2 * time.Second
	if k.c.User.Compiles {
		least = 30 * time.Second
	}
	return workload.Activity{Substitute: name, Limit: least + 50*k.took}
}

// avoids reports whether a substitute has ended an earlier worker.
func (k *candidate) avoids(name string) bool { return k.w.Watcher.Avoids(k.c, name) != nil }

// try launches the candidate on the given inputs as alter leaves them, and checks nothing. It reports
// whether that went well: trouble with such contents is no fault of the kernel's.
func (k *candidate) try(ctx context.Context, name string, alter func() error) (ran bool, err error) {
	if k.avoids(name) {
		return false, nil
	}
	err = k.fill(ctx, given)
	if err == nil {
		err = k.run(ctx, k.substitute(name), alter)
	}
	return err == nil, unlessRefused(err)
}

// unlessRefused drops an error by which the user's code refused its inputs, and keeps one that ends
// the work.
func unlessRefused(err error) error {
	kind := failure.KindOf(err)
	if (kind == failure.Wrong || kind == failure.Input) && !errors.As(err, &workload.SubstituteFault{}) {
		return nil
	}
	return err
}

// keepResults copies what the results hold now. Without room for that it returns the buffers themselves.
func (k *candidate) keepResults(ctx context.Context) (arrays, error) {
	kept := arrays{}
	for _, b := range k.results() {
		a := &array{Buffer: b}
		a.Content = k.w.Current(b)
		if k.probed || hasRoom(k.w, 2*b.Bytes()) {
			if err := a.upload(ctx, k.w); err != nil {
				kept.release(k.w)
				return nil, err
			}
		}
		kept[b.Peer] = a
	}
	return kept, nil
}

// hasRoom reports whether that much more can be allocated. Allocations are rounded up.
func hasRoom(w *workload.Workspace, bytes int64) bool {
	free, err := w.Device.FreeBytes()
	return err == nil && bytes+bytes/16 <= free
}

// restoreFirstLaunch puts back the inputs and outputs of the first launch.
func (k *candidate) restoreFirstLaunch(ctx context.Context) error {
	if k.probed && slices.ContainsFunc(k.c.Buffers, func(b workload.Buffer) bool { return b.Unordered }) {
		return k.launch(ctx, given, workload.Activity{}, nil) // only a sorted copy was kept
	}
	for _, b := range k.c.Buffers {
		var err error
		if a := k.first()[b.Peer]; a != nil && a.owned && !b.Unordered {
			err = k.w.Device.Run(launch.Copy(k.w.Address(b), a.address(), b.Bytes()))
		} else if b.Const && k.probed {
			err = k.w.Refill(ctx, b, b.Content, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
