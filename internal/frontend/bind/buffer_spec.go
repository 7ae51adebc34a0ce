package bind

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
)

// fill is what a buffer starts with.
type fill int

const (
	guessed fill = iota // random, for want of being told
	random
	masked // random, with -inf in places
	zeros
	constant
	ramp
	out
	scratch
	fromFile
	null
	onHost // no buffer, but one number in the host's memory
)

// bufferSpec is the value of --arg for a pointer: FILL[(NUMBERS)][:LENGTH] or @FILE, after an optional offset(N)+ or strided+.
type bufferSpec struct {
	fill    fill
	numbers []string
	length  string
	path    string
	// offset is how many elements past an aligned address the buffer starts, or empty.
	offset string
	// strided asks for a tensor that is not contiguous.
	strided bool
	text    string // as typed
}

func (f bufferSpec) isBuffer() bool { return f.fill != null && f.fill != onHost }

func (f bufferSpec) hasDefaultRange() bool { return len(f.numbers) == 0 && f.fill != masked }

const bufferSpecHelp = "write random, random(LOW,HIGH), random(LOW,HIGH,STEP), masked, zeros, const(V), ramp, ramp(START,STEP), out, scratch or scratch(V), each with an optional :LENGTH, or @FILE, null or host(V)"

var bufferSpecPattern = regexp.MustCompile(`^([a-z]*)\s*(?:\((.*)\))?$`)

var offsetPattern = regexp.MustCompile(`^offset\(([^()]+)\)(?:\+(.+)|(:.*))?$`)

var stridedPattern = regexp.MustCompile(`^strided(?:\+(.+)|(:.*))?$`)

// These match what people write for a shape: 64x100 with no fill, and Python's (64, 100).
var (
	shapePattern = regexp.MustCompile(`^[1-9]\d*(\s*x\s*\d+)+$`)
	tuplePattern = regexp.MustCompile(`^[(\[]([^()\[\]]+,[^()\[\]]+)[)\]]$`)
)

func parseBufferSpec(text string) (bufferSpec, error) {
	offset, rest := "", text
	if match := offsetPattern.FindStringSubmatch(text); match != nil {
		offset, rest = match[1], match[2]+match[3]
	}
	match := stridedPattern.FindStringSubmatch(rest)
	if match != nil {
		rest = match[1] + match[2]
	}
	f, err := parseFill(rest)
	f.offset, f.strided, f.text = offset, match != nil, text
	return f, err
}

func parseFill(text string) (bufferSpec, error) {
	if path, isFile := strings.CutPrefix(text, "@"); isFile {
		return bufferSpec{fill: fromFile, path: path}, nil
	}
	if text == "None" {
		return bufferSpec{fill: null}, nil
	}
	head, length, hasLength := strings.Cut(text, ":")
	f := bufferSpec{length: strings.TrimSpace(length)}
	if hasLength && f.length == "" {
		return f, fmt.Errorf("%q lacks a length after the colon; give one, such as %sn", text, text)
	}
	if tuple := tuplePattern.FindStringSubmatch(f.length); tuple != nil {
		return f, fmt.Errorf("%s is no length; write a shape as %s", f.length, strings.Join(expr.SplitList(tuple[1]), " x "))
	}
	head = strings.TrimSpace(head)
	if _, err := floatOf(head, dtype.F64, nil); err == nil {
		if !hasLength && head != "0" && head != "1" {
			return f, fmt.Errorf("%s could be a length or a value; write random:%[1]s or const(%[1]s), or host(%[1]s) for a number that a function reads on the host", head)
		}
		head = "const(" + head + ")"
	}
	if match := bufferSpecPattern.FindStringSubmatch(head); match != nil {
		f.numbers = expr.SplitList(match[2])
		known, found := map[string]struct {
			fill    fill
			numbers []int // how many it may take
		}{
			"": {guessed, []int{0}}, "random": {random, []int{0, 2, 3}}, "masked": {masked, []int{0, 2}},
			"zeros": {zeros, []int{0}}, "const": {constant, []int{1}},
			"ramp": {ramp, []int{0, 1, 2}}, "out": {out, []int{0}}, "scratch": {scratch, []int{0, 1}}, "null": {null, []int{0}},
			"host": {onHost, []int{1}},
		}[match[1]]
		f.fill = known.fill
		if found && slices.Contains(known.numbers, len(f.numbers)) {
			return f, nil
		}
	}
	remedy := bufferSpecHelp
	if npy.NamesArray(text) {
		remedy = "to read that file, write @" + text
	} else if shapePattern.MatchString(text) {
		remedy = "for one of that shape, write 'random:" + text + "'"
	}
	return f, fmt.Errorf("%q is not a buffer; %s", text, remedy)
}

