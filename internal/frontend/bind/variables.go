package bind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
)

// This file lets --arg set a file's __constant__ and __device__ variables. Each value is a const buffer
// like any other input, and is copied to its variable before a launch.

// variableSlots returns a slot for each number in the file's variables, or for each array of them.
func (c *candidate) variableSlots() (slots []slot) {
	for i := range c.Variables {
		v := &c.Variables[i]
		short := v.Name[strings.LastIndexByte(v.Name, ':')+1:]
		walkToArrays(short, 0, v.Type, func(name string, offset int64, t *abi.Type) {
			slots = append(slots, slot{name: name, names: []string{name}, variable: v, offset: offset, t: t})
		})
	}
	return slots
}

// walkToArrays is walk, but takes an array whole.
func walkToArrays(name string, offset int64, t *abi.Type, visit func(name string, offset int64, t *abi.Type)) {
	if t.Kind != abi.Struct {
		visit(name, offset, t)
		return
	}
	for _, field := range t.Fields {
		walkToArrays(strings.TrimSuffix(name+"."+field.Name, "."), offset+field.Offset, field.Type, visit)
	}
}

// bindVariables adds a buffer for each variable that an --arg names. A parameter of that name comes first.
func (b *binding) bindVariables() error {
	for _, s := range b.variableSlots() {
		arg, given := s.find(b.args)
		if !given || b.helper || slices.ContainsFunc(b.slots, func(param slot) bool { return param.name == arg.name }) {
			continue
		}
		a := &array{Buffer: workload.Buffer{Name: s.name, Type: dtype.U8, Shape: []int64{s.t.Size}}, slot: s, lanes: 1}
		var err error
		switch s.class() {
		case pointer:
			err = errors.New("cudakit cannot set a variable that is a pointer; set it in a --setup function")
		case opaque:
			err = b.bindTable(a, arg.text)
		default:
			var raw []byte
			raw, err = b.encode(s, arg.text)
			a.Type, a.Shape, a.Content = s.t.Scalar, []int64{1}, workload.Repeated(raw)
		}
		if err != nil {
			return fmt.Errorf("--arg %s: %w", arg.name, err)
		}
		b.arrays = append(b.arrays, a)
	}
	return nil
}

// bindTable fills an array variable as a pointer's buffer would be filled. It may be given fewer
// elements than it has.
func (b *binding) bindTable(a *array, text string) (err error) {
	a.slot.peer = namedPeer(a.Name)
	element := a.slot.t
	for element.Kind == abi.Array {
		element = element.Elem
	}
	a.Type, _, a.untyped = elementOf(element)
	a.Shape = []int64{a.slot.t.Size / int64(a.Type.Size())}
	if a.spec, err = parseBufferSpec(text); err != nil {
		return err
	}
	switch {
	case a.spec.fill == null, a.spec.fill == out, a.spec.fill == scratch:
		return errors.New("a variable can only be an input; give it random, zeros, const(V), ramp or a file")
	case a.spec.fill == fromFile:
		if a.file, err = b.host.Arrays.Open(a.spec.path, a.Type); err != nil {
			return err
		}
		a.Shape = a.file.Shape
		if a.untyped {
			a.Type = a.file.Type
		}
	case a.spec.length != "":
		if a.Shape, err = shapeOf(a.spec.length, b.vars); err != nil {
			return err
		}
	}
	if a.Bytes() > a.slot.t.Size {
		return fmt.Errorf("%d elements do not fit in %s, which has %d; give fewer", a.Count(), a.Name, a.slot.t.Size/int64(a.Type.Size()))
	}
	return b.bindContent(a)
}

// findUnsetVariables gives the case the variables that its code reads, and that start as zeros.
func (b *binding) findUnsetVariables(code *Loaded, user *workload.UserCode) error {
	user.Unset, user.MaybeUnset = nil, nil
	for _, v := range b.Variables {
		given := slices.ContainsFunc(b.arrays, func(a *array) bool { return a.slot.variable != nil && a.slot.variable.Symbol == v.Symbol })
		if !v.Zero || given || !slices.Contains(b.OnlyReads, v.Symbol) {
			continue
		}
		if code.Function == nil { // no host code could set it
			user.Unset = append(user.Unset, v.Name)
			continue
		}
		address, err := code.Variable(v.Symbol)
		if err != nil {
			return err
		}
		user.MaybeUnset = append(user.MaybeUnset, workload.Variable{Name: v.Name, Address: address, Bytes: v.Size})
	}
	return nil
}
