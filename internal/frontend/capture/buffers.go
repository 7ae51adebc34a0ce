package capture

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
)

// A region is cut wherever a known pointer leads into it, since a pool's holds many arrays. Each piece is a buffer.

// mostPieces is about how many buffers memory is divided into beyond those of the parameters. Each costs a few
// launches whenever the kernel is checked.
const mostPieces = 64

// piece is a stretch of the captured memory.
type piece struct {
	workload.Buffer
	start, end uint64
	// targets are the pointers to its start.
	targets []bind.Member
	// variable is the symbol of the variable that gets its contents, or empty.
	variable string
	// standsAlone means that no pointer leads to it, so that it may lie anywhere.
	standsAlone bool
	// changed counts its bytes up to the last that the launch changed.
	changed int64
}

// pieceAt returns the piece that holds an address or, failing that, ends at it. It is nil if there is none.
func (r *replay) pieceAt(address uint64) *piece {
	i := sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].start > address }) - 1
	if i < 0 || address > r.pieces[i].end {
		return nil
	}
	return r.pieces[i]
}

func (r *replay) makeBuffers(s frontend.Source) error {
	targets, err := r.findTargets()
	if err != nil {
		return err
	}
	for i := range r.Regions {
		if err := r.cut(i, targets); err != nil {
			return err
		}
	}
	r.mergeUnnamed()
	r.namePieces()
	types, err := readTypes(s.DTypes)
	if err != nil {
		return err
	}
	for _, p := range r.pieces {
		if err := r.describe(p, types, len(s.Args) > 0); err != nil {
			return err
		}
	}
	r.place()
	return cmp.Or(
		r.forEachNamed("--dtype", types.names(), func(*piece) {}),
		r.forEachNamed("--ignore", s.Ignore, func(p *piece) { p.Scratch = true }),
		r.forEachNamed("--unordered", s.Unordered, func(p *piece) { p.Unordered = true }))
}

// cut adds the pieces of a region.
func (r *replay) cut(index int, targets map[uint64][]bind.Member) (err error) {
	region := r.Regions[index]
	starts, isPointedTo := []uint64{region.Address}, region.AddressStored
	for address := range targets {
		if at, _ := r.RegionAt(address); at == index {
			isPointedTo = true
			if region.Variable == "" && address < region.End() {
				starts = append(starts, address)
			}
		}
	}
	isSet := slices.Contains(r.setVariables, index)
	// Copying it back would hide what is written through a pointer.
	isWritable := !isPointedTo && slices.Contains(r.writable, index)
	if region.Variable != "" && !isSet && !isWritable && !isPointedTo && len(region.Changed) == 0 {
		return nil
	}
	slices.Sort(starts)
	starts = append(slices.Compact(starts), region.End())
	for i, start := range starts[:len(starts)-1] {
		p := &piece{start: start, end: starts[i+1], targets: targets[start]}
		p.changed, err = changedBytes(r.File, region, p.start, p.end)
		if err != nil {
			return err
		}
		if region.Variable != "" {
			v := r.declaration(region)
			p.standsAlone = !isPointedTo
			p.targets = slices.Concat(bind.PointersIn(v.Name, &abi.Type{Kind: abi.Pointer, Elem: v.Type}), p.targets)
			// If a pointer leads to a variable that changed, the kernel is taken to use only the pointer.
			if isWritable || isSet && (!isPointedTo || p.changed == 0) {
				p.variable = region.Variable
				p.Const = !isWritable && p.changed == 0
			}
		}
		r.pieces = append(r.pieces, p)
	}
	return nil
}

// mergeUnnamed joins neighbours, if there are as many as a linked list or a jagged array has.
func (r *replay) mergeUnnamed() {
	const mostGap = 1 << 20
	if len(r.pieces) <= len(r.pointers)+2*mostPieces {
		return
	}
	merged := r.pieces[:1]
	for _, p := range r.pieces[1:] {
		last := merged[len(merged)-1]
		if len(last.targets)+len(p.targets) == 0 && p.start-last.end <= mostGap {
			last.end = p.end
			if p.changed > 0 {
				last.changed = int64(p.start-last.start) + p.changed
			}
		} else {
			merged = append(merged, p)
		}
	}
	r.pieces = merged
}

