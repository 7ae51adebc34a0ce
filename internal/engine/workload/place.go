package workload

import (
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
)

// This file gives each buffer its place in memory.

// View places a buffer inside an allocation that other buffers may share. Views that overlap must start
// with the same values where they do. The zero View gives a buffer an allocation of its own.
type View struct {
	// Allocation is a name. Cases that are timed together share the allocations that they name alike.
	Allocation string
	// Bytes is the size of the allocation, and Offset is the buffer's first byte within it.
	Bytes, Offset int64
	// Slack is unused memory after the guard band, for a kernel that may write further than that.
	Slack int64
	// Address, if not 0, is where the allocation must start, as when its contents point into it. It then has
	// no copies to rotate through.
	Address launch.Address
}

// Overlaps reports whether two buffers are views that share some bytes.
func (b Buffer) Overlaps(other Buffer) bool {
	return b.View.Allocation != "" && blockKeyOf(b) == blockKeyOf(other) &&
		b.View.Offset < other.View.Offset+other.Bytes() && other.View.Offset < b.View.Offset+b.Bytes()
}

// blockBytes is the size of the buffer's allocation.
func (b Buffer) blockBytes() int64 {
	if b.View.Allocation == "" {
		return b.Bytes()
	}
	return b.View.Bytes
}

// key is equal for buffers that cases share.
type key struct {
	name    string
	dtype   dtype.Type
	count   int64
	memory  launch.Memory
	content any
	view    View
}

func keyOf(b Buffer) key {
	k := key{b.Name, b.Type, b.Count(), b.Memory, b.content(), b.View}
	if same := any(b.content()); k.content != same {
		k.content = fmt.Sprintf("%#v", same) // a NaN differs from itself, so a map could never find it
	}
	return k
}

// blockKeyOf is equal for buffers in one allocation.
func blockKeyOf(b Buffer) key {
	if b.View.Allocation == "" {
		return keyOf(b)
	}
	return key{memory: b.Memory, view: View{Allocation: b.View.Allocation, Bytes: b.View.Bytes, Address: b.View.Address}}
}

// block is an allocation that holds one buffer, or several views.
type block struct {
	base launch.Address // by which Release knows it
	// sets are the copies that timing rotates through. The first lies between guard bands.
	sets    []launch.Address
	regions []*region
	// from and to are the ends of the first set's memory, counted from its start.
	from, to int64
	pattern  []byte // of its guard bands
}

// region is a buffer's part of a block.
type region struct {
	*block
	offset, bytes int64
	// pristine is a copy of the first contents, kept for those that the device cannot make itself.
	pristine launch.Address
}

// address returns the buffer's place in one set. A block with fewer sets repeats them.
func (r *region) address(set int) launch.Address { return r.sets[set%len(r.sets)].Offset(r.offset) }

// onePerBlock returns the first of the buffers in each allocation.
func onePerBlock(buffers []Buffer) (firsts []Buffer) {
	seen := map[key]bool{}
	for _, b := range buffers {
		if !seen[blockKeyOf(b)] {
			seen[blockKeyOf(b)] = true
			firsts = append(firsts, b)
		}
	}
	return firsts
}

// Add gives a place to those of the buffers that the workspace does not have yet.
func (w *Workspace) Add(buffers []Buffer) error {
	if err := w.addBlocks(buffers); err != nil {
		return err
	}
	for _, b := range buffers {
		if b.View.Offset < 0 || b.View.Offset+b.Bytes() > b.blockBytes() {
			return failure.Internal.Errorf("%s does not lie within its allocation", b.Name)
		}
		if w.regions[keyOf(b)] == nil {
			r := &region{block: w.blocks[blockKeyOf(b)], offset: b.View.Offset, bytes: b.Bytes()}
			r.regions = append(r.regions, r)
			w.regions[keyOf(b)] = r
		}
	}
	return nil
}

func (w *Workspace) addBlocks(buffers []Buffer) error {
	missing := slices.DeleteFunc(onePerBlock(buffers), func(b Buffer) bool { return w.blocks[blockKeyOf(b)] != nil })
	needed := map[launch.Memory]int64{}
	for _, b := range missing {
		needed[b.Memory] += b.blockBytes()
	}
	for memory, bytes := range needed {
		if err := w.checkRoom(memory, bytes); err != nil {
			return err
		}
	}
	for _, b := range missing {
		add := w.newBlock
		if b.View.Address != 0 {
			add = w.newBlockAt
		}
		added, err := add(b)
		if err != nil {
			return err
		}
		w.blocks[blockKeyOf(b)] = added
	}
	return nil
}

func (w *Workspace) newBlock(b Buffer) (*block, error) {
	base, err := w.Alloc(b.Memory, roundUp(w.guard)+b.blockBytes()+w.guard+b.View.Slack)
	return &block{base: base, sets: []launch.Address{base.Offset(roundUp(w.guard))}, from: -w.guard, to: b.blockBytes() + w.guard}, err
}

// newBlockAt cuts the guard bands short where they would need more addresses. The driver keeps those just below
// the pool of cudaMallocAsync for itself.
func (w *Workspace) newBlockAt(b Buffer) (*block, error) {
	start := b.View.Address
	wanted := launch.Range{Address: start, Bytes: b.blockBytes()}
	unmap, err := w.Device.Map(wanted)
	if err != nil {
		return nil, err
	}
	w.owned = append(w.owned, allocation{start, unmap})
	mapped := wanted.InGranules()
	before := int64(start - mapped.Address)
	return &block{base: start, sets: []launch.Address{start}, from: -before, to: mapped.Bytes - before}, nil
}

// Borrow adds buffers for a trial. The function that it returns frees those that were new.
func (w *Workspace) Borrow(buffers []Buffer) (giveBack func() error, err error) {
	added := slices.DeleteFunc(slices.Clone(buffers), func(b Buffer) bool { return w.regions[keyOf(b)] != nil })
	giveBack = func() error {
		var errs []error
		for _, b := range added {
			errs = append(errs, w.remove(b))
		}
		return errors.Join(errs...)
	}
	if err := w.Add(added); err != nil {
		return nil, errors.Join(err, giveBack())
	}
	return giveBack, nil
}

// remove forgets a buffer, and frees its block if no other buffer is in it.
func (w *Workspace) remove(b Buffer) (err error) {
	if r := w.regions[keyOf(b)]; r != nil {
		delete(w.regions, keyOf(b))
		r.regions = slices.DeleteFunc(r.regions, func(other *region) bool { return other == r })
		if r.pristine != 0 {
			err = w.Release(r.pristine)
		}
	}
	if block := w.blocks[blockKeyOf(b)]; block != nil && len(block.regions) == 0 {
		delete(w.blocks, blockKeyOf(b))
		err = errors.Join(err, w.Release(block.base))
	}
	return err
}

// Address returns the place of a buffer that was added, in the set that is checked.
func (w *Workspace) Address(b Buffer) launch.Address { return w.regions[keyOf(b)].address(0) }

// Addresses returns the addresses of one set of the buffers.
func (w *Workspace) Addresses(buffers []Buffer, set int) Addresses {
	at := make(Addresses, len(buffers))
	for _, b := range buffers {
		at[b.Name] = w.regions[keyOf(b)].address(set)
	}
	return at
}
