package pyhost

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"cudakit/internal/launch"
)

// Mode is the purpose of a call.
type Mode string

// The modes.
const (
	Check     Mode = "check" // what it allocates is poisoned and guarded, and its outputs are described
	Refer     Mode = "refer" // its outputs are described
	Time      Mode = "time"
	Trace     Mode = "trace"
	TraceHeld Mode = "trace-held"
	Profile   Mode = "profile" // a profiler is started just before it
)

// Call is a request to call a function.
type Call struct {
	Mode      Mode
	Arguments []Argument
	Arrays    []Array
	// Inputs has the items that Arguments name.
	Inputs *Inputs
	// Targets are where to copy its results, on the GPU.
	Targets []Target
	Hold    *Hold
	// Widen gives it f64 in place of narrower floats.
	Widen bool
	// Shown lets through what it prints.
	Shown bool
}

// Argument is one value. With no Param it goes to *args.
type Argument struct {
	Param string `json:"param"`
	// Type is array or item, with an Index; int, float, bool or str, with a Text; or empty for None.
	Type  string `json:"type"`
	Index int    `json:"index"`
	Text  string `json:"text"`
}

// Scalar returns the argument for an int64, uint64, float64, bool or string, or else None.
func Scalar(param string, value any) Argument {
	a := Argument{Param: param, Text: fmt.Sprint(value)}
	switch value.(type) {
	case int64, uint64:
		a.Type = "int"
	case float64:
		a.Type = "float"
	case bool:
		a.Type = "bool"
	case string:
		a.Type = "str"
	}
	return a
}

// Array is a buffer that a function gets.
type Array struct {
	Shaped
	Place
	// Write sends the elements to a function that is not OnGPU.
	Write func(io.Writer) error `json:"-"`
	// Supplied is its index among the Inputs' arrays, or -1.
	Supplied int `json:"supplied"`
	// Private gives the function a copy, and reports whether it changed that.
	Private bool `json:"private"`
	// Strided gives it a tensor that is not contiguous.
	Strided bool `json:"strided"`
}

// Target takes the result that has its key, type and shape.
type Target struct {
	Shaped
	Place
	Key string `json:"key"`
}

// Hold is workload.Hold.
type Hold struct {
	Own          bool   `json:"own"`
	Microseconds int64  `json:"microseconds"`
	Copies       []Copy `json:"copies"`
}

// Copy is a copy on the GPU.
type Copy struct {
	Dst   Place `json:"dst"`
	Src   Place `json:"src"`
	Bytes int64 `json:"bytes"`
}

// Reply is what came of a call.
type Reply struct {
	Results, Changed []Output
	// Reshaped has the indexes of the Arrays whose shape or strides it changed in place.
	Reshaped []int
	// Overruns describe its stores outside what it allocated.
	Overruns     []string
	Microseconds float64
	Trace        trace
}

// Output is an array that a function returned, or an argument that it changed.
type Output struct {
	Shaped
	// Key is its place in what was returned: "[0]", or ".name" in a dict.
	Key string
	// Argument is its index among the Arrays, or -1.
	Argument  int
	IsComplex bool `json:"is_complex"`
	OnGPU     bool `json:"on_gpu"`
	IsNumber  bool `json:"is_number"`
	// Contents last until the next call.
	Contents Held `json:"-"`
}

type trace struct{ launch.Trace }

// UnmarshalJSON reads gpu.py's Trace.
func (t *trace) UnmarshalJSON(text []byte) error {
	var raw struct {
		Activities     [][4]json.RawMessage
		Broken         bool
		AfterReleaseUS float64 `json:"after_release_us"`
	}
	err := json.Unmarshal(text, &raw)
	t.Held, t.AfterRelease = !raw.Broken, time.Duration(raw.AfterReleaseUS*1e3)
	t.Activities = make([]launch.Recorded, len(raw.Activities))
	for i, parts := range raw.Activities {
		a := &t.Activities[i]
		for j, field := range []any{&a.Name, &a.Start, &a.End, &a.Transfer} {
			if err := json.Unmarshal(parts[j], field); err != nil {
				return err
			}
		}
	}
	return err
}

// Call calls the function, and waits for its work on the GPU.
func (f *Function) Call(c Call) (reply Reply, err error) {
	c.Arrays, c.Targets = append([]Array{}, c.Arrays...), append([]Target{}, c.Targets...)
	r := request{Op: "call", Shown: c.Shown, Fields: fields{
		"function": f.ID, "mode": c.Mode, "arguments": append([]Argument{}, c.Arguments...), "arrays": c.Arrays,
		"targets": c.Targets, "hold": c.Hold, "widen": c.Widen,
	}}
	if c.Inputs != nil {
		r.Fields["inputs"] = c.Inputs.recipe
	}
	if c.Inputs != nil && c.Inputs.process != f.Process {
		if r.Fields["pickled"], err = c.Inputs.pickle(); err != nil {
			return reply, err
		}
	}
	if f.OnGPU {
		r.places = c.places()
	} else {
		r.send = c.writeArrays
	}
	err = f.Process.exchange(r, &reply)
	for i := range reply.Results {
		reply.Results[i].Contents = Held{Process: f.Process, Index: i}
	}
	for i := range reply.Changed {
		reply.Changed[i].Contents = Held{Process: f.Process, Index: len(reply.Results) + i}
	}
	return reply, err
}

func (c Call) places() (all []*Place) {
	for i := range c.Arrays {
		all = append(all, &c.Arrays[i].Place)
	}
	for i := range c.Targets {
		all = append(all, &c.Targets[i].Place)
	}
	for i := 0; c.Hold != nil && i < len(c.Hold.Copies); i++ {
		all = append(all, &c.Hold.Copies[i].Dst, &c.Hold.Copies[i].Src)
	}
	return all
}

func (c Call) writeArrays(pipe io.Writer) error {
	for _, a := range c.Arrays {
		if err := a.Write(pipe); err != nil {
			return err
		}
	}
	return nil
}
