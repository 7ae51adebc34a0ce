package python

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
	"cudakit/internal/toolkit/pyhost"
)

// invocation is a function with a case's arguments.
type invocation struct {
	*pyhost.Function
	host      *frontend.Host
	made      *made // or nil
	arguments []pyhost.Argument
	// buffers are those that it gets, in the order of a call's Arrays. supplied has their indexes in made, or -1.
	buffers  []workload.Buffer
	supplied []int
}

// invoke matches a function's parameters with a case's items, buffers and scalars, by name. What is left of
// the parameters gets what is left of inOrder, which names buffers and scalars.
func invoke(host *frontend.Host, f *pyhost.Function, c *workload.Case, buffers []workload.Buffer, inOrder []string) (*invocation, error) {
	v := &invocation{Function: f, host: host}
	v.made, _ = c.User.Origin.(*made)
	buffers = slices.DeleteFunc(slices.Clone(buffers), func(b workload.Buffer) bool { return b.Returned != "" })
	left := f.Params
	if v.made != nil {
		v.arguments, left = v.made.itemsFor(f)
		for _, i := range v.made.arraysIn(v.arguments) {
			v.addSupplied(i, buffers)
		}
	}
	var names []string
	for _, b := range buffers {
		names = append(names, b.Name)
	}
	names = append(names, slices.Sorted(maps.Keys(c.User.Scalars))...)
	unused := slices.Clone(inOrder)
	give := func(param, name string) {
		unused = slices.DeleteFunc(unused, func(other string) bool { return other == name })
		left = slices.DeleteFunc(slices.Clone(left), func(p pyhost.Param) bool { return p.Name == param })
		argument := pyhost.Scalar(param, c.User.Scalars[name])
		if i := slices.IndexFunc(buffers, func(b workload.Buffer) bool { return b.Name == name }); i >= 0 {
			argument = pyhost.Argument{Param: param, Type: "array", Index: len(v.buffers)}
			v.buffers, v.supplied = append(v.buffers, buffers[i]), append(v.supplied, -1)
		}
		v.arguments = append(v.arguments, argument)
	}

	for _, b := range v.buffers {
		unused = slices.DeleteFunc(unused, func(name string) bool { return name == b.Name })
	}
	for _, name := range names {
		param, taken := f.ParamFor(name)
		isGiven := slices.ContainsFunc(v.arguments, func(a pyhost.Argument) bool { return a.Param == param.Name })
		isOwn := slices.Contains(f.Params, param) || inOrder == nil || slices.Contains(unused, name) && !f.Varargs
		if taken && !isGiven && isOwn && (param.Name == name || !slices.Contains(names, param.Name)) {
			give(param.Name, name)
		}
	}
	for _, param := range left {
		if !param.Optional && len(unused) == 0 {
			return nil, fmt.Errorf("no input is named %s; name its parameters after the inputs, which are: %s", param.Name, cmp.Or(strings.Join(names, ", "), "none"))
		}
		if !param.Optional {
			give(param.Name, unused[0])
		}
	}
	for f.Varargs && v.made == nil && len(unused) > 0 {
		give("", unused[0])
	}
	return v, nil
}

// addSupplied adds one of the arrays of --inputs. The case may lack it, and it then has no place yet.
func (v *invocation) addSupplied(index int, buffers []workload.Buffer) {
	a := v.made.Arrays[index]
	b := workload.Buffer{Name: a.Name, Type: a.Type, Shape: a.Shape, Content: cmp.Or[workload.Content](a.Content, workload.Zeros)}
	if i := slices.IndexFunc(buffers, func(b workload.Buffer) bool { return b.Supplied == a.Name }); i >= 0 {
		b = buffers[i]
	}
	v.buffers, v.supplied = append(v.buffers, b), append(v.supplied, index)
}

// call returns the request for one set of the buffers.
func (v *invocation) call(ctx context.Context, mode pyhost.Mode, device launch.Device, at workload.Addresses) pyhost.Call {
	call := pyhost.Call{Mode: mode, Arguments: slices.Clone(v.arguments)}
	if v.made != nil {
		call.Inputs = v.made.inputs
	}
	for i, b := range v.buffers {
		b.Content = workload.Snapshot{Device: device, Address: at[b.Name]}
		a := pyhost.Array{Shaped: shapeOf(b), Supplied: v.supplied[i], Strided: b.Strided}
		a.Address = at[b.Name]
		a.Write = func(pipe io.Writer) error { return workload.WriteTo(ctx, b, pipe, nil) }
		call.Arrays = append(call.Arrays, a)
	}
	return call
}

func shapeOf(b workload.Buffer) pyhost.Shaped {
	return pyhost.Shaped{Type: b.Type, Shape: append([]int64{}, b.Shape...)}
}

// remote times a call. It implements launch.Remote.
type remote struct {
	*invocation
	request func(mode pyhost.Mode, args [][]byte) pyhost.Call
}

func (r remote) do(mode pyhost.Mode, args [][]byte) (pyhost.Reply, error) {
	reply, err := r.Call(r.request(mode, args))
	return reply, blame(r.host, err, failure.Wrong, r.ID.Name+" failed")
}

func (r remote) Time(args [][]byte) (float64, error) {
	reply, err := r.do(pyhost.Time, args)
	return reply.Microseconds, err
}

func (r remote) Trace(args [][]byte, hold bool) (launch.Trace, error) {
	if !r.OnGPU {
		return launch.Trace{}, fmt.Errorf("%s takes NumPy arrays, and so has no time on a GPU; use `cudakit check`, or --backend cpu", r.ID.Name)
	}
	mode := pyhost.Trace
	if hold {
		mode = pyhost.TraceHeld
	}
	reply, err := r.do(mode, args)
	for i, a := range reply.Trace.Activities {
		reply.Trace.Activities[i].Name = nvcc.KernelName(a.Name)
	}
	return reply.Trace.Trace, err
}

// kernels returns the names of those that a call launches, or none if it cannot be traced.
func (v *invocation) kernels(call pyhost.Call) (names []string, err error) {
	if !v.OnGPU {
		return nil, nil
	}
	call.Mode, call.Shown = pyhost.Trace, false
	reply, err := v.Call(call)
	if !launch.KillsContext(err) {
		err = nil
	}
	for _, a := range reply.Trace.Activities {
		if !a.Transfer && !strings.HasPrefix(a.Name, "cudakit_") {
			names = append(names, a.Name)
		}
	}
	return names, err
}
