package bind

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
)

// array is the buffer behind a pointer.
type array struct {
	workload.Buffer
	slot slot
	spec bufferSpec
	// lanes is how many of the Buffer's elements make one of the pointer's: 4 for a float4.
	lanes int64
	// untyped means that the pointer's elements are not numbers of one type, so the Buffer holds bytes.
	untyped        bool
	file, expected *npy.File
	supplied       *SuppliedArray // or nil
}

// pointsTo reports whether the pointer's elements have that type, const or not.
func (a *array) pointsTo(name string) bool {
	return a.slot.t.Elem != nil && strings.TrimPrefix(a.slot.t.Elem.Name, "const ") == name
}

// isText tells a plain char, which often indexes a table, from an int8_t, whose sign is meant.
func (a *array) isText() bool { return a.pointsTo("char") }

// elementOf returns the one scalar type that fills t, or else bytes.
func elementOf(t *abi.Type) (scalar dtype.Type, lanes int64, untyped bool) {
	walk("", 0, t, func(_ string, _ int64, member *abi.Type) {
		untyped = untyped || member.Kind != abi.Scalar || lanes > 0 && member.Scalar != scalar
		scalar, lanes = member.Scalar, lanes+1
	})
	if untyped || lanes == 0 || lanes*int64(scalar.Size()) != t.Size {
		return dtype.U8, max(t.Size, 1), true
	}
	return scalar, lanes, false
}

// readArrays reads each pointer's spec and opens its files, from which n may follow.
func (b *binding) readArrays() (err error) {
	for _, s := range b.slots {
		if s.class() != pointer || s.param >= b.passed || b.recorded(s) != nil {
			continue
		}
		a := &array{Buffer: workload.Buffer{Name: s.name}, slot: s}
		a.Type, a.lanes, a.untyped = elementOf(s.t.Elem)
		if err := b.chooseType(a); err != nil {
			return err
		}
		if arg, given := s.find(b.args); given {
			a.spec, err = parseBufferSpec(arg.text)
			if err == nil && a.spec.fill == fromFile {
				err = b.openInput(a)
			}
			if err != nil {
				return fmt.Errorf("--arg %s: %w", arg.name, err)
			}
		}
		if arg, given := s.find(argumentsOf(b.identity, b.sweep.expected)); given && !b.helper {
			if !a.spec.isBuffer() {
				return fmt.Errorf("--expect %s: that pointer is null or host(V); give it a buffer", arg.name)
			}
			if a.expected, err = b.host.Arrays.Open(strings.TrimPrefix(arg.text, "@"), a.Type); err != nil {
				return fmt.Errorf("--expect %s: %w", arg.name, err)
			}
		}
		if a.spec.isBuffer() {
			b.arrays = append(b.arrays, a)
		}
	}
	return nil
}

func (b *binding) openInput(a *array) (err error) {
	if a.file, err = b.host.Arrays.Open(a.spec.path, a.Type); err != nil {
		return err
	}
	elemBytes := a.lanes * int64(a.Type.Size())
	if _, chosen := b.chosenType(a); a.untyped || a.slot.t.Elem.Kind == abi.Untyped && !chosen && a.supplied == nil {
		// There is no type to convert to, so the kernel gets the file's bytes.
		a.Type = a.file.Type
		if a.untyped {
			a.lanes = max(1, elemBytes/int64(a.Type.Size()))
		} else {
			elemBytes = a.stride()
		}
	} else if a.file.Type != a.Type {
		b.note(record.CodeConverted, "%s holds %v, which is converted to %v for %s", a.file.Path, a.file.Type, a.Type, a.Name)
	}
	if a.file.Count()*int64(a.Type.Size())%elemBytes != 0 {
		return fmt.Errorf("%s is %v, which is no whole number of %s; give a file that is", a.file.Path, kernels.Shape(a.file.Shape), a.slot.t.Elem.Name)
	}
	return nil
}

func (b *binding) bindArrays() error {
	var sized []string
	for _, a := range b.arrays {
		if err := b.bindShape(a); err != nil {
			return err
		}
		if a.file == nil && a.supplied == nil && a.spec.length == "" {
			sized = append(sized, a.Name)
		}
	}
	if len(sized) > 0 {
		b.guess("n elements in %s", strings.Join(sized, ", "))
	}
	var ranges []string
	holders := map[string][]string{}
	for _, a := range b.arrays {
		if err := b.bindContent(a); err != nil {
			return err
		}
		if err := b.bindView(a); err != nil {
			return err
		}
		if r, isRandom := a.Content.(workload.Random); isRandom && a.spec.hasDefaultRange() {
			text := b.describeRange(a.Type, r)
			holders[text] = append(holders[text], a.Name)
			if len(holders[text]) == 1 {
				ranges = append(ranges, text)
			}
		}
	}
	for _, text := range ranges {
		b.guess("%s in %s", text, strings.Join(holders[text], ", "))
	}
	return nil
}

// bindView leaves a reference's own copies aligned.
func (b *binding) bindView(a *array) (err error) {
	if b.helper {
		return nil
	}
	a.View, err = a.spec.view(a.Buffer, a.stride(), b.vars)
	if err != nil {
		return fmt.Errorf("--arg %s: %w", a.Name, err)
	}
	return nil
}

