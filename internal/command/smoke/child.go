package smoke

import (
	"context"
	"slices"
	"time"

	"cudakit/internal/engine/measure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/telemetry"
)

// Request is what a worker is told.
type Request struct {
	Options Options
	// Device is nil for the first child, which lists the devices and then checks the first chosen.
	// So one GPU costs one start of CUDA.
	Device *launch.Properties
	// Peers is set for the last child alone, which copies between them.
	Peers []launch.Properties
}

// message is what a child says after each check.
type message struct {
	Verdict   verdict
	Chosen    []launch.Properties
	Described []record.Device // replaces any earlier description of these devices
}

// session is the state that a child's checks share.
type session struct {
	Options
	ctx           context.Context
	selectBackend launch.Selector
	machine       *measure.Machine
	visible       []launch.Properties

	properties launch.Properties
	target     *measure.Target
	imageErr   error  // why no kernel could be loaded into the context
	lostAt     string // the check that lost the context, if any
	readings   *telemetry.Readings

	news message // is sent to the parent with the next verdict
}

// Serve is the whole work of a worker that Run started. What fails is reported, and not returned.
func Serve(ctx context.Context, selectBackend launch.Selector) error {
	return worker.Serve(ctx, func(ctx context.Context, r Request, parent *worker.Parent[message]) error {
		s := &session{Options: r.Options, ctx: ctx, selectBackend: selectBackend}
		if r.Peers != nil {
			return s.servePeers(r.Peers, parent)
		}
		return s.serve(r.Device, parent)
	})
}

func (s *session) serve(device *launch.Properties, parent *worker.Parent[message]) error {
	if device == nil {
		chosen := s.perform(machineSteps(), parent)
		if len(chosen) == 0 {
			return nil
		}
		device = &chosen[0]
	} else if err := s.start(); err != nil {
		return err
	}
	s.properties = *device
	s.perform(s.deviceSteps(), parent)
	return nil
}

func (s *session) start() error {
	backend, _, err := s.selectBackend(s.Backend)
	if err == nil {
		s.machine = measure.NewMachine(backend)
	}
	return err
}

// perform makes the checks and reports each. It returns the devices that the last one chose, if any.
func (s *session) perform(steps []step, parent *worker.Parent[message]) []launch.Properties {
	for _, step := range steps {
		parent.Begin(s.limitOf(step))
		s.news = message{}
		start := time.Now()
		v := s.attempt(step)
		v.Seconds = time.Since(start).Seconds()
		if launch.KillsContext(v.err) {
			s.lostAt = step.name
		}
		s.news.Verdict = v
		parent.Send(s.news)
	}
	return s.news.Chosen
}

func (s *session) attempt(step step) verdict {
	switch {
	case slices.Contains(s.Skip, step.name):
		return skip("left out by --skip")
	case step.needs&needsGPU != 0 && !s.properties.GPU:
		return skip("needs a GPU, and this is the CPU executor")
	case step.needs&needsContext != 0 && s.lostAt != "":
		return skip("no usable context after %s failed", s.lostAt)
	case step.needs&needsReadings != 0 && s.readings == nil:
		return skip("NVML gave no readings")
	}
	return step.run(s)
}

// kernel returns one of the kernels in csrc/kernels/smoke.cuh.
func (s *session) kernel(variant string) (*launch.Kernel, error) {
	return s.target.Device.Table().Get(launch.Key{Kernel: "smoke", Variant: variant})
}

// fullWave is as many threads as the device holds at once.
func (s *session) fullWave() launch.Geometry {
	const blockThreads = 256
	return launch.Covering(s.properties.SMs*s.properties.MaxThreadsPerSM, blockThreads)
}
