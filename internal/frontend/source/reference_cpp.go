package source

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// splitReference reads --reference as FILE:NAME or NAME. A C++ name may hold "::".
func splitReference(text string) (file, name string) {
	head, _, _ := strings.Cut(text, "::")
	if at := strings.LastIndexByte(head, ':'); at >= 0 {
		return text[:at], text[at+1:]
	}
	if strings.EqualFold(filepath.Ext(text), ".py") {
		return text, ""
	}
	return "", text
}

// PythonReference returns the file and function of a --reference, if it is in Python.
func PythonReference(text string) (file, function string, isPython bool) {
	file, function = splitReference(text)
	return file, function, strings.EqualFold(filepath.Ext(file), ".py")
}

// cppReference returns the file and the function of a --reference in C++. The name is empty if there is none.
func (s *Sweep) cppReference() (file, name string) {
	if _, _, isPython := PythonReference(s.Reference); isPython {
		return "", ""
	}
	file, name = splitReference(s.Reference)
	return cmp.Or(file, s.Files[0]), name
}

// cppReference is a function that runs on the CPU, as a verify.Function.
type cppReference struct{ *binding }

func (r cppReference) Name() string { return r.compiled }

// Call copies the inputs to the host, between guard bands of their own.
func (r cppReference) Call(ctx context.Context, inputs []workload.Buffer, keep func(workload.Buffer) error) error {
	l, err := r.library(r.unit.Library.Path)
	if err != nil {
		return err
	}
	cpu, err := launch.CPU().Open(launch.Properties{})
	if err != nil {
		return err
	}
	w := workload.NewWorkspace(cpu, workload.DefaultGuardBytes, nil)
	defer w.Close()
	step := r.step()
	step.Function = r.call(l, -1)
	c := &workload.Case{Buffers: r.buffers(), Steps: r.steps(step)}
	var outputs []workload.Buffer
	for i := range c.Buffers {
		b := &c.Buffers[i]
		at := slices.IndexFunc(inputs, func(input workload.Buffer) bool { return input.Peer == b.Peer })
		if at < 0 {
			continue
		}
		input := inputs[at]
		if r.arrays[i].untyped {
			b.Type = input.Type
		}
		if b.Shape, b.Content = input.Shape, (workload.Converted{Content: input.Content, From: input.Type}); !b.Const && !input.Const {
			outputs = append(outputs, *b)
		}
	}
	if err = w.Add(c.Buffers); err == nil {
		err = w.Reset(ctx, c.Buffers)
	}
	if err == nil {
		err = w.Launch(c, workload.Activity{})
	}
	if err == nil {
		err = w.CheckGuards(c.Buffers)
	}
	for _, b := range outputs {
		if err == nil {
			b.Content = w.Current(b)
			err = keep(b)
		}
	}
	return err
}