// stride is the size of what the pointer points to.
func (a *array) stride() int64 { return a.lanes * int64(a.Type.Size()) }

// peerOf returns the first kernel's buffer for a pointer, whose guesses all the others share.
func (b *binding) peerOf(a *array) *array {
	if b.first != nil {
		if i := slices.IndexFunc(b.first.arrays, func(other *array) bool { return other.slot.peer == a.slot.peer }); i >= 0 {
			return b.first.arrays[i]
		}
	}
	return nil
}

func (b *binding) bindShape(a *array) (err error) {
	switch peer := b.peerOf(a); {
	case a.file != nil:
		a.Shape = a.file.Shape
	case a.spec.length != "":
		if a.Shape, err = shapeOf(a.spec.length, b.vars); err != nil {
			return fmt.Errorf("--arg %s: %w", a.Name, err)
		}
		a.addLanes()
	case a.supplied != nil:
		a.Shape = a.supplied.Shape
	case peer != nil && b.helper:
		a.Shape = peer.Shape
	case peer != nil && peer.lanes != a.lanes && peer.Type.Size() == a.Type.Size():
		a.Shape = peer.Shape // the same numbers, taken as float by one kernel and as float4 by another
	case b.size > 0:
		a.Shape = b.shapeOfSize()
		a.addLanes()
	default:
		return b.cannotGuess("the length of "+a.Name, fmt.Sprintf("--n COUNT, or --arg %s=random:LENGTH", a.Name))
	}
	if err := checkCount(a.Shape); err != nil || a.expected == nil {
		return err
	}
	want := a.expected.Shape
	// A flat array can be any shape, but 3x2 is not 2x3.
	if a.expected.Count() != a.Count() || len(want) > 1 && len(want) == len(a.Shape) && a.lanes == 1 && !slices.Equal(want, a.Shape) {
		return fmt.Errorf("--expect %s: %s is %v but %[1]s is %[4]v; give a file of that shape, or the buffer's length, as in --arg %[1]s=out:%[5]d",
			a.Name, a.expected.Path, kernels.Shape(want), kernels.Shape(a.Shape), a.expected.Count()/a.lanes)
	}
	if len(want) > len(a.Shape) {
		a.Shape = want
	}
	return nil
}

func (a *array) addLanes() {
	if a.lanes > 1 {
		a.Shape = append(a.Shape, a.lanes)
	}
}

func (b *binding) bindContent(a *array) (err error) {
	switch fill := a.spec.fill; {
	case a.file != nil:
		a.Content = a.file
		return nil
	case a.supplied != nil && fill == guessed && a.spec.length == "" && a.supplied.Content != nil:
		a.Content = a.supplied.Content
		if a.Type != a.supplied.Type {
			a.Content = workload.Converted{Content: a.Content, From: a.supplied.Type}
		}
		return nil
	case a.pointsTo("void") && a.untyped && fill == guessed:
		return b.cannotGuess(fmt.Sprintf("what to put in the void* %s", a.Name),
			fmt.Sprintf("--arg %s=random for random bytes, or @FILE, zeros, out or null", a.Name))
	case a.untyped && !a.pointsTo("void") && fill != zeros && fill != out && fill != scratch:
		return b.cannotGuess(fmt.Sprintf("what to put in %s, whose elements are not numbers of one type,", a.Name),
			fmt.Sprintf("--arg %s=@FILE with its bytes, or zeros, out or null", a.Name))
	case fill == out && a.slot.isConst():
		return fmt.Errorf("--arg %s: a %s cannot be an output; give it random, zeros or a file", a.Name, a.slot.t.Name)
	}
	if a.Content, err = a.spec.content(a.Buffer, b.usualRandom(a), b.vars); err != nil {
		return fmt.Errorf("--arg %s: %w", a.Name, err)
	}
	return nil
}

// usualRandom keeps floats within (0, 1), where roots, logarithms and sums behave and x*bins is a bin,
// and integers below the length of every buffer that they might index.
func (b *binding) usualRandom(a *array) workload.Random {
	if peer := b.peerOf(a); peer != nil && len(peer.spec.numbers) == 0 && peer.Type.IsFloat() == a.Type.IsFloat() {
		if r, isRandom := peer.Content.(workload.Random); isRandom && r.High <= a.Type.Max()+1 {
			return r
		}
	}
	r := workload.Random{Seed: b.problem.seed, Stream: uint64(a.slot.peer)}
	if a.Type.IsFloat() {
		r.High = 1 - a.Type.ULP(0.5)
		if a.supplied != nil && a.supplied.Signed {
			r.Low = -r.High
		}
		return r
	}
	r.High = a.Type.Max() + 1
	if a.untyped {
		return r // any bytes
	}
	r.High = min(r.High, float64(a.Count()/a.lanes))
	for _, other := range b.arrays {
		// A single element is a total or a flag, which nothing indexes.
		if length := other.Count() / other.lanes; length > 1 {
			r.High = min(r.High, float64(length))
		}
	}
	return r
}

func (b *binding) describeRange(t dtype.Type, r workload.Random) string {
	switch {
	case t.IsFloat() && r.Low < 0:
		return "random(-1,1)"
	case t.IsFloat():
		return "random(0,1)"
	case r.High == float64(b.size):
		return "random integers below n"
	}
	return "random integers below " + numberText(r.High)
}
