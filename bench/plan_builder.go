package bench

import (
	"cmp"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

const blockThreads = 256

// planBuilder collects an experiment's groups. It keeps the first error, and hands out placeholders
// after one, so that a plan reads as a list of its cases.
type planBuilder struct {
	*Setting
	groups [][]*workload.Case
	err    error
}

func (d *planBuilder) fail(err error) { d.err = cmp.Or(d.err, err) }

func (d *planBuilder) group(cases ...*workload.Case) { d.groups = append(d.groups, cases) }

func (d *planBuilder) entry(key launch.Key) *launch.Kernel {
	kernel, err := d.Table.Get(key)
	d.fail(err)
	return cmp.Or(kernel, &launch.Kernel{})
}

// kernel returns an entry of csrc/table/experiments.cu that is no template.
func (d *planBuilder) kernel(name, variant string) *launch.Kernel {
	return d.entry(launch.Key{Kernel: name, Variant: variant})
}

// builtin plans a built-in kernel, under the experiment's own label and parameters.
func (d *planBuilder) builtin(spec *kernels.Spec, values kernels.Values, label string, params record.Params) *workload.Case {
	c, err := d.Plan(spec, values)
	if err != nil {
		d.fail(err)
		return &workload.Case{}
	}
	c.Variant, c.Params = label, params
	return c
}

// onlyOnGPU skips cases on the CPU executor, where they would run and mean nothing.
func (d *planBuilder) onlyOnGPU(lacking string, cases ...*workload.Case) {
	for _, c := range cases {
		if !d.Properties.GPU {
			c.Skip = "the CPU executor has no " + lacking
		}
	}
}

// randomInput is the x of every experiment's own kernels.
func randomInput(n int64) workload.Buffer {
	return workload.Buffer{Name: "x", Type: dtype.F32, Shape: []int64{n}, Content: inputValues()}
}

func inputValues() workload.Random { return kernels.RandomInput(kernels.DefaultSeed, 0) }

// floats declares a buffer that starts poisoned.
func floats(name string, n int64, role workload.Role, memory launch.Memory) workload.Buffer {
	return workload.Buffer{Name: name, Type: dtype.F32, Shape: []int64{n}, Role: role, Memory: memory}
}

// mapping returns a case, still without steps, that must make out from the n floats of x.
func mapping(kernel, variant string, n int64, check workload.Check) *workload.Case {
	check.Buffer = "out"
	buffers := []workload.Buffer{randomInput(n), floats("out", n, workload.Output, launch.DeviceMemory)}
	return &workload.Case{
		Kernel: kernel, Variant: variant, Params: record.Params{"n": n},
		Buffers: buffers, Bytes: workload.BytesMoved(buffers), Checks: []workload.Check{check},
	}
}

// doubling is mapping for out = 2x.
func doubling(kernel, variant string, n int64) *workload.Case {
	return mapping(kernel, variant, n, workload.Check{Reference: kernels.ProductOf(2, randomInput(n))})
}

// oneLaunch returns the steps of a kernel that takes x, out and then args. A bufferName among those
// stands for the buffer's address.
func oneLaunch(kernel *launch.Kernel, geometry launch.Geometry, args ...any) func(workload.Addresses) []launch.Step {
	return func(at workload.Addresses) []launch.Step {
		all := []any{at["x"], at["out"]}
		for _, arg := range args {
			if name, isBuffer := arg.(bufferName); isBuffer {
				arg = at[string(name)]
			}
			all = append(all, arg)
		}
		return []launch.Step{launch.Launch(kernel, geometry, all...)}
	}
}

type bufferName string

// around returns steps with others before and after them.
func around(before func(workload.Addresses) []launch.Step, steps func(workload.Addresses) []launch.Step, after ...launch.Step) func(workload.Addresses) []launch.Step {
	return func(at workload.Addresses) (all []launch.Step) {
		if before != nil {
			all = before(at)
		}
		return append(append(all, steps(at)...), after...)
	}
}
