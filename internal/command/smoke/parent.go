package smoke

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// Task is the name of smoke's worker.
const Task = "smoke"

// Run checks the devices, each in a worker that command starts, and adds them and their checks to the
// record whatever happens. The error is that of the worst failed check.
func Run(ctx context.Context, options Options, command []string, r *record.Record) error {
	first := &follower{command: command, Request: Request{Options: options}}
	first.follow(ctx)
	first.running.Wait()

	followers := append([]*follower{first}, first.others...)
	if last := checkPeers(ctx, followers); last != nil {
		followers = append(followers, last)
	}

	var worst error
	r.Devices = first.described
	for _, s := range followers {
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

// follower collects the verdicts of one worker.
type follower struct {
	Request
	command []string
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
	if f.remaining = machineSteps(); f.Device != nil {
		f.remaining = f.Options.deviceSteps()
	} else if f.Peers != nil {
		f.remaining = peerSteps(f.Peers)
	}
	task := worker.Task{
		Command: f.command, Request: f.Request, First: f.Options.limitOf(f.remaining[0]),
		Warn: func(warning string) { f.warnings.Add(record.CodeStuckWorker.Notef("%s", warning)) },
	}
	start := time.Now()
	_, err := worker.Run(ctx, task, func(m message) {
		f.add(m.Verdict)
		f.described, start = merged(f.described, m.Described), time.Now()
		if len(m.Chosen) > 0 {
			f.startOthers(ctx, m.Chosen)
		}
	})
	if len(f.remaining) == 0 {
		return
	}
	stoppedAt, v := f.remaining[0].name, failedWith(reworded(err))
	v.Seconds = time.Since(start).Seconds()
	for f.add(v); len(f.remaining) > 0; {
		f.add(skip("not run, as %s never finished", stoppedAt))
	}
}

// add gives the next check its verdict.
func (f *follower) add(v verdict) {
	if v.Name = f.remaining[0].name; f.Device != nil {
		v.Device = &f.Device.Index
	}
	f.verdicts, f.remaining = append(f.verdicts, v), f.remaining[1:]
}

// startOthers leaves the first of the chosen devices to this follower's worker.
func (f *follower) startOthers(ctx context.Context, chosen []launch.Properties) {
	f.Device, f.remaining = &chosen[0], f.Options.deviceSteps()
	for _, device := range chosen[1:] {
		other := &follower{command: f.command, Request: Request{Options: f.Options, Device: &device}}
		f.others = append(f.others, other)
		f.running.Go(func() { other.follow(ctx) })
	}
}

// reworded blames a worker's death on the machine, as these checks pass on any healthy one.
func reworded(err error) error {
	if crash, is := errors.AsType[*worker.Crash](err); is && !crash.InGo {
		return failure.Machine.Errorf("its process died (%s); look in `dmesg` for Xid lines and the OOM killer", crash.How)
	}
	if failure.KindOf(err) == failure.Interrupted {
		return failure.Interrupted.Errorf("interrupted")
	}
	return cmp.Or(err, failure.Internal.Errorf("its process left out checks"))
}