// namePieces calls a piece after its first pointer, or else numbers it.
func (r *replay) namePieces() {
	taken, unnamed := map[string]bool{}, 0
	for i, p := range r.pieces {
		switch {
		case len(p.targets) > 0:
			p.Name = p.targets[0].Name
		case i+1 < len(r.pieces) && r.isInOneRegion(p, r.pieces[i+1]):
			// A kernel may reach it with a negative index, as it does a stencil's halo.
			m := r.pieces[i+1].targets[0]
			m.Name = "before-" + m.Name
			p.Name, p.targets = m.Name, []bind.Member{m}
		default:
			unnamed++
			p.Name = fmt.Sprint("memory", unnamed)
		}
		for taken[p.Name] {
			p.Name += "_"
		}
		taken[p.Name] = true
	}
}

func (r *replay) isInOneRegion(p, next *piece) bool {
	region, _ := r.RegionAt(next.start)
	return r.Regions[region].Address == p.start
}

// describe fills in a piece's Buffer. hasArgs means that --arg may give the kernel other numbers than it had.
func (r *replay) describe(p *piece, given types, hasArgs bool) error {
	size := int64(p.end - p.start)
	divides := func(t dtype.Type) bool { return size%int64(t.Size()) == 0 && p.start%uint64(t.Size()) == 0 }
	t, typed := given.of(p)
	if typed && !divides(t) {
		return failure.InFlag("--dtype", fmt.Errorf("%s has %d bytes, which is no whole number of %v; give another type", p.Name, size, t))
	}
	// A --dtype with no name is not for the inputs, which may be indexes, nor for a pointer that the symbol types.
	bare, hasBare := given[""]
	hasBare = hasBare && p.changed > 0
	declared := slices.IndexFunc(p.targets, func(m bind.Member) bool { return !m.Untyped })
	switch {
	case typed:
	case declared >= 0 && (r.hasSource || hasBare):
		t = p.targets[declared].Type
		typed = divides(t)
	case hasBare:
		t, typed = bare, divides(bare)
	}
	switch {
	case typed:
	case divides(dtype.U32):
		t = dtype.U32
	default:
		t = dtype.U8
	}

	p.Type, p.Shape = t, []int64{size / int64(t.Size())}
	p.Peer, p.Fixed = p.Name, !typed
	p.Content = memory{r.File, capturefile.Before, p.start}
	p.Expected = &workload.Expected{Content: p.Content, Type: t, Path: "the capture"}
	if p.changed > 0 {
		p.Extent = launch.CeilDiv(p.changed, int64(t.Size()))
		p.Expected.Content = memory{r.File, capturefile.After, p.start}
		return nil
	}
	isDeclaredConst := len(p.targets) > 0 && !slices.ContainsFunc(p.targets, func(m bind.Member) bool { return !m.Const })
	// With no source, only the captured code runs, and what that leaves alone needs no copy to be compared with.
	p.Const = p.Const || isDeclaredConst || !r.hasSource && !hasArgs
	return nil
}

// place puts pieces that lie close together in one allocation, as far apart as they were.
func (r *replay) place() {
	const alignment = 256
	// Allocations that touch stay so, since a pointer to the end of one is also one to the start of the next.
	var mostGap uint64
	if r.keepsAddresses {
		mostGap = launch.MapGranule // or else two would need the same granule
	}
	pieces := slices.DeleteFunc(slices.Clone(r.pieces), func(p *piece) bool { return p.standsAlone })
	for len(pieces) > 0 {
		count := 1
		for count < len(pieces) && pieces[count].start-pieces[count-1].end <= mostGap {
			count++
		}
		start := pieces[0].start / alignment * alignment
		view := workload.View{Allocation: fmt.Sprintf("captured at %#x", start), Bytes: int64(pieces[count-1].end - start)}
		if r.keepsAddresses {
			view.Address = launch.Address(start)
		}
		for _, p := range pieces[:count] {
			p.View = view
			p.View.Offset = int64(p.start - start)
		}
		pieces = pieces[count:]
	}
}
