package bind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
)

// This file is for functions that take tensors, whose signatures give neither types nor sizes.

// The types of such a function's parameters.
var (
	Tensor  = &abi.Type{Kind: abi.Pointer, Name: "tensor", Size: 8, Elem: &abi.Type{Kind: abi.Untyped}}
	Integer = &abi.Type{Kind: abi.Scalar, Name: "int", Size: 8, Scalar: dtype.I64}
	Float   = &abi.Type{Kind: abi.Scalar, Name: "float", Size: 8, Scalar: dtype.F64}
	Bool    = &abi.Type{Kind: abi.Scalar, Name: "bool", Size: 1, Scalar: dtype.Bool}
)

// TensorOf is Tensor for a function that seems to need one type, which it then gets by default.
func TensorOf(t dtype.Type) *abi.Type {
	return &abi.Type{Kind: abi.Pointer, Name: Tensor.Name, Size: Tensor.Size, Elem: &abi.Type{Kind: abi.Untyped, Name: t.String()}}
}

// usualType returns that of TensorOf.
func (s slot) usualType() (t dtype.Type, known bool) {
	t, err := dtype.Parse(s.t.Elem.Name)
	return t, s.t.Elem.Kind == abi.Untyped && err == nil
}

func (c *candidate) takesTensors() bool { return c.Attach != nil }

// ArgNames returns the names that --arg gives an entry, in order, without those that only serve expressions.
func (s *Sweep) ArgNames(e *Entry) (names []string) {
	for _, arg := range argumentsOf(identity{file: e.File, typed: e.Typed, compiled: e.Name}, s.problems[0].args) {
		if !s.mentions(arg.name) || isBufferText(arg.text) {
			names = append(names, arg.name)
		}
	}
	return names
}

// isBufferText tells "random" and "0:16" from a number or a word. A near miss counts, so that it gets an error.
func isBufferText(text string) bool {
	spec, err := parseBufferSpec(text)
	_, isWord := scalarOf(text).(string)
	isNear := strings.ContainsAny(text, ":@") || strings.HasPrefix(text, "rand") || npy.NamesArray(text) || shapePattern.MatchString(text)
	return isWord && (err == nil && spec.isBuffer() || isNear)
}

// TypeFor returns the type that suits what --arg gives a parameter. That is nil for None and for a word.
// With no --arg it is a guess from the name.
func (s *Sweep) TypeFor(e *Entry, name string) (t *abi.Type, given bool) {
	for _, p := range s.problems {
		args := argumentsOf(identity{file: e.File, typed: e.Typed, compiled: e.Name}, p.args)
		i := slices.IndexFunc(args, func(arg argument) bool { return arg.name == name })
		if i < 0 {
			break
		}
		given = true
		vars := map[string]int64{"n": 1 << 20, "sms": 1}
		for _, arg := range args {
			if arg.name != name {
				vars[arg.name] = 1 << 10
			}
		}
		_, notInteger := expr.Eval(args[i].text, vars)
		switch value := scalarOf(args[i].text); {
		case isBufferText(args[i].text):
			return Tensor, true
		case value == true || value == false:
			t = Bool
		case notInteger == nil && t != Float && !strings.Contains(args[i].text, ".0"):
			t = Integer
		case value != nil && value != args[i].text:
			t = Float
		}
	}
	switch {
	case given:
		return t, true
	case sizeName.MatchString(plainName(name)):
		return Integer, false
	}
	return Tensor, false
}

// readTypes reads --dtype, and gives each type its usual name.
func readTypes(texts []string) ([]repeated, error) {
	var all []argument
	for _, text := range texts {
		var name string
		for _, item := range expr.SplitList(text) {
			if before, after, isNamed := strings.Cut(item, "="); isNamed {
				name, item = strings.TrimSpace(before), after
			}
			t, err := dtype.Parse(item)
			if err != nil {
				return nil, failure.InFlag("--dtype", err)
			}
			all = append(all, argument{name: name, text: t.String()})
		}
	}
	return byName(all), nil
}

// isTypeless reports whether the slot is a tensor or a void*.
func (s slot) isTypeless() bool {
	return s.class() == pointer && (s.t.Elem.Kind == abi.Untyped || strings.TrimPrefix(s.t.Elem.Name, "const ") == "void")
}

// chosenType returns a buffer's --dtype. One for all buffers does not apply to what --inputs made, nor to
// what is known to hold indexes.
func (b *binding) chosenType(a *array) (t dtype.Type, chosen bool) {
	usual, known := a.slot.usualType()
	takesAny := a.supplied == nil && (!known || usual.IsFloat())
	for _, given := range b.problem.dtypes {
		if a.slot.isAmong([]string{given.name}) || given.name == "" && !chosen && takesAny {
			t, _ = dtype.Parse(given.text) // readTypes has read it
			chosen = true
		}
	}
	return t, chosen && a.slot.isTypeless()
}

