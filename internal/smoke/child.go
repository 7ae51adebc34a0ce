package smoke

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"cudakit/internal/launch"
	"cudakit/internal/measure"
	"cudakit/internal/record"
)

// reportsFD is the child's end of the pipe to its parent. Standard output will not do, because
// libraries print there.
const reportsFD = 3

// assignment is what a child is told.
type assignment struct {
	Options Options
	// Device is nil for the first child, which lists the devices and then checks the first chosen.
	// So one GPU costs one start of CUDA.
	Device *launch.Properties
}

// message is what a child says after each check.
type message struct {
	Verdict   verdict
	Chosen    []launch.Properties
	Described []record.Device // replaces what was said of these devices before
}

// session is the state that a child's checks share.
type session struct {
	Options
	ctx        context.Context
	getBackend func() (launch.Backend, error)
	machine    *measure.Machine
	visible    []launch.Properties

	properties launch.Properties
	target     *measure.Target
	imageErr   error  // why the context, though made, could load no kernel
	lostAt     string // the check since which there is no usable context
	readings   *record.NVML

	news message // for the parent, with the next verdict
}

// Serve is the whole work of a child that Run started. What fails is reported, and not returned.
func Serve(ctx context.Context, assigned string, getBackend func() (launch.Backend, error)) error {
	var a assignment
	if err := json.Unmarshal([]byte(assigned), &a); err != nil {
		return fmt.Errorf("this is no assignment from `cudakit smoke` (%w); run that instead", err)
	}
	s := &session{Options: a.Options, ctx: ctx, getBackend: getBackend}
	return s.serve(a.Device, os.NewFile(reportsFD, "the pipe to the parent"))
}

func (s *session) serve(device *launch.Properties, parent io.Writer) error {
	if device == nil {
		chosen, err := s.perform(machineSteps(), parent)
		if err != nil || len(chosen) == 0 {
			return err
		}
		device = &chosen[0]
	} else if err := s.start(); err != nil {
		return err
	}
	s.properties = *device
	_, err := s.perform(s.deviceSteps(), parent)
	return err
}

func (s *session) start() error {
	backend, err := s.getBackend()
	if err == nil {
		s.machine = measure.NewMachine(backend)
	}
	return err
}

// perform returns the devices that the last step chose, if any.
func (s *session) perform(steps []step, parent io.Writer) ([]launch.Properties, error) {
	for _, step := range steps {
		s.news = message{}
		start := time.Now()
		v := s.attempt(step)
		v.Seconds = time.Since(start).Seconds()
		if launch.KillsContext(v.err) {
			s.lostAt = step.name
		}
		s.news.Verdict = v
		if err := json.NewEncoder(parent).Encode(s.news); err != nil {
			return nil, err
		}
	}
	return s.news.Chosen, nil
}

func (s *session) attempt(step step) verdict {
	switch {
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
