package cuda

import (
	"errors"
	"io"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/hostcall"
)

// load puts a cubin or a library on the device.
func (f *Frontend) load(w *workload.Workspace, path string, isLibrary bool, activity workload.Activity) (*bind.Loaded, error) {
	if !isLibrary {
		loaded, err := w.Module(path)
		return &bind.Loaded{Module: loaded}, err
	}
	return f.loadLibrary(w, libraryCopy{path: path}, activity)
}

// libraryCopy is one of the copies of a library in this process. The first has the number 0.
type libraryCopy struct {
	path   string
	number int
}

func (f *Frontend) loadLibrary(w *workload.Workspace, c libraryCopy, activity workload.Activity) (*bind.Loaded, error) {
	if f.libraries[c] != nil {
		return f.libraries[c], nil
	}
	open := hostcall.Open
	if c.number > 0 {
		open = hostcall.OpenCopy
	}
	next := func(w *workload.Workspace) (*bind.Loaded, error) {
		return f.loadLibrary(w, libraryCopy{c.path, c.number + 1}, activity)
	}
	// Loading runs the constructors of the file's global variables.
	err := w.Do(nil, activity, func() error {
		opened, err := open(c.path)
		if err == nil {
			l := &library{opened, f.host.Ordinal()}
			f.libraries[c] = &bind.Loaded{Module: l, Function: l.function, Queue: l.queue, Held: l.held, Fork: l.fork, Next: next}
		}
		return err
	})
	return f.libraries[c], err
}

// library is a loaded shared library, as a launch.Module. It stays until the process ends.
type library struct {
	*hostcall.Library
	device int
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

func (l *library) function(e *bind.Entry, onCPU bool) launch.Function {
	device := l.device
	if onCPU {
		device = -1
	}
	return caller(l.TimedCall, e, device)
}

func (l *library) queue(e *bind.Entry) launch.Function { return caller(l.Queue, e, l.device) }

func caller(call func(symbol string, device int, args [][]byte) (float64, error), e *bind.Entry, device int) launch.Function {
	return func(args [][]byte) (float64, error) {
		microseconds, err := call(e.Symbol, device, args)
		if failed, isFailed := errors.AsType[*hostcall.Error](err); isFailed {
			return 0, callError{e.Name + " " + failed.Message, &launch.Error{Code: failed.Code}}
		}
		return microseconds, err
	}
}

func (l *library) fork(e *bind.Entry, args [][]byte, results []launch.Range) (io.ReadCloser, error) {
	var ranges []hostcall.Range
	for _, r := range results {
		ranges = append(ranges, hostcall.Range{Address: uint64(r.Address), Bytes: uint64(r.Bytes)})
	}
	return l.Fork(e.Symbol, args, ranges)
}

func (l *library) held(e *bind.Entry, hold workload.Hold) launch.Function {
	var copies []hostcall.Copy
	for _, step := range hold.Copies {
		copies = append(copies, hostcall.Copy{Dst: uint64(step.Dst), Src: uint64(step.Src), Bytes: uint64(step.Bytes)})
	}
	call := func(symbol string, device int, args [][]byte) (float64, error) {
		return 0, l.HeldCall(symbol, device, args, hold.Own, hold.For, copies)
	}
	return caller(call, e, l.device)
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

// Remedy lets failure.Split part it from the cause.
func (e callError) Remedy() string { return e.cuda.Remedy() }

func (e callError) Unwrap() error { return e.cuda }

// FailureKind blames the function, unless the card is full or broken.
func (e callError) FailureKind() failure.Kind {
	if e.cuda.Code == launch.CodeOutOfMemory || launch.KillsContext(e.cuda) {
		return e.cuda.FailureKind()
	}
	return failure.Wrong
}
