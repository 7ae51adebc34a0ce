package bind

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
)

// bindNumbers gives every slot but the pointers its bytes.
func (b *binding) bindNumbers() error {
	for _, param := range b.Params[:b.passed] {
		b.values = append(b.values, make([]byte, param.Type.Size))
	}
	b.Recording.fill(b.values)
	sizeSlot, hasSize := b.sizeSlot()
	var missing, flags []string
	for _, s := range b.slots {
		arg, given := s.find(b.args)
		flag := "--arg " + arg.name
		switch isSize := hasSize && s.name == sizeSlot.name; {
		case s.param >= b.passed, !given && b.recorded(s) != nil:
			continue
		case s.class() == pointer:
			if err := b.bindHostNumber(s, arg.text); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
			continue
		case given:
			if value, known := b.vars[arg.name]; known && s.class() == integer {
				arg.text = fmt.Sprint(value)
			}
		case isSize && b.size > 0:
			flag, arg.text = "--n", fmt.Sprint(b.size)
			b.guess("parameter %s is the size", s.name)
		case isSize:
			missing, flags = append(missing, s.name), append(flags, "--n COUNT")
			continue
		default:
			missing, flags = append(missing, s.name), append(flags, "--arg "+s.name+"=VALUE")
			continue
		}
		raw, err := b.encode(s, arg.text)
		if err != nil {
			return fmt.Errorf("%s, for %s %s: %w", flag, s.t.Name, s.name, err)
		}
		copy(b.values[s.param][s.offset:], raw)
	}
	if len(missing) > 0 {
		return b.cannotGuess(strings.Join(missing, ", "), strings.Join(flags, " "))
	}
	return nil
}

// bindHostNumber points a host(V) argument at V in host memory. Other pointers get their buffers at the launch.
func (b *binding) bindHostNumber(s slot, text string) error {
	spec, _ := parseBufferSpec(text) // readArrays has reported its errors
	switch {
	case spec.fill != onHost:
		return nil
	case !b.isFunction():
		return fmt.Errorf("a kernel cannot read the host's memory; write const(%s):1", spec.numbers[0])
	case s.t.Elem.Kind != abi.Scalar || !s.isConst() || spec.length != "":
		// Nothing would check what the function wrote there.
		return fmt.Errorf("host(V) takes no length, and is for a pointer to one const number; give this %s a buffer", s.t.Name)
	}
	number := slot{name: s.name, t: s.t.Elem}
	raw, err := b.encode(number, spec.numbers[0])
	if err == nil {
		binary.LittleEndian.PutUint64(b.values[s.param][s.offset:], hostConstant(raw))
	}
	return err
}

func (b *binding) encode(s slot, text string) ([]byte, error) {
	switch s.class() {
	case floating:
		value, err := floatOf(text, s.t.Scalar, b.vars)
		b.floats[s.name] = s.t.Scalar.Round(value)
		return s.t.Scalar.Bytes(value), err
	case integer:
		bits, err := integerOf(text, s.t.Scalar, b.vars)
		fits := s.t.Scalar != dtype.U64 || bits <= math.MaxInt64 // expressions are signed
		if _, known := b.vars[s.name]; !known && err == nil && fits {
			b.vars[s.name] = int64(bits)
		}
		return binary.LittleEndian.AppendUint64(nil, bits)[:s.t.Size], err
	}
	if text != "0" {
		return nil, fmt.Errorf("the members of this type cannot be set; give 0 to clear its %d bytes, or pass them as parameters", s.t.Size)
	}
	return make([]byte, s.t.Size), nil
}

// integerOf returns the two's complement of a value that t holds.
func integerOf(text string, t dtype.Type, vars map[string]int64) (uint64, error) {
	switch strings.ToLower(text) {
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	if value, err := quantity.Uint64(text); err == nil && t == dtype.U64 {
		return value, nil
	}
	value, err := expr.Eval(text, vars)
	if err != nil {
		return 0, err
	}
	return uint64(value), checkHolds(t, float64(value))
}

// floatOf also reads what C++ writes, such as 0.5f and INFINITY.
func floatOf(text string, t dtype.Type, vars map[string]int64) (float64, error) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && (math.IsInf(value, 0) || math.IsNaN(value)) {
		return value, nil
	}
	value, err := quantity.Float(text)
	if err != nil {
		if bare, bareErr := quantity.Float(strings.TrimRight(text, "fF")); bareErr == nil {
			value = bare
		} else if strings.Contains(text, "/") {
			return 0, fmt.Errorf("%s would be divided as integers; write the number, such as 0.25", text)
		} else if whole, exprErr := expr.Eval(text, vars); exprErr == nil {
			value = float64(whole)
		} else {
			return 0, err
		}
	}
	return value, checkHolds(t, value)
}

// checkHolds refuses a value that would wrap, overflow or lose its fraction in t.
func checkHolds(t dtype.Type, value float64) error {
	least := 0.0
	if t.IsSigned() {
		least = -t.Max() - 1
	}
	switch {
	case t.IsFloat() && !math.IsInf(t.Round(value), 0):
		return nil
	case t.IsFloat() || value < least || value > t.Max():
		return fmt.Errorf("%s is outside the range of %v; give a value within it, or use a wider type", numberText(value), t)
	case value != math.Trunc(value):
		return fmt.Errorf("%v holds whole numbers, and %v is none; round it", t, value)
	}
	return nil
}

func numberText(value float64) string {
	if math.Abs(value) < 1e15 {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
