package runner

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

// session is the parent's side of the protocol. It keeps one worker at a time, starts another when that
// has ended, and tells the new one what the earlier ones found.
type session struct {
	*Runner
	options job.Options
	// record gets the backend, the devices and the warnings.
	record   *record.Record
	machine  machine
	upcoming []Request
	// onMachine, if not nil, is called once machine is known.
	onMachine func()
	// soFar, if not nil, makes the record for a checkpoint. unsaved means that a case has ended since the last.
	soFar   func() *record.Record
	unsaved bool

	child   worker.Child[message]
	running bool
	last    worker.Step // of the latest order
	// stuck means that a worker could not be killed, and may still hold the device.
	stuck bool

	avoid  map[string]*failure.Report
	broken map[string]*frontend.BuildError
	said   map[string]bool

	// folder keeps slow references' outputs for the workers that follow.
	folder       string
	removeFolder func()
	requests     int
}

func (r *Runner) newSession(options job.Options, rec *record.Record) *session {
	return &session{
		Runner: r, options: options, record: rec,
		avoid: map[string]*failure.Report{}, broken: map[string]*frontend.BuildError{}, said: map[string]bool{},
	}
}

func (s *session) close() {
	s.child.Close()
	s.running = false
	if s.folder != "" {
		s.removeFolder()
		s.folder = ""
	}
}

// referenceFiles returns a request's order.SavedAs. The batches of a search that have one size share theirs.
func (s *session) referenceFiles(r Request) string {
	if r.Job.Source == nil || r.Job.Source.Reference == "" {
		return ""
	}
	if s.folder == "" {
		var err error
		s.folder, s.removeFolder, err = tool.ScratchFolder("cudakit-reference-")
		if err != nil {
			return "" // the reference is then called again
		}
	}
	if r.Batch != nil {
		return filepath.Join(s.folder, fmt.Sprint("size-", r.Batch.Size))
	}
	s.requests++
	return filepath.Join(s.folder, fmt.Sprint("job-", s.requests))
}

func (s *session) onGPU() bool { return len(s.machine.Targets) == 0 || s.machine.Targets[0].Device.GPU }

func (s *session) start() *start {
	return &start{Backend: s.options.Backend, Device: s.options.Device, Upcoming: s.upcoming, Broken: s.broken, CacheSession: nvcc.Session}
}

// send gives the worker an order, and receive each message. After an error the worker has ended, as it has
// if it was spent.
func (s *session) send(ctx context.Context, o order, timeout time.Duration, receive func(message)) (err error) {
	o.Avoid = s.avoid
	if !s.running {
		o.Start = s.start()
	}
	task := worker.Task{Command: worker.Command(Task), Request: o, First: worker.DriverStep(timeout), Output: s.Output, Warn: s.giveUp}
	task.Patience = 18 * time.Second // on a GPU that many processes share, giving up a context takes seconds
	if o.Request != nil {
		for _, export := range o.Request.Exports {
			task.Files = append(task.Files, export.File)
		}
	}
	isSpent := false
	s.last, err = s.child.Run(ctx, task, func(m message) {
		isSpent = isSpent || m.Spent || m.AddressTaken
		s.receive(m)
		receive(m)
		s.offerCheckpoint()
	})
	s.running = err == nil
	if s.running && isSpent {
		s.child.Close()
		s.running = false
	}
	return err
}

// describe gives the record the devices' readings.
func (s *session) describe(ctx context.Context, timeout time.Duration) error {
	return s.send(ctx, order{Readings: true}, timeout, func(message) {})
}

// receive takes what concerns no one request.
func (s *session) receive(m message) {
	if m.Machine != nil && s.machine.Backend == "" {
		s.machine = *m.Machine
		s.record.Backend, s.record.Devices = m.Machine.Backend, m.Machine.Devices
		if s.onMachine != nil {
			s.onMachine()
		}
	}
	if m.Read != nil && s.Read != nil {
		s.Read(m.Read...)
	}
	if m.Readings != nil {
		s.record.Devices = m.Readings
	}
	if m.Notice != "" && !s.said[m.Notice] {
		s.said[m.Notice] = true
		s.Notice(m.Notice)
	}
	s.record.Warnings.Add(m.Warnings...)
	maps.Copy(s.broken, m.Broken)
}

func (s *session) giveUp(warning string) {
	s.stuck = true
	s.record.Warnings.Add(record.CodeStuckWorker.Notef("%s", warning))
}

// cannotGoOn reports whether a request's error would meet the next request too.
func (s *session) cannotGoOn(err error) bool {
	kind := failure.KindOf(err)
	if s.running {
		return kind == failure.Interrupted
	}
	driverHung := kind == failure.Timeout && s.last.InDriver && s.last.Tag == nil
	return s.stuck || driverHung || s.machine.Backend == "" || kind == failure.Interrupted || kind == failure.Machine
}
