package pyref

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
)

// Value is a named input: a scalar, or an array if Data is set.
type Value struct {
	Name   string
	Scalar any // an int64, uint64, float64 or bool

	Type  dtype.Type
	Shape []int64
	// Data writes all the elements, row-major and little-endian. It is called only if the function
	// takes the array.
	Data func(io.Writer) error
}

// Output is an array that the function gave. A scalar has an empty shape, and complex numbers are
// pairs along one more axis. The caller closes File.
type Output struct {
	Name string // a dict's key or the name of an input that was changed in place; otherwise empty
	File *npy.File
}

// message describes a value to host.py, or an output from it.
type message struct {
	Name  string  `json:"name"`
	Param string  `json:"param"`
	Type  string  `json:"type"`
	Text  string  `json:"text"` // a scalar, since JSON has no NaN or infinity
	Shape []int64 `json:"shape"`
	Bytes int64   `json:"bytes,omitempty"`

	data func(io.Writer) error
}

// ParamFor returns the parameter that gets the input of this name, if one does. A parameter may add an
// underscore, as it must for a name such as `in` that Python reserves.
func (p *Process) ParamFor(input string) (param string, ok bool) {
	for _, name := range []string{input, input + "_"} {
		if slices.ContainsFunc(p.Params, func(param Param) bool { return param.Name == name }) {
			return name, true
		}
	}
	return input, p.Kwargs
}

// Call runs the function on the inputs that it takes, and returns at least one output. If the function
// returns None, the outputs are the arrays in which it changed some bit. If ctx ends first, the
// process is killed.
func (p *Process) Call(ctx context.Context, inputs []Value) (outputs []Output, err error) {
	p.called = false
	messages, err := p.bind(inputs)
	if err != nil {
		return nil, err
	}
	err = p.exchange(ctx, func() (err error) {
		if err := p.sendInputs(messages); err != nil {
			return err
		}
		outputs, err = p.receiveOutputs()
		return err
	})
	if err != nil {
		for _, output := range outputs {
			output.File.Close()
		}
		return nil, err
	}
	p.called = true
	return outputs, nil
}

func (p *Process) bind(inputs []Value) ([]message, error) {
	messages, names := []message{}, make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	for _, input := range inputs {
		param, taken := p.ParamFor(input.Name)
		if !taken || param != input.Name && slices.Contains(names, param) {
			continue
		}
		m, err := describe(input)
		if err != nil {
			return nil, err
		}
		m.Param = param
		messages = append(messages, m)
	}
	for _, param := range p.Params {
		if !param.Optional && !slices.ContainsFunc(messages, func(m message) bool { return m.Param == param.Name }) {
			return nil, p.failed("no input is named %s; name its parameters after the inputs, which are: %s",
				param.Name, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return messages, nil
}

func describe(input Value) (message, error) {
	m := message{Name: input.Name, Shape: append([]int64{}, input.Shape...), data: input.Data}
	if input.Data != nil {
		m.Type, m.Bytes = input.Type.String(), int64(input.Type.Size())
		for _, length := range input.Shape {
			m.Bytes *= length
		}
		if m.Bytes <= 0 {
			return m, fmt.Errorf("%s has the shape %v; a reference takes only arrays that have elements", input.Name, input.Shape)
		}
		return m, nil
	}
	switch input.Scalar.(type) {
	case int64, uint64:
		m.Type = "int"
	case float64:
		m.Type = "float"
	case bool:
		m.Type = "bool"
	default:
		return m, fmt.Errorf("%s is a %T; a reference takes only numbers and arrays", input.Name, input.Scalar)
	}
	m.Text = fmt.Sprint(input.Scalar)
	return m, nil
}

func (p *Process) sendInputs(messages []message) error {
	if err := p.send(map[string]any{"inputs": messages}); err != nil {
		return err
	}
	for _, m := range messages {
		if m.data == nil {
			continue
		}
		w := &arrayWriter{pipe: p.requests, left: m.Bytes}
		if err := m.data(w); w.err != nil || err != nil {
			return cmp.Or(w.err, err)
		} else if w.left > 0 {
			return errWrongLength
		}
	}
	return nil
}

var errWrongLength = errors.New("an input of the reference does not have the length of its shape")

// arrayWriter holds Value.Data to its length, and tells Python's errors from the writer's own.
type arrayWriter struct {
	pipe io.Writer
	left int64
	err  error
}

func (w *arrayWriter) Write(data []byte) (int, error) {
	w.left -= int64(len(data))
	if w.left < 0 {
		w.err = errWrongLength
	} else if _, err := w.pipe.Write(data); err != nil {
		w.err = errPipe
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(data), nil
}

func (p *Process) receiveOutputs() (outputs []Output, err error) {
	var reply struct{ Outputs []message }
	if err := p.receive(&reply); err != nil {
		return nil, err
	}
	for i, m := range reply.Outputs {
		t := dtype.F32
		for t < dtype.Bool && t.String() != m.Type { // host.py sends only names that exist
			t++
		}
		name := fmt.Sprintf("result %s of the reference %s", cmp.Or(m.Name, fmt.Sprint(i+1)), p.name)
		file, err := npy.Receive(p.reader, name, t, m.Shape)
		if errors.Is(err, io.EOF) {
			err = errPipe
		}
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, Output{m.Name, file})
	}
	return outputs, nil
}
