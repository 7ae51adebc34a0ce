package bind

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Recording is a launch that a program has made. It gives a kernel the values that would otherwise be guessed,
// and flags may still change its numbers and its geometry.
type Recording struct {
	// Path is the file that holds it.
	Path string
	// Args has the bytes of each of the entry's parameters, or nil for one that the launch did not have.
	Args [][]byte
	launch.Geometry
	launch.Attributes

	// Buffers have the launch's results as what is Expected.
	Buffers  []workload.Buffer
	Pointers []RecordedPointer
	// Variables has the name of a buffer for each variable that is to be set, by symbol.
	Variables map[string]string

	// KeepsGeometry means that only a --block, --grid or --shared that names the entry is for it.
	KeepsGeometry bool
	// Tuned names the numbers that must not change the result. After a change to any other, nothing is Expected.
	Tuned []string
}

// RecordedPointer is a word of a parameter that points that many bytes Into a buffer.
type RecordedPointer struct {
	Param        int
	Offset, Into int64
	Buffer       string
}

// Member is a pointer within a value.
type Member struct {
	Name   string
	Offset int64
	// Elem is what it points to. Untyped means that this is not made of numbers of one Type.
	Elem           *abi.Type
	Type           dtype.Type
	Untyped, Const bool
}

// PointersIn returns the pointers in a value of that name and type.
func PointersIn(name string, t *abi.Type) (all []Member) {
	walk(name, 0, t, func(name string, offset int64, t *abi.Type) {
		if t.Kind == abi.Pointer {
			m := Member{Name: name, Offset: offset, Elem: t.Elem, Const: slot{t: t}.isConst()}
			m.Type, _, m.Untyped = elementOf(t.Elem)
			all = append(all, m)
		}
	})
	return all
}

// recorded returns a slot's bytes in the recording, or nil.
func (c *candidate) recorded(s slot) []byte {
	if c.Recording == nil || c.Err != nil || c.Recording.Args[s.param] == nil {
		return nil
	}
	return c.Recording.Args[s.param][s.offset:][:s.t.Size]
}

// readRecording lets expressions use the recorded integers.
func (b *binding) readRecording() error {
	for _, s := range b.slots {
		raw := b.recorded(s)
		arg, given := s.find(b.args)
		switch {
		case raw == nil:
		case given && s.class() == pointer:
			return fmt.Errorf("--arg %s: a capture has its own buffers, and only its numbers can be changed; leave it out", arg.name)
		case !given && s.class() == integer:
			b.vars[s.name] = int64(s.t.Scalar.Value(raw))
		}
	}
	return nil
}

// departsFromRecording reports whether an --arg has changed what the launch should give.
func (b *binding) departsFromRecording() bool {
	for _, s := range b.slots {
		raw := b.recorded(s)
		if raw != nil && !s.isAmong(b.Recording.Tuned) && !bytes.Equal(raw, b.values[s.param][s.offset:][:s.t.Size]) {
			return true
		}
	}
	return slices.ContainsFunc(b.arrays, func(a *array) bool { return a.slot.variable != nil && !a.slot.isAmong(b.Recording.Tuned) })
}

// applyRecording names a case after its recording, and gives it the recorded buffers before any that --arg adds.
func (b *binding) applyRecording(c *workload.Case) {
	delete(c.Params, "seed")
	c.Params["replay"] = b.Recording.Path
	if c.Err != nil {
		return
	}
	buffers := slices.DeleteFunc(slices.Clone(b.Recording.Buffers), func(recorded workload.Buffer) bool {
		_, replaced := c.Buffer(recorded.Name)
		return replaced
	})
	c.User.Recorded = true
	c.User.MadeRecording = c.User.MadeRecording && b.geometry == b.Recording.Geometry && len(b.args) == 0
	if b.departsFromRecording() {
		for i := range buffers {
			buffers[i].Expected = nil
		}
	}
	c.Buffers = append(buffers, c.Buffers...)
	c.User.Arguments = nil // other sizes and scalars would not fit the recorded data
}

// fill starts the parameters with their recorded bytes. It does nothing for a nil Recording.
func (r *Recording) fill(values [][]byte) {
	for i := 0; r != nil && i < len(r.Args); i++ {
		copy(values[i], r.Args[i])
	}
}

// point gives the recorded pointers the addresses of one set of buffers. It does nothing for a nil Recording.
func (r *Recording) point(args [][]byte, at workload.Addresses) {
	if r == nil {
		return
	}
	for _, p := range r.Pointers {
		binary.LittleEndian.PutUint64(args[p.Param][p.Offset:], uint64(at[p.Buffer].Offset(p.Into)))
	}
}

// recordedGrid keeps the number of threads on each axis, if the block has changed.
func (b *binding) recordedGrid() (launch.Dim, error) {
	r, block := b.Recording, b.geometry.Block
	if block == r.Block {
		return r.Grid, nil
	}
	var grid launch.Dim
	for axis := range grid {
		cluster := max(1, b.Kernel.Cluster[axis])
		grid[axis] = launch.CeilDiv(r.Grid[axis]*r.Block[axis], block[axis]*cluster) * cluster
	}
	b.guess("grid has as many threads as the captured one")
	return grid, nil
}

// recordedVariables returns the variables that the recording sets and no --arg does.
func (b *binding) recordedVariables() (all []variableCopy, err error) {
	if b.Recording == nil {
		return nil, nil
	}
	for _, buffer := range b.Recording.Buffers {
		for symbol, name := range b.Recording.Variables {
			given := slices.IndexFunc(b.arrays, func(a *array) bool { return a.slot.variable != nil && a.slot.variable.Symbol == symbol })
			switch {
			case name != buffer.Name:
			case given < 0:
				all = append(all, variableCopy{symbol: symbol, buffer: name, bytes: buffer.Bytes()})
			case b.arrays[given].Bytes() < buffer.Bytes():
				return nil, fmt.Errorf("--arg %s: a captured variable can only be replaced whole; leave it out", b.arrays[given].Name)
			}
		}
	}
	return all, nil
}