// chooseType finds what --inputs has for a buffer, and types one that its signature does not.
func (b *binding) chooseType(a *array) error {
	if i := slices.IndexFunc(b.supplied.Arrays, func(s SuppliedArray) bool { return a.slot.isAmong([]string{s.Name}) }); i >= 0 {
		a.supplied = &b.supplied.Arrays[i]
	}
	t, chosen := b.chosenType(a)
	isTensor := a.slot.t.Elem.Kind == abi.Untyped
	usual, known := a.slot.usualType()
	switch peer := b.peerOf(a); {
	case chosen:
	case a.supplied != nil && (isTensor || a.untyped):
		t = a.supplied.Type
	case isTensor && peer != nil && !peer.untyped:
		t = peer.Type
	case known:
		t = usual
	case isTensor:
		t = dtype.F32
	default:
		return b.checkSupplied(a)
	}
	if a.slot.isTypeless() {
		a.lanes, a.untyped = 1, false
	} else { // a struct, whose bytes these are
		a.lanes = max(1, a.lanes/int64(t.Size()))
	}
	a.Type = t
	return b.checkSupplied(a)
}

func (b *binding) checkSupplied(a *array) error {
	switch s := a.supplied; {
	case s == nil:
	case countOf(s.Shape)%a.lanes != 0:
		return fmt.Errorf("--inputs gives %s as %v, which is no whole number of %s; give a shape that is", s.Name, kernels.Shape(s.Shape), a.slot.t.Elem.Name)
	case s.Type != a.Type:
		b.note(record.CodeConverted, "--inputs gives %v, which is converted to %v for %s", s.Type, a.Type, a.Name)
	}
	return nil
}

// checkTypeFlags refuses a --dtype or a strided buffer that would change nothing.
func (p *plan) checkTypeFlags() error {
	var slots []slot
	for _, c := range p.runnable {
		slots = append(slots, c.slots...)
	}
	first := p.sweep.problems[0]
	for _, t := range first.dtypes {
		applies := func(s slot) bool { return s.isTypeless() && (t.name == "" || s.isAmong([]string{t.name})) }
		switch {
		case t.name == "" && p.inputs != nil && p.inputs.Takes("dtype"):
		case t.name != "" && !slices.ContainsFunc(slots, applies):
			return fmt.Errorf("--dtype %s: there is no such tensor or void* in %s; name one", t.name, p.runnable[0].Signature)
		case !slices.ContainsFunc(slots, applies):
			return fmt.Errorf("--dtype is for tensors and void*, and %s gives every buffer a type; leave it out", p.runnable[0].Signature)
		}
	}
	for _, arg := range first.args {
		if spec, _ := parseBufferSpec(arg.text); spec.strided && !slices.ContainsFunc(p.runnable, (*candidate).takesTensors) {
			return failure.InFlag("--arg "+arg.name, errors.New("only a tensor can be strided, and a pointer has no strides; leave that out"))
		}
	}
	return nil
}

// shapeOfSize gives a tensor of n elements the shape of another that has as many.
func (b *binding) shapeOfSize() []int64 {
	for _, a := range b.arrays {
		shape, err := shapeOf(a.spec.length, b.vars)
		if err != nil && a.supplied != nil {
			shape = a.supplied.Shape
		} else if a.file != nil {
			shape = a.file.Shape
		}
		if b.takesTensors() && len(shape) > 1 && countOf(shape) == b.size {
			return shape
		}
	}
	return []int64{b.size}
}

func (b *binding) changesShapes(other *binding) bool {
	return other != nil && !slices.EqualFunc(b.arrays, other.arrays, func(x, y *array) bool { return slices.Equal(x.Shape, y.Shape) })
}

// otherShapes makes the extents of tensors odd where all were typed as numbers. Equal extents stay equal to each
// other and to the integers that repeat them, as the function may need that.
func (b *binding) otherShapes() workload.Flags {
	hasPointers := func(c *candidate) bool { return !c.takesTensors() }
	if b.inputs != nil || b.problem.size != "" || slices.ContainsFunc(b.runnable, hasPointers) {
		return nil
	}
	var sides []size
	for _, a := range b.arrays {
		if _, err := expr.EvalShape(a.spec.length, nil); err != nil && a.spec.length != "" {
			return nil
		}
		for _, extent := range a.Shape {
			if a.spec.length != "" && extent >= leastVaried && !slices.Contains(sides, size{value: extent}) {
				sides = append(sides, size{value: extent})
			}
		}
	}
	odd := map[int64]string{}
	for i, value := range oddAndUnequal(sides) {
		odd[sides[i].value] = strconv.FormatInt(value, 10)
	}
	flags := workload.Flags{}
	for _, arg := range b.args {
		spec, _ := parseBufferSpec(arg.text)
		shape, err := expr.EvalShape(spec.length, nil)
		if value, isInteger := b.vars[arg.name]; isInteger && odd[value] != "" && looksLikeSize(arg.name) {
			flags["--arg "+arg.name] = odd[value]
		} else if err == nil {
			var extents []string
			for _, extent := range shape {
				extents = append(extents, cmp.Or(odd[extent], strconv.FormatInt(extent, 10)))
			}
			flags["--arg "+arg.name] = strings.TrimSuffix(arg.text, spec.length) + strings.Join(extents, " x ")
		}
	}
	if !b.changesShapes(b.with(flags)) {
		return nil
	}
	return flags
}
