package capture

import (
	"fmt"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// replay is a capture, with the names and types that one job's sources and flags give it.
type replay struct {
	*capture
	// signature is the captured kernel's, and named means that its parameters have their names from a source.
	signature []abi.Param
	named     bool
	hasSource bool
	variables []abi.Variable
	writable  []int // the regions of the variables that an edit may write to
	pieces    []*piece
	tuned     []string
}

// newReplay takes the types from the first of the entries that compiled, if there is one. search may be nil.
func (c *capture) newReplay(s frontend.Source, search *frontend.Search, entries []*bind.Entry) (*replay, error) {
	r := &replay{capture: c, signature: slices.Clone(c.params), writable: c.writableVariables(entries)}
	r.named = slices.ContainsFunc(c.Params, func(p capturefile.Param) bool { return p.Name != "" })
	if search != nil {
		r.tuned = search.TunedArgs
	}
	if first := slices.IndexFunc(entries, func(e *bind.Entry) bool { return e.Err == nil }); first >= 0 {
		e := entries[first]
		places, err := r.match(e)
		if err != nil {
			return nil, err
		}
		for i, place := range places {
			if place < 0 {
				continue
			}
			r.signature[place].Name = e.Params[i].Name
			if t := e.Params[i].Type; t.Size == r.signature[place].Type.Size {
				r.signature[place].Type = t
			}
		}
		r.named, r.hasSource = true, true
		r.variables = e.Variables
	}
	return r, r.makeBuffers(s)
}

// giveTo gives a compiled kernel its recording.
func (r *replay) giveTo(e *bind.Entry) error {
	if e.Err != nil {
		return r.record(e, nil)
	}
	places, err := r.match(e)
	if err != nil {
		return err
	}
	if !slices.IsSorted(places) || len(places) != len(r.signature) {
		e.Notes.Add(record.CodeMatchedByName.Notef("its signature has changed, and its parameters are matched with the captured ones by name"))
	}
	return r.record(e, places)
}

// match returns the place among the captured parameters of each of the entry's, or -1 for a new one. A name
// decides, and otherwise the position does if there are as many as before.
func (r *replay) match(e *bind.Entry) ([]int, error) {
	refuse := func(why string) error {
		return fmt.Errorf("%s has %s, and the captured kernel was %s: %s", e.File, e.Signature, abi.Signature(r.name, r.signature), why)
	}
	const sameMacros = "give the -D flags that the program was built with"
	places := make([]int, len(e.Params))
	for i, p := range e.Params {
		places[i] = slices.IndexFunc(r.signature, func(was abi.Param) bool { return r.named && was.Name == p.Name })
	}
	if !r.named && !r.fitsInOrder(e.Params) {
		return nil, refuse("the capture lacks the names by which to match them; " + sameMacros + ", put the file as it was captured before this one, or capture again")
	}
	for i, p := range e.Params {
		if places[i] < 0 && len(e.Params) == len(r.signature) && !slices.Contains(places, i) && fits(r.signature[i].Type, p.Type) {
			places[i] = i
		}
		if places[i] >= 0 && !fits(r.signature[places[i]].Type, p.Type) {
			return nil, refuse(p.Name + " has changed its type; " + sameMacros + ", change it back, or capture again")
		}
	}
	return places, nil
}

// fitsInOrder is false if one pointer has lost its const and another has gained one, which suggests a swap.
func (r *replay) fitsInOrder(params []abi.Param) bool {
	var lost, gained bool
	return slices.EqualFunc(r.signature, params, func(was, is abi.Param) bool {
		if was.Type.Kind == abi.Pointer && is.Type.Kind == abi.Pointer {
			lost = lost || was.Type.Elem.Const && !is.Type.Elem.Const
			gained = gained || !was.Type.Elem.Const && is.Type.Elem.Const
		}
		return fits(was.Type, is.Type) && (!lost || !gained)
	})
}

// fits reports whether a value of one type can be passed as another. A float* may have become a float4*, and an
// int a size_t.
func fits(was, is *abi.Type) bool {
	switch was.Kind {
	case abi.Scalar:
		return is.Kind == abi.Scalar && is.Scalar.IsFloat() == was.Scalar.IsFloat()
	case abi.Pointer:
		if is.Kind != abi.Pointer {
			return false
		}
		before, now := bind.PointersIn("", was)[0], bind.PointersIn("", is)[0]
		isAlike := before.Type == now.Type || !before.Type.IsFloat() && !now.Type.IsFloat()
		return before.Untyped || now.Untyped || isAlike
	}
	return is.Size == was.Size
}

// record sets the entry's Recording, given match's places.
func (r *replay) record(e *bind.Entry, places []int) error {
	recording := &bind.Recording{
		Path: r.path, Geometry: launch.Geometry{Grid: r.Grid, Block: r.Block, SharedBytes: r.SharedBytes},
		Args: make([][]byte, len(places)), Tuned: r.tuned, Variables: map[string]string{},
	}
	e.Recording = recording
	e.Kernel.Cooperative = e.Kernel.Cooperative || r.Cooperative
	recording.Attributes = r.attributes()
	if e.Kernel.Cluster == [3]int64{} {
		e.Kernel.Cluster = recording.Cluster
	} else {
		recording.Cluster = launch.Dim{} // the source has its own
	}

	for i, place := range places {
		if place < 0 {
			continue
		}
		was, is := r.signature[place].Type, e.Params[i].Type
		recording.Args[i] = r.Params[place].Bytes
		if was.Size != is.Size {
			converted, exact := convert(recording.Args[i], was.Scalar, is.Scalar)
			if !exact {
				return fmt.Errorf("%s: the captured value of %s does not fit in %s; change its type back", e.File, e.Params[i].Name, is.Name)
			}
			recording.Args[i] = converted
		}
		for _, w := range r.pointers {
			if p := r.pieceAt(w.address); w.param == place {
				recording.Pointers = append(recording.Pointers, bind.RecordedPointer{Param: i, Offset: w.offset, Buffer: p.Name, Into: int64(w.address - p.start)})
			}
		}
	}
	for _, p := range r.pieces {
		recording.Buffers = append(recording.Buffers, p.Buffer)
	}
	return r.recordVariables(e)
}

// convert lets a float lose digits, as the edit asks for that.
func convert(raw []byte, from, to dtype.Type) (converted []byte, exact bool) {
	value := from.Value(raw)
	return to.Bytes(value), to.IsFloat() || to.Round(value) == value
}
