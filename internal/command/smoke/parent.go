package smoke

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
	"cudakit/internal/run/worker"
)

// Task is the name of smoke's worker.
const Task = "smoke"

// Run checks the devices, each in a worker that command starts, and adds them and their checks to the
// record whatever happens. The error is that of the worst failed check.
func Run(ctx context.Context, options Options, command []string, r *record.Record, checkpoint runner.Checkpoint) error {
	first := &follower{command: command, journal: &journal{record: *r, checkpoint: checkpoint}, Request: Request{Options: options}}
	first.follow(ctx)
	first.running.Wait()

	followers := append([]*follower{first}, first.others...)
	if last := checkPeers(ctx, followers); last != nil {
		followers = append(followers, last)
	}

	var worst error
	r.Devices = first.described
	for _, s := range followers {
		r.Devices = merged(r.Devices, s.described)
		r.Warnings = append(r.Warnings, s.warnings...)
		for _, v := range s.verdicts {
			if options.Strict && v.Status == record.Warn {
				v.Status, v.Kind = record.Fail, failure.Machine
			}
			r.Checks = append(r.Checks, v.Check)
			worst = failure.Worst(worst, v.asError(r.Backend))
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

// follower collects the verdicts of one worker.
type follower struct {
	Request
	command []string
	journal *journal
	// remaining are the checks that have no verdict yet.
	remaining []step

	verdicts  []verdict
	described []record.Device
	warnings  record.Notes

	// The first follower starts the others.
	others  []*follower
	running sync.WaitGroup
}

func (f *follower) follow(ctx context.Context) {
	switch {
	case f.Device != nil:
		f.remaining = f.Options.deviceSteps()
	case f.Peers != nil:
		f.remaining = peerSteps(f.Peers)
	default:
		f.remaining = machineSteps()
	}
	task := worker.Task{
		Command: f.command, Request: f.Request, First: f.Options.limitOf(f.remaining[0]),
		Warn: func(warning string) { f.warnings.Add(record.CodeStuckWorker.Notef("%s", warning)) },
	}
	start := time.Now()
	_, err := worker.Run(ctx, task, func(m message) {
		f.add(m.Verdict)
		f.described = merged(f.described, m.Described)
		start = time.Now()
		if len(m.Chosen) > 0 {
			f.startOthers(ctx, m.Chosen)
		}
	})
	if len(f.remaining) == 0 {
		return
	}
	stoppedAt := f.remaining[0].name
	v := workerEnded(err)
	v.Seconds = time.Since(start).Seconds()
	f.add(v)
	for len(f.remaining) > 0 {
		f.add(skip("not run, as %s never finished", stoppedAt))
	}
}

// add gives the next check its verdict.
func (f *follower) add(v verdict) {
	v.Name = f.remaining[0].name
	if f.Device != nil {
		v.Device = &f.Device.Index
	}
	f.verdicts = append(f.verdicts, v)
	f.journal.add(v.Check, f.described)
	f.remaining = f.remaining[1:]
}

// startOthers starts a worker for each chosen device but the first, which this follower's worker checks.
func (f *follower) startOthers(ctx context.Context, chosen []launch.Properties) {
	f.Device = &chosen[0]
	f.remaining = f.Options.deviceSteps()
	for _, device := range chosen[1:] {
		other := &follower{command: f.command, journal: f.journal, Request: Request{Options: f.Options, Device: &device}}
		f.others = append(f.others, other)
		f.running.Go(func() { other.follow(ctx) })
	}
}

// workerEnded is the verdict of the check in which a worker stopped. A crash is blamed on the machine,
// as these checks pass on any healthy one.
func workerEnded(err error) verdict {
	crash, crashed := errors.AsType[*worker.Crash](err)
	switch {
	case err == nil:
		return fail(failure.Internal, "its process left out checks")
	case crashed && !crash.InGo:
		return fail(failure.Machine, "its process died (%s)", crash.How).remedy("look in `dmesg` for Xid lines and the OOM killer")
	case failure.KindOf(err) == failure.Interrupted:
		return fail(failure.Interrupted, "interrupted")
	case failure.KindOf(err) == failure.Timeout:
		return failedWith(err).remedy("look for Xid lines in `dmesg`, and reset the GPU or reboot; raise --timeout if the machine is only slow")
	}
	return failedWith(err)
}
