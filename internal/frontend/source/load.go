package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/hostcall"
)

// library is a loaded shared library, as a launch.Module. It stays until the process ends.
type library struct {
	*hostcall.Library
	device int
	// setUpFor is the workspace in which its --setup function last ran, or nil.
	setUpFor *workload.Workspace
}

func (l *library) Kernel(symbol string) (launch.Handle, error) {
	handle, err := l.Library.Kernel(symbol, l.device)
	return launch.Handle(handle), err
}

func (l *library) Variable(symbol string) (launch.Address, error) {
	address, err := l.Library.Variable(symbol, l.device)
	return launch.Address(address), err
}

func (*library) Unload() error { return nil }

// ordinal is the device as a library or Python knows it, or -1 for none.
func (p *Planner) ordinal() int {
	if p.OnHost {
		return -1
	}
	return p.Device.Index
}

func (p *Planner) library(path string) (*library, error) {
	if p.libraries[path] == nil {
		opened, err := hostcall.Open(path)
		if err != nil {
			return nil, err
		}
		if p.libraries == nil {
			p.libraries = map[string]*library{}
		}
		p.libraries[path] = &library{Library: opened, device: p.ordinal()}
	}
	return p.libraries[path], nil
}

// load implements workload.UserCode.Load.
func (b *binding) load(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	var module launch.Module
	var err error
	if b.unit.Library == nil {
		module, err = w.Module(b.unit.CubinPath)
	} else {
		module, err = b.loadLibrary(ctx, w)
	}
	if err != nil {
		return err
	}
	step := b.step()
	if b.function != nil {
		step.Function = b.call(module.(*library), module.(*library).device)
	} else if step.Kernel.Handle, err = module.Kernel(b.kernel.Symbol); err != nil {
		return err
	}
	c.Steps = b.steps(step)
	if c.Setup, err = b.variableCopies(module); err != nil {
		return err
	}
	c.User.Unset, err = b.unsetVariables(w.Device, module)
	return err
}

// loadLibrary also calls the --setup function: once, or once for each group if it takes arguments.
func (b *binding) loadLibrary(ctx context.Context, w *workload.Workspace) (l *library, err error) {
	// Loading runs the constructors of the file's global variables.
	if err = w.Do(nil, workload.Activity{Kind: workload.SettingUp, Shown: true}, func() (err error) {
		l, err = b.library(b.unit.Library.Path)
		return err
	}); err != nil {
		return nil, err
	}
	if b.setup == nil || l.setUpFor == w || l.setUpFor != nil && len(b.setup.slots) == 0 {
		return l, nil
	}
	step := b.setup.step()
	step.Function = b.setup.call(l, l.device)
	setup := &workload.Case{Buffers: b.setup.buffers(), Steps: b.setup.steps(step)}
	for i, a := range b.setup.arrays {
		if peer := b.setup.peerOf(a); peer != nil && peer.Name == a.Name {
			setup.Buffers[i] = peer.Buffer
		} else {
			setup.Buffers[i].Memory = launch.Pinned // which serves as a host pointer and as a device pointer
		}
	}
	if err = w.Add(setup.Buffers); err == nil {
		err = w.Reset(ctx, setup.Buffers)
	}
	if err == nil {
		err = w.Launch(setup, workload.Activity{Kind: workload.SettingUp, Shown: true})
	}
	if err != nil {
		return nil, fmt.Errorf("--setup: %w", err)
	}
	l.setUpFor = w
	return l, nil
}

// call returns the host function, for a device or, with -1, for the CPU alone.
func (b *binding) call(l *library, device int) launch.Function {
	return func(args [][]byte) (float64, error) {
		microseconds, err := l.TimedCall(b.function.Symbol, device, args)
		failed, isFailed := errors.AsType[*hostcall.Error](err)
		if !isFailed {
			return microseconds, err
		}
		return 0, callError{b.compiled + " " + failed.Message, &launch.Error{Code: failed.Code}}
	}
}

// callError is a host function's failure. It wraps the CUDA error, which may have killed the context.
type callError struct {
	text string
	cuda *launch.Error
}

func (e callError) Error() string {
	if launch.KillsContext(e.cuda) {
		return e.text + "; " + e.cuda.Remedy()
	}
	return e.text
}

func (e callError) Unwrap() error { return e.cuda }

// FailureKind blames the function, unless the card is full or broken.
func (e callError) FailureKind() failure.Kind {
	if e.cuda.Code == launch.CodeOutOfMemory || launch.KillsContext(e.cuda) {
		return e.cuda.FailureKind()
	}
	return failure.Wrong
}

// variableCopies returns the steps that give the variables their values, or nil.
func (b *binding) variableCopies(module launch.Module) (func(workload.Addresses) []launch.Step, error) {
	var copies []launch.Step
	var names []string
	for _, a := range b.arrays {
		if a.slot.variable == nil {
			continue
		}
		address, err := module.Variable(a.slot.variable.Symbol)
		if err != nil {
			return nil, err
		}
		copies, names = append(copies, launch.Copy(address.Offset(a.slot.offset), 0, a.Bytes())), append(names, a.Name)
	}
	if copies == nil {
		return nil, nil
	}
	return func(at workload.Addresses) []launch.Step {
		steps := slices.Clone(copies)
		for i, name := range names {
			steps[i].Src = at[name]
		}
		return steps
	}, nil
}
