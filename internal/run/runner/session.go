package runner

import (
	"cmp"
	"context"
	"sync"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend/source"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/hostcall"
)

// session is a worker's state.
type session struct {
	order
	options
	parent  *worker.Parent[message]
	watcher *watcher
	machine *measure.Machine
	devices []*deviceSession
	// backendNotice says that the CPU stands in for a GPU.
	backendNotice string
	// builds is nil unless the worker has several jobs.
	builds *builds
	search *searchState // nil until the first trial
}

// deviceSession is a device that the job will use. Its context is made only when first needed, so that
// a bad flag is refused without that wait.
type deviceSession struct {
	*kernels.Planner
	open    func() (*measure.Target, error)
	sources *source.Planner
	python  *source.Python
	tracer  *hostcall.Tracer
}

func newSession(ctx context.Context, o order, parent *worker.Parent[message], selectBackend launch.Selector) (*session, error) {
	backend, notice, err := selectBackend(cmp.Or(o.Job.Backend, "auto"))
	if err != nil {
		return nil, err
	}
	s := &session{order: o, parent: parent, machine: measure.NewMachine(backend), backendNotice: notice}
	chosen, err := launch.ChooseFrom(backend, o.Job.Device, "0")
	if err != nil {
		return nil, err
	}
	for _, p := range chosen {
		d := &deviceSession{Planner: &kernels.Planner{Properties: p, Table: backend.Table()}}
		d.open = sync.OnceValues(func() (*measure.Target, error) {
			target, err := s.machine.Open(p)
			if err == nil {
				target.Device = tracedDevice{target.Device, d}
			}
			return target, err
		})
		d.sources = &source.Planner{Device: p, OpenArray: d.OpenArray, OnHost: !d.Table.OnGPU()}
		d.Compile = s.shapeCompiler(ctx, d)
		s.devices = append(s.devices, d)
	}
	if s.watcher, err = newWatcher(s); err != nil {
		return nil, err
	}
	return s, s.take(o)
}

// take replaces the order, with one for the same devices.
func (s *session) take(o order) (err error) {
	s.order = o
	s.options, err = readOptions(o.Request, s.devices[0].Properties.GPU)
	if o.Trial != nil {
		s.Warm, s.Verify.NoFingerprints, s.Verify.Bytes = true, true, verify.BytesAtMost
	}
	return err
}

// open makes a device's context, under the driver's time limit.
func (s *session) open(d *deviceSession) (*measure.Target, error) {
	s.parent.Begin(worker.DriverStep(s.Timeout))
	defer s.parent.Begin(worker.Step{})
	return d.open()
}

func (s *session) close() {
	if s == nil {
		return
	}
	for _, d := range s.devices {
		if d.python != nil {
			d.python.Close()
		}
	}
}

// sendReadings takes them last, while the devices are still warm.
func (s *session) sendReadings(warnings record.Notes) {
	m := message{Warnings: warnings}
	for _, d := range s.devices {
		if s.machine.Helper = 0; d.python != nil && d.python.Torch && d.python.Alive() {
			s.machine.Helper = d.python.PID()
		}
		device, warnings := s.machine.Describe(d.Properties, true)
		m.Devices, m.Warnings = append(m.Devices, device), append(m.Warnings, warnings...)
	}
	s.parent.Send(m)
}
