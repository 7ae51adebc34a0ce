package measure

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"cudakit/internal/result/record"
)

const (
	// The counter moves about ten times a second, so one second is read to a few percent.
	energySpan = time.Second
	energyPoll = 2 * time.Millisecond
	// energyPatience ends the wait for a counter that does not move.
	energyPatience = 5 * time.Second
)

// energy keeps the device busy with the member's rounds while the counter is read beside them.
func (g *groupRun) energy(ctx context.Context, m *member) error {
	const noReading = "no energy reading: %v; leave out --energy"
	switch {
	case g.target.Sensors == nil:
		m.warn(record.CodeNoReading, noReading, "the CPU executor has no energy counter")
		return nil
	case m.fresh:
		m.warn(record.CodeNoReading, noReading, "the kernel does less work on buffers that it has used")
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var watts float64
	var unknown error
	var read atomic.Bool
	go func() {
		watts, unknown = meanPower(ctx, g.target.Sensors)
		read.Store(true)
	}()
	start, launches, busySeconds := time.Now(), 0, 0.0
	for ; !read.Load() || launches == 0; launches += m.layout.launches {
		timing, err := m.sampler.Sample()
		if err != nil {
			return err
		}
		busySeconds += timing.Microseconds / 1e6
	}
	switch seconds := time.Since(start).Seconds(); {
	case unknown != nil:
		m.warn(record.CodeNoReading, noReading, unknown)
	case m.isFunction() && busySeconds < seconds/2:
		m.warn(record.CodeNoReading, "no energy reading: the GPU spends most of its time waiting between the function's calls; use a larger size")
	default:
		m.result.EnergyJ = new(watts * seconds / float64(launches))
	}
	return ctx.Err()
}

// meanPower measures from one step of the counter to another, as between steps it is stale. It lets
// the first pass, since that one covers time before the load.
func meanPower(ctx context.Context, sensors Sensors) (watts float64, err error) {
	last, err := sensors.EnergyJ()
	var first float64
	var from time.Time
	for steps, start := 0, time.Now(); err == nil && ctx.Err() == nil; time.Sleep(energyPoll) {
		var joules float64
		joules, err = sensors.EnergyJ()
		if err != nil || joules == last {
			if time.Since(start) > energyPatience {
				return 0, errors.New("the GPU's energy counter does not move")
			}
			continue
		}
		last = joules
		steps++
		if steps == 2 {
			first, from = joules, time.Now()
		} else if elapsed := time.Since(from); steps > 2 && elapsed >= energySpan {
			return (joules - first) / elapsed.Seconds(), nil
		}
	}
	return 0, errors.Join(err, ctx.Err())
}
