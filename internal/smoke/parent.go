package smoke

import (
	"context"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"cudakit/internal/failure"
	"cudakit/internal/launch"
	"cudakit/internal/record"
)

// Command returns a command that passes the assignment to Serve.
type Command func(assignment string) *exec.Cmd

// Run checks the devices, each in a child process, and adds them and their checks to the record
// whatever happens. The error is that of the worst failed check.
func Run(ctx context.Context, options Options, command Command, r *record.Record) error {
	first := &supervisor{command: command, assignment: assignment{Options: options}}
	first.supervise(ctx)
	first.running.Wait()

	var worst error
	r.Devices = first.described
	for _, s := range append([]*supervisor{first}, first.others...) {
		r.Devices, r.Warnings = merged(r.Devices, s.described), append(r.Warnings, s.warnings...)
		for _, v := range s.verdicts {
			if options.Strict && v.Status == record.Warn {
				v.Status, v.Kind = record.Fail, failure.Machine
			}
			r.Checks, worst = append(r.Checks, v.Check), failure.Worst(worst, v.asError(r.Backend))
		}
	}
	return worst
}

// merged returns the devices with newer descriptions in place of the old.
func merged(devices, newer []record.Device) []record.Device {
	for _, d := range newer {
		if i := slices.IndexFunc(devices, func(old record.Device) bool { return old.Index == d.Index }); i >= 0 {
			devices[i] = d
		} else {
			devices = append(devices, d)
		}
	}
	return devices
}

// supervisor follows one child.
type supervisor struct {
	assignment
	command Command
	child   *process
	// stoppedAt is the check during which the child hung, died or was interrupted.
	stoppedAt string

	verdicts  []verdict
	described []record.Device
	warnings  []string

	// The first supervisor starts the others.
	others  []*supervisor
	running sync.WaitGroup
}

func (s *supervisor) supervise(ctx context.Context) {
	runtime.LockOSThread() // for startProcess
	defer runtime.UnlockOSThread()
	defer s.stop()
	if s.Device == nil {
		chosen := s.follow(ctx, machineSteps(), nil)
		if len(chosen) == 0 {
			return
		}
		s.Device = &chosen[0]
		for _, device := range chosen[1:] {
			other := &supervisor{command: s.command, assignment: assignment{s.Options, &device}}
			s.others = append(s.others, other)
			s.running.Go(func() { other.supervise(ctx) })
		}
	}
	s.follow(ctx, s.Options.deviceSteps(), &s.Device.Index)
}

// follow gives each step a verdict, and returns the devices that the last one chose, if any.
func (s *supervisor) follow(ctx context.Context, steps []step, device *int) (chosen []launch.Properties) {
	for _, step := range steps {
		m := s.await(ctx, step)
		m.Verdict.Name, m.Verdict.Device = step.name, device
		s.verdicts, s.described, chosen = append(s.verdicts, m.Verdict), merged(s.described, m.Described), m.Chosen
	}
	return chosen
}

func (s *supervisor) await(ctx context.Context, step step) message {
	if s.stoppedAt != "" {
		return message{Verdict: skip("not run, as %s never finished", s.stoppedAt)}
	}
	start := time.Now()
	m, err := s.next(ctx, s.Options.Timeout+step.lasts)
	if err != nil {
		s.stoppedAt, m.Verdict = step.name, failedWith(err)
		m.Verdict.Seconds = time.Since(start).Seconds()
	}
	return m
}

func (s *supervisor) next(ctx context.Context, limit time.Duration) (m message, err error) {
	if s.child == nil {
		if s.child, err = startProcess(s.command, s.assignment); err != nil {
			return m, failure.Machine.Errorf("its process could not be started (%w); check the limits on processes and open files", err)
		}
	}
	return s.child.next(ctx, limit)
}

func (s *supervisor) stop() {
	if s.child == nil {
		return
	}
	if s.stoppedAt == "" {
		s.child.awaitExit()
	}
	if err := s.child.stop(); err != nil {
		s.warnings = append(s.warnings, err.Error())
	}
}
