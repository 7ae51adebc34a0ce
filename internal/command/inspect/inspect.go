// Package inspect describes what the compiler made of a file or a built-in. It launches nothing, but
// asks the driver for the occupancy, and so runs in a worker.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cudakit/internal/frontend"
	"cudakit/internal/launch"
	"cudakit/internal/run/worker"
)

// Task is the name of inspect's worker.
const Task = "inspect"

// Request names files in Build, or else a built-in's entries in Filter.
type Request struct {
	Backend, Device string
	Build           frontend.Build
	Filter          launch.Key
	// HasRows and HasCols tell a 0 in the Filter from none.
	HasRows, HasCols bool
	Block            launch.Dim
	Shared           int64
	PTX, SASS        bool
}

type message struct {
	Notice     string
	Inspection *Inspection
}

// inspector is the worker's state.
type inspector struct {
	*Inspection
	Request       Request
	parent        *worker.Parent[message]
	selectBackend launch.Selector
	driver        launch.Version // once a GPU is open
}

// Run gives notice the compiler's warnings.
func Run(ctx context.Context, r Request, notice func(string)) (in *Inspection, err error) {
	_, err = worker.Run(ctx, worker.Task{Command: worker.Command(Task), Request: r}, func(m message) {
		notice(m.Notice)
		in = m.Inspection
	})
	return in, err
}

// Serve is the whole work of a worker that Run started.
func Serve(ctx context.Context, selectBackend launch.Selector) error {
	return worker.Serve(ctx, func(ctx context.Context, r Request, parent *worker.Parent[message]) error {
		in := &inspector{Inspection: &Inspection{Block: r.Block}, Request: r, parent: parent, selectBackend: selectBackend}
		gather := in.inspectFiles
		if r.Filter.Kernel != "" {
			gather = in.inspectBuiltin
		}
		err := gather(ctx)
		parent.Send(message{Inspection: in.Inspection})
		return err
	})
}

// askDriver puts a time limit on the calls that follow, until done is called.
func (in *inspector) askDriver() (done func()) {
	in.parent.Begin(worker.DriverStep(time.Minute))
	return func() { in.parent.Begin(worker.Step{}) }
}

var errNoGPU = errors.New("it takes a GPU")

// openGPU returns the device that --device names, or why there is none.
func (in *inspector) openGPU() (launch.Device, error) {
	defer in.askDriver()()
	backend, notice, err := in.selectBackend(in.Request.Backend)
	if err != nil {
		return nil, err
	}
	devices, err := launch.ChooseFrom(backend, in.Request.Device, "0")
	switch {
	case err != nil:
		return nil, err
	case !devices[0].GPU && notice != "":
		return nil, fmt.Errorf("%w, and this machine or this build has none", errNoGPU)
	case !devices[0].GPU:
		return nil, fmt.Errorf("%w, and this is the CPU backend", errNoGPU)
	}
	in.driver = backend.Versions().Driver
	return backend.Open(devices[0])
}

// useGPU lets an inspection go on without a GPU, unless the user asked for one or mistyped a flag.
func (in *inspector) useGPU() (launch.Device, error) {
	device, err := in.openGPU()
	if err == nil {
		in.Device = new(device.Properties().Name)
		return device, nil
	}
	if !errors.Is(err, errNoGPU) && (in.Request.Backend != "auto" || in.Request.Device != "") {
		return nil, err
	}
	in.note("the occupancy is unknown: %v", err)
	return nil, nil
}
