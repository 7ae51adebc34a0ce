package capture

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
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
	standsAlone, changed bool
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

// findTargets returns the pointers to each address: the parameters, and those that their types lead to.
func (r *replay) findTargets() (map[uint64][]bind.Member, error) {
	targets := map[uint64][]bind.Member{}
	var unread []uint64
	add := func(address uint64, m bind.Member) {
		if _, found := r.RegionAt(address); found {
			if targets[address] == nil {
				unread = append(unread, address)
			}
			targets[address] = append(targets[address], m)
		}
	}
	for _, w := range r.pointers {
		p := r.signature[w.param]
		m := bind.Member{Name: p.Name, Untyped: true}
		if p.Type.Size > wordBytes {
			m.Name = fmt.Sprintf("%s+%d", p.Name, w.offset)
		}
		members := bind.PointersIn(p.Name, p.Type)
		if i := slices.IndexFunc(members, func(m bind.Member) bool { return m.Offset == w.offset }); i >= 0 {
			m = members[i]
		}
		add(w.address, m)
	}
	follow := func(name string, t *abi.Type, address uint64) error {
		region, _ := r.RegionAt(address)
		if t == nil || t.Size == 0 || t.Size > capturefile.ChunkBytes/mostPieces || len(bind.PointersIn("", t)) == 0 {
			return nil
		}
		count := min(mostPieces, int64(r.Regions[region].End()-address)/t.Size)
		raw := make([]byte, count*t.Size)
		if err := (memory{r.File, capturefile.Before, address}).ReadAs(dtype.U8, 0, raw); err != nil {
			return err
		}
		if count != 1 {
			t = &abi.Type{Kind: abi.Array, Elem: t, Len: count}
		}
		for _, m := range bind.PointersIn(name, t) {
			if len(targets) < len(r.pointers)+mostPieces {
				add(binary.LittleEndian.Uint64(raw[m.Offset:]), m)
			}
		}
		return nil
	}
	for _, i := range r.setVariables {
		v := r.declaration(r.Regions[i])
		if err := follow(v.Name, v.Type, r.Regions[i].Address); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(unread); i++ {
		m := targets[unread[i]][0]
		if err := follow(m.Name, m.Elem, unread[i]); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// declaration describes a region's variable, with the type that the source gives it if it has one.
func (r *replay) declaration(region capturefile.Region) abi.Variable {
	v := abi.Variable{Name: nvcc.KernelName(region.Variable), Symbol: region.Variable, Size: region.Size}
	v.Type = &abi.Type{Kind: abi.Opaque, Size: region.Size}
	if i := slices.IndexFunc(r.variables, func(other abi.Variable) bool { return other.Name == v.Name && other.Size == v.Size }); i >= 0 {
		v.Type = r.variables[i].Type
	}
	return v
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
	if region.Variable != "" && !isSet && !isPointedTo {
		return nil
	}
	slices.Sort(starts)
	starts = append(slices.Compact(starts), region.End())
	for i, start := range starts[:len(starts)-1] {
		p := &piece{start: start, end: starts[i+1], targets: targets[start]}
		p.changed, err = hasChanged(r.File, index, p.start, p.end)
		if err != nil {
			return err
		}
		if region.Variable != "" {
			v := r.declaration(region)
			p.standsAlone = !isPointedTo
			p.targets = slices.Concat(bind.PointersIn(v.Name, &abi.Type{Kind: abi.Pointer, Elem: v.Type}), p.targets)
			// A pointer leads to the buffer, and so must be how the launch changed it.
			if isSet && (!isPointedTo || !p.changed) {
				p.variable = region.Variable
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
			last.changed = last.changed || p.changed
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

// describe fills in a piece's Buffer. mayDepart means that the kernel may get other numbers than it had.
func (r *replay) describe(p *piece, given types, mayDepart bool) error {
	size := int64(p.end - p.start)
	divides := func(t dtype.Type) bool { return size%int64(t.Size()) == 0 && p.start%uint64(t.Size()) == 0 }
	t, typed := given.of(p)
	if typed && !divides(t) {
		return failure.InFlag("--dtype", fmt.Errorf("%s has %d bytes, which is no whole number of %v; give another type", p.Name, size, t))
	}
	// A --dtype with no name spares the inputs, which may be indexes, and yields to a type in the symbol.
	bare, hasBare := given[""]
	hasBare = hasBare && p.changed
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
	if p.changed {
		p.Expected.Content = memory{r.File, capturefile.After, p.start}
		return nil
	}
	isDeclaredConst := len(p.targets) > 0 && !slices.ContainsFunc(p.targets, func(m bind.Member) bool { return !m.Const })
	// With no source, only the captured code runs, and what that leaves alone needs no copy to be compared with.
	p.Const = isDeclaredConst || p.variable != "" || !r.hasSource && !mayDepart
	return nil
}

// place puts pieces that lie close together in one allocation, as far apart as they were.
func (r *replay) place() {
	const alignment = 256
	// Allocations that touch stay so, since a pointer to the end of one is also one to the start of the next.
	var mostGap uint64
	if r.keepsAddresses {
		mostGap = 2*launch.MapGranule + 2*workload.MaxGuardBytes // or else two would need the same granule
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

func (p *piece) answersTo(name string) bool {
	return p.Name == name || slices.ContainsFunc(p.targets, func(m bind.Member) bool { return m.Name == name })
}

// forEachNamed applies a flag whose values are lists of buffers.
func (r *replay) forEachNamed(flag string, lists []string, apply func(*piece)) error {
	for _, list := range lists {
		for _, name := range expr.SplitList(list) {
			i := slices.IndexFunc(r.pieces, func(p *piece) bool { return p.answersTo(name) })
			if i < 0 {
				return fmt.Errorf("%s %s: the capture has no such buffer; choose from %s", flag, name, r.bufferNames())
			}
			apply(r.pieces[i])
		}
	}
	return nil
}

func (r *replay) bufferNames() string {
	const most = 24
	var names []string
	for _, p := range r.pieces[:min(most, len(r.pieces))] {
		names = append(names, p.Name)
	}
	return strings.Join(names, ", ")
}
