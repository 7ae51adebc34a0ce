package verify

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// A slow function is called on several input sets at once. A user's code may not be safe on two threads,
// so each call gets a copy of the process.

// Spreader is a Function that can be called in a process of its own.
type Spreader interface {
	Function
	// Start begins a call, and has read the inputs when it returns. It returns nil if its earlier calls
	// were too quick for that to pay.
	Start(ctx context.Context, buffers []workload.Buffer) (Started, error)
}

// Started is a call that is under way.
type Started interface {
	// Finish waits for the call, and gives keep its outputs as Function.Call does. It fails if the call
	// does, or once ctx is done.
	Finish(ctx context.Context, keep func(workload.Buffer) error) error
	// Close ends the call, finished or not.
	Close()
}

// spread starts the function on the sets that the variations will ask for, as far as cores and memory allow.
func (k *candidate) spread(ctx context.Context) error {
	function, spreads := k.Function.(Spreader)
	if !spreads || k.function == nil || k.function.cannotSpread || !k.canAskReferences() {
		return nil
	}
	// Each call has a copy of the buffers on both sides of the fork.
	room := launch.HostFreeBytes() / 4 / max(1, 2*workload.SetBytes(k.c.Buffers))
	sets, err := k.setsToSpread(ctx)
	sets = sets[:min(len(sets), runtime.GOMAXPROCS(0)-1, int(max(0, room-1)))]
	if len(sets) == 0 || err != nil {
		return err
	}
	for _, set := range append([]inputSet{given}, sets...) {
		inputs, err := k.inputsOn(ctx, set)
		if err != nil {
			return err
		}
		call, err := function.Start(ctx, inputs)
		if call == nil {
			k.function.endCalls()
			return err
		}
		k.function.started[set.name] = call
	}
	same, err := k.spreadsFaithfully(ctx)
	if !same {
		k.function.cannotSpread = true
		k.function.endCalls()
	}
	return err
}

// setsToSpread returns the sets of floats that the function has not been given yet.
func (k *candidate) setsToSpread(ctx context.Context) (sets []inputSet, err error) {
	for _, choose := range []func(context.Context) ([]inputSet, error){k.chosenFloats, k.farFromZero, k.masks, k.ties} {
		more, err := choose(ctx)
		if err != nil {
			return nil, err
		}
		sets = append(sets, more...)
	}
	return slices.DeleteFunc(sets, func(set inputSet) bool {
		_, tried := k.function.dropped[set.name]
		return tried || k.isSaved(set) || len(set.changed(k.c.Buffers)) == 0
	}), nil
}

// spreadsFaithfully reports whether the copy of the process gave the first call's outputs again. A function
// that uses CUDA or a pool of threads does not work there.
func (k *candidate) spreadsFaithfully(ctx context.Context) (bool, error) {
	again, err := k.finishCall(ctx, given, time.Second)
	defer again.release(k.w)
	if again == nil {
		return false, err
	}
	for peer, a := range k.function.outputs[given.name] {
		if again[peer] == nil {
			return false, nil
		}
		if found, err := compare(ctx, k.w, again[peer], a, rule{equalNaN: true}); found.Wrong > 0 || err != nil {
			return false, err
		}
	}
	return true, nil
}

// finishCall returns nil if a started call fails, or takes much longer than the first one and that much more.
func (k *candidate) finishCall(ctx context.Context, set inputSet, more time.Duration) (arrays, error) {
	const slower = 2 // as the calls share the memory's bandwidth
	call := k.function.started[set.name]
	delete(k.function.started, set.name)
	defer call.Close()
	limited, cancel := context.WithTimeout(ctx, slower*k.function.took+more)
	defer cancel()
	all := arrays{}
	err := k.w.Do(k.c, workload.Activity{Kind: workload.Referring, Substitute: k.substituteName("copy", set)}, func() error {
		return call.Finish(limited, k.keepIn(ctx, all))
	})
	if err != nil {
		all.release(k.w)
		return nil, cmp.Or(ctx.Err(), unlessRefused(err))
	}
	return all, nil
}

// endCalls ends those that nothing has asked for. The reference may be nil.
func (r *reference) endCalls() {
	if r == nil {
		return
	}
	for name, call := range r.started {
		call.Close()
		delete(r.started, name)
	}
}