// shapeOf evaluates a length, which may have dimensions, outermost first: h x w.
func shapeOf(length string, vars map[string]int64) ([]int64, error) {
	shape, err := expr.EvalShape(length, vars)
	if err != nil {
		return nil, err
	}
	return shape, checkCount(shape)
}

func checkCount(shape []int64) error {
	count := 1.0
	for _, extent := range shape {
		count *= float64(extent)
	}
	if count > workload.MaxElements {
		return fmt.Errorf("%s elements are past the limit of 2^48; use a smaller length", numberText(count))
	}
	return nil
}

func countOf(shape []int64) int64 { return workload.Buffer{Shape: shape}.Count() }

// view places a buffer whose elements have that size.
func (f bufferSpec) view(b workload.Buffer, stride int64, vars map[string]int64) (workload.View, error) {
	const most = 1 << 20
	if f.offset == "" {
		return workload.View{}, nil
	}
	offset, err := expr.Eval(f.offset, vars)
	if err == nil && (offset < 0 || offset > most) {
		err = fmt.Errorf("the offset %s is out of range; give 0 to 2^20 elements", f.offset)
	}
	return workload.View{Allocation: fmt.Sprint(b.Name, b.Type, f.text), Bytes: offset*stride + b.Bytes(), Offset: offset * stride}, err
}

// content returns what the spec puts in a buffer. usual is for one that is random with no range.
func (f bufferSpec) content(b workload.Buffer, usual workload.Random, vars map[string]int64) (workload.Content, error) {
	numbers := []float64{0, 1, 0}
	for i, text := range f.numbers {
		var err error
		if b.Type.IsFloat() {
			numbers[i], err = floatOf(text, dtype.F64, vars)
		} else {
			var whole int64
			whole, err = expr.Eval(text, vars)
			numbers[i] = float64(whole)
		}
		if err != nil {
			return nil, err
		}
	}
	holds := func(first, last float64) error { return cmp.Or(checkHolds(b.Type, first), checkHolds(b.Type, last)) }
	usual.Masked, usual.Step = f.fill == masked, numbers[2]
	switch start, second := numbers[0], numbers[1]; {
	case !b.Type.IsFloat() && (usual.Masked || len(f.numbers) == 3):
		return nil, fmt.Errorf("a mask or a step is for floats, and this buffer holds %v; write random(LOW,HIGH)", b.Type)
	case len(f.numbers) == 3 && (usual.Step <= 0 || usual.Step > second-start):
		return nil, fmt.Errorf("the step %s does not fit the range; give one above 0 and at most HIGH-LOW", f.numbers[2])
	case f.fill == out:
		return workload.Poison, nil
	case f.fill == zeros, f.fill == scratch && len(f.numbers) == 0:
		return workload.Zeros, nil
	case f.fill == constant, f.fill == scratch:
		if math.IsInf(start, 0) || math.IsNaN(start) {
			return workload.Repeated(b.Type.Bytes(start)), nil
		}
		return workload.Repeated(b.Type.Bytes(start)), holds(start, start)
	case f.fill == ramp:
		return workload.Ramp{Start: start, Step: second}, holds(start, start+second*float64(b.Count()-1))
	case len(f.numbers) == 0:
		return usual, nil
	case start < second:
		usual.Low, usual.High = start, second
		if !b.Type.IsFloat() {
			second-- // which is never reached
		}
		return usual, holds(start, second)
	}
	return nil, fmt.Errorf("the range from %s to %s is empty; give the low end first", f.numbers[0], f.numbers[1])
}
