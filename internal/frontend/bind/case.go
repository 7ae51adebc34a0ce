package bind

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// newCase returns the binding's case, which can be described but not yet launched.
func (b *binding) newCase() *workload.Case {
	user := b.Built
	user.Label, user.Load = b.label(), b.load
	user.Size, user.Scalars = b.size, b.scalars()
	user.BytesGiven = b.sweep.Bytes != ""
	user.Origin = b.supplied.Origin
	c := &workload.Case{
		Kernel: b.Name, Variant: b.Variant, Params: b.params, File: filepath.Clean(b.File), Macros: b.Macros, Role: b.role,
		Err: b.err, Unit: b.Unit, User: &user,
	}
	if b.err == nil {
		c.Buffers, c.Steps = b.buffers(), b.steps(b.step())
		c.Bytes, c.Flops = b.bytes, b.flops
		user.FloatArgs = b.floatArgs()
		c.Notes = slices.Concat(b.Notes, b.notes)
		user.Arguments = b
	}
	if b.Recording != nil {
		b.applyRecording(c)
	}
	return c
}

func (b *binding) buffers() []workload.Buffer {
	buffers := make([]workload.Buffer, len(b.arrays))
	for i, a := range b.arrays {
		_, isRandom := a.Content.(workload.Random)
		p := workload.Pointer{
			Peer: a.Name, Const: a.slot.isConst(), Scratch: a.spec.fill == scratch, Guessed: a.spec.fill == guessed,
			Fixed: a.untyped || b.setup != nil && slices.ContainsFunc(b.setup.arrays, func(other *array) bool { return other.Name == a.Name }),
		}
		p.DefaultRange = isRandom && a.spec.hasDefaultRange() && !p.Fixed && !a.isText()
		p.Scratch = p.Scratch || a.slot.isAmong(b.sweep.ignored)
		p.Unordered = a.slot.isAmong(b.sweep.unordered)
		p.Spec, p.Length = a.spec.text, a.spec.length
		p.IsTensor, p.Strided = b.takesTensors(), b.takesTensors() && a.spec.strided
		if a.supplied != nil {
			p.Supplied = a.supplied.Name
			p.Guessed = false
		}
		if a.slot.variable == nil {
			p.Stride = a.stride()
		}
		if a.slot.variable == nil && a.slot.peer < len(b.runnable[0].slots) {
			p.Peer = fmt.Sprint("#", a.slot.peer)
		}
		if a.expected != nil {
			p.Expected = &workload.Expected{Content: a.expected, Type: a.expected.Type, Path: a.expected.Path}
		}
		buffers[i] = a.Buffer
		buffers[i].Pointer = p
	}
	return buffers
}

func (b *binding) floatArgs() (all []workload.FloatArg) {
	for _, s := range b.slots {
		if s.class() == floating && s.param < b.passed {
			all = append(all, workload.FloatArg{Param: s.param, Offset: s.offset, Type: s.t.Scalar})
		}
	}
	return all
}

// step is the launch or the call, still without its arguments and its code.
func (b *binding) step() launch.Step {
	kernel := &launch.Kernel{Key: launch.Key{Kernel: b.Name}, Instantiation: b.Name, StartsWork: b.StartsWork}
	if b.isFunction() {
		return launch.Step{Kind: launch.CallFunction, Kernel: kernel}
	}
	kernel.Cooperative = b.Kernel.Cooperative
	if b.Recording != nil {
		kernel.Attributes = b.Recording.Attributes
	}
	for _, param := range b.Params {
		kernel.ParameterSizes = append(kernel.ParameterSizes, int(param.Type.Size))
	}
	return launch.Step{Kind: launch.LaunchKernel, Kernel: kernel, Geometry: b.geometry}
}

// steps gives a step its arguments, for any set of the buffers.
func (b *binding) steps(step launch.Step) func(workload.Addresses) []launch.Step {
	return func(at workload.Addresses) []launch.Step {
		step := step
		for _, value := range b.values {
			step.Args = append(step.Args, slices.Clone(value))
		}
		b.Recording.point(step.Args, at)
		for _, a := range b.arrays {
			if a.slot.variable == nil {
				binary.LittleEndian.PutUint64(step.Args[a.slot.param][a.slot.offset:], uint64(at[a.Name]))
			}
		}
		return []launch.Step{step}
	}
}

// scalars returns the values that a Python function may take by name, other than buffers. null is nil.
func (b *binding) scalars() map[string]any {
	all := map[string]any{}
	for _, arg := range b.args {
		if !slices.ContainsFunc(b.arrays, func(a *array) bool { return a.slot.isAmong([]string{arg.name}) }) {
			all[arg.name] = scalarOf(arg.text)
		}
	}
	for name, value := range b.vars {
		if _, isBool := all[name].(bool); !isBool {
			all[name] = value
		}
	}
	for name, value := range b.floats {
		all[name] = value
	}
	maps.DeleteFunc(all, func(name string, _ any) bool { return strings.ContainsAny(name, ".[") })
	return all
}

// label names the case among the others of its group.
func (b *binding) label() string {
	label := b.Name + " in " + b.Variant
	if b.role == record.RoleOld {
		label = b.Name + " in the old " + b.Variant
	}
	for _, name := range []string{"block", "grid", "shared"} {
		if value, given := b.params[name]; given {
			label += fmt.Sprintf(" %s=%v", name, value)
		}
	}
	return label
}
