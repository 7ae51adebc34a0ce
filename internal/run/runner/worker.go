package runner

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/activity"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// server is a worker's state.
type server struct {
	// order is the one at work, and options are its request's.
	order
	options

	parent  *worker.Parent[message]
	watcher *watcher
	machine *measure.Machine
	devices []*device
	pool    *frontend.Pool
	engine  *measure.Engine
	// addresses holds those at which the latest plan's buffers must lie. It may be nil.
	addresses *workload.Workspace
	// screenings are by Batch.Size.
	screenings map[int]*screening
}

// device is one that the job will use. Its context is made only when first needed, so that a bad flag
// is refused without that wait.
type device struct {
	*frontend.Host
	frontends
	target     func() (*measure.Target, error)
	hasContext atomic.Bool
}

// Serve is the whole work of a worker.
func Serve(ctx context.Context, selectBackend launch.Selector) error {
	var s *server
	defer func() { s.close() }()
	return worker.Serve(ctx, func(ctx context.Context, o order, parent *worker.Parent[message]) (err error) {
		if s == nil {
			if s, err = newServer(ctx, o.Start, parent, selectBackend); err != nil {
				return err
			}
		}
		return s.serve(ctx, o)
	})
}

func newServer(ctx context.Context, start *start, parent *worker.Parent[message], selectBackend launch.Selector) (*server, error) {
	nvcc.Session = start.CacheSession
	backend, notice, err := selectBackend(cmp.Or(start.Backend, "auto"))
	if err != nil {
		return nil, err
	}
	s := &server{parent: parent, machine: measure.NewMachine(backend), screenings: map[int]*screening{}}
	chosen, err := launch.ChooseFrom(backend, start.Device, "0")
	if err != nil {
		return nil, err
	}
	if s.watcher, err = newWatcher(s); err != nil {
		return nil, err
	}
	s.engine = &measure.Engine{Watcher: s.watcher, OnFailure: s.sendFailure, OnPass: s.sendPass}

	// A build runs two compilers at once, and a core stays free for the timing.
	s.pool = frontend.NewPool(ctx, (runtime.GOMAXPROCS(0)-1)/2, start.Broken)
	s.pool.OnBroken = func(key string, err *frontend.BuildError) {
		parent.Send(message{Broken: map[string]*frontend.BuildError{key: err}})
	}

	m := &machine{Backend: backend.Name(), Notice: notice}
	for _, p := range chosen {
		d := s.newDevice(p)
		s.devices = append(s.devices, d)
		m.Devices = append(m.Devices, s.machine.Identify(p))
		m.Targets = append(m.Targets, d.Target)
	}
	parent.Send(message{Machine: m})
	s.buildAhead(start.Upcoming)
	return s, nil
}

func (s *server) newDevice(p launch.Properties) *device {
	backend, d := s.machine.Backend, &device{}
	d.Host = &frontend.Host{
		Target: frontend.Target{Device: p, Driver: backend.Versions().Driver},
		Pool:   s.pool, Table: backend.Table(), Arrays: &npy.Files{}, Timer: &activity.Timer{OnHost: !backend.Table().OnGPU()},
		Log: s.watcher.stderr, Memory: &launch.Allocations{},

		Notice:       func(text string) { s.parent.Send(message{Notice: text}) },
		Warn:         func(note record.Note) { s.parent.Send(message{Warnings: []record.Note{note}}) },
		Read:         func(paths ...string) { s.parent.Send(message{Read: paths}) },
		Open:         func() (launch.Device, error) { return s.open(d) },
		StartContext: func() { go d.target() }, //nolint:errcheck // its error shows when the device is needed
		Importing:    func(what string) func() { return s.begin(s.watcher.referenceStep(what)) },
		TimeLimit:    s.parent.TimeLimit,
	}
	d.frontends = newFrontends(d.Host)
	d.target = sync.OnceValues(func() (*measure.Target, error) {
		target, err := s.machine.Open(p)
		if err == nil {
			d.Memory.Device = target.Device
			target.Device = d.Timer.Wrap(d.Memory)
			d.hasContext.Store(true)
		}
		return target, err
	})
	return d
}

// buildAhead compiles later jobs while the GPU works on those before.
func (s *server) buildAhead(requests []Request) {
	for _, r := range requests {
		wanted := r.forFrontend(options{})
		s.pool.Go(func(ctx context.Context) {
			var err error // the job meets it again in its turn
			defer failure.Recover(&err)
			if ctx.Err() == nil {
				_, _ = s.devices[0].of(wanted).Build(ctx, wanted)
			}
		})
	}
}

// begin puts a step's time limit on what follows, until done is called.
func (s *server) begin(step worker.Step) (done func()) {
	s.parent.Begin(step)
	return func() { s.parent.Begin(worker.Step{}) }
}

// open makes a device's context, under the driver's time limit.
func (s *server) open(d *device) (launch.Device, error) {
	done := s.begin(worker.DriverStep(s.Timeout))
	defer done()
	target, err := d.target()
	if err != nil {
		return nil, err
	}
	return target.Device, nil
}

func (s *server) close() {
	if s == nil {
		return
	}
	s.pool.Close()
	for _, d := range s.devices {
		d.close()
	}
}

func (s *server) sendFailure(c *workload.Case, r record.Result, err error) {
	s.addCommands(c, &r)
	s.parent.Send(message{Results: []entry{failedEntry(c.ID, r, err)}})
}

// sendPass spares the next worker what this one has done, should a later case end it.
func (s *server) sendPass(c *workload.Case, r record.Result) {
	s.addCommands(c, &r)
	if r.Status == record.OK {
		s.parent.Send(message{Results: []entry{{ID: c.ID, Result: r}}})
	}
	if r.Assumes != nil {
		s.parent.Send(message{Assumes: map[string][]record.Assumption{c.ID: r.Assumes}})
	}
}

func (s *server) sendReadings() {
	var m message
	for _, d := range s.devices {
		s.machine.Helpers = nil
		if d.Helpers != nil {
			s.machine.Helpers = d.Helpers()
		}
		device, warnings := s.machine.Describe(d.Device, d.hasContext.Load())
		m.Readings = append(m.Readings, device)
		m.Warnings = append(m.Warnings, warnings...)
	}
	s.parent.Send(m)
}
