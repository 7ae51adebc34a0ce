package measure

import (
	"slices"
	"strings"
	"time"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// In a round shorter than this, the events are over 3% of the time.
const shortRoundMicroseconds = 100

// conclude turns a member's rounds into its result.
func (g *groupRun) conclude(m *member, conditions func(from, to time.Time) record.Conditions) {
	r, s, properties := &m.result, &m.series, g.target.Device.Properties()
	m.finish(record.OK, "")
	setTime(r, s.rounds, m.Case)
	if m.isFunction() {
		setBreakdown(r, s.timings, g.timer(m))
	}
	crossesBus := slices.ContainsFunc(m.Buffers, func(b workload.Buffer) bool { return b.Memory != launch.DeviceMemory })
	if r.GBPerS != nil && properties.PeakGBPerS > 0 && !crossesBus && !m.OnChip {
		r.PercentOfPeak = new(100 * *r.GBPerS / properties.PeakGBPerS)
	}
	r.Sampling = &record.Sampling{
		Timer: g.timer(m).String(), LaunchesPerRound: m.layout.launches * max(m.period, 1), Period: m.period, BufferSets: m.layout.sets,
		Evicts: m.layout.evicts, WarmupRounds: len(s.warmups), StoppedBy: s.stoppedBy,
	}
	if m.layout.short {
		m.warn(record.CodeNoRoom, "no room to rotate buffers fully, in free memory and within 64 times L2, so rounds have only %d launches, "+
			"with L2 overwritten between them; use smaller buffers or free device memory for a finer time", m.layout.launches)
	}
	if !properties.GPU {
		r.Sampling.Timer = launch.Host.String()
		return // the views already say that these times mean little
	}
	r.Conditions = whileTimed(conditions, s.spans[0][0], s.spans[len(s.spans)-1][1])
	for _, span := range s.spans {
		if len(slowdowns(conditions(span[0], span[1]))) > 0 {
			r.Sampling.ThrottledRounds++
		}
	}
	r.Sampling.SharedRounds = g.target.sharing.count(s.spans)
	g.warnOfSampling(m)
	g.warnOfCache(m)
	unit := m.Unit
	if m.User != nil && r.Launches != nil {
		unit = peaks.UnitOfCall(r.Launches, m.User.Units)
	}
	peaks.Judge(r, properties, unit)
}

// setTime gives a result the median of its rounds, and the rates that follow from it.
func setTime(r *record.Result, rounds []float64, c *workload.Case) {
	median, interval := record.Median(rounds)
	r.TimeUS, r.IntervalUS, r.RoundsUS = &median, interval, rounds
	if c.Bytes > 0 {
		r.GBPerS = record.Finite(float64(c.Bytes) / median / 1e3)
	}
	if c.Flops > 0 {
		r.GFLOPPerS = record.Finite(float64(c.Flops) / median / 1e3)
	}
}

// leastPowerSpan is two updates of the power sensor, which moves about ten times a second.
const leastPowerSpan = 200 * time.Millisecond

// whileTimed leaves out the power of a short burst, when the sensor may still show the idle card.
func whileTimed(conditions func(from, to time.Time) record.Conditions, from, to time.Time) *record.Conditions {
	seen := conditions(from, to)
	if to.Sub(from) < leastPowerSpan {
		seen.PowerW = nil
	}
	return &seen
}

// slowdowns leaves out the limits that are the same in every run: those that an administrator chose,
// and those that end a healthy card's boost.
func slowdowns(c record.Conditions) []string {
	return slices.DeleteFunc(slices.Clone(c.ThrottleReasons), func(reason string) bool {
		return slices.Contains([]string{
			record.ThrottleAppClocks, record.ThrottleDisplayClocks, record.ThrottleBoardLimit, record.ThrottleReliability,
		}, reason)
	})
}

func (g *groupRun) warnOfSampling(m *member) {
	r := &m.result
	if g.target.timer(m.Timer) != m.Timer {
		g.Warnings.Add(record.CodeLaunchesBlock.Notef("launches block here, as under a profiler or CUDA_LAUNCH_BLOCKING=1, so times include the host's overhead; " +
			"unset it, or give a profiler --profile"))
	} else if r.LaunchFloorUS != nil && *r.TimeUS < peaks.NearFloorMultiple**r.LaunchFloorUS {
		m.warn(record.CodeNearLaunchFloor, "near the launch floor, so the time is much that of launching any kernel; use a larger size to measure the work")
	}
	if shared := r.Sampling.SharedRounds; shared > 0 {
		m.warn(record.CodeSharedGPU, "another program used the GPU during %d of the %d rounds, so the time may be too long; measure again on an idle GPU", shared, len(r.RoundsUS))
	}
	if m.series.unheld > 0 {
		m.warn(record.CodeHostStalled, "the host stalled while queueing %d of the rounds, so their times may include its own; quieten the machine", m.series.unheld)
	}
	if (m.layout.drifts || m.fresh) && m.Timer == launch.HeldGraph && float64(m.layout.launches)**r.TimeUS < shortRoundMicroseconds {
		m.warn(record.CodeShortRounds, "restoring its buffers or variables limits the launches in a round to %d, which must absorb the 3 µs of two events; use a larger size or --cache cold",
			m.layout.launches)
	}
	if len(m.resets) > 0 && m.layout.launches > 1 {
		r.Notes.Add(record.CodeVariablesReset.Notef("it changes a variable that --arg sets, so the time includes a small kernel that sets it again"))
	}
	if r.Sampling.ThrottledRounds > 0 {
		m.warn(record.CodeThrottled, "the GPU was throttled (%s) in %d of %d rounds; let it cool, or lower --max-time to stay in a burst",
			strings.Join(slowdowns(*r.Conditions), ", "), r.Sampling.ThrottledRounds, len(r.RoundsUS))
	}
	switch {
	case r.IntervalUS == nil:
		m.warn(record.CodeImprecise, "fewer than %d rounds give no interval; raise --max-time, or set --rounds %d", record.MinRounds, record.MinRounds)
	case g.Options.Rounds == 0 && spread(r.RoundsUS) > g.Options.Precision:
		m.warn(record.CodeImprecise, "the median did not reach ±%.2g%%; raise --max-time or --rounds, or quieten the machine", 100*g.Options.Precision)
	}
}

func (g *groupRun) warnOfCache(m *member) {
	switch r, l2 := &m.result, g.target.Device.Properties().L2Bytes; {
	case r.PercentOfPeak == nil:
	case g.Options.Hot && m.touched() <= l2 && (!r.BytesAtMost || *r.PercentOfPeak <= 100):
		m.warn(record.CodeFitsInCache, "the data fits in L2, so this is the cache's bandwidth and may pass the memory's peak; use --cache cold for the memory's")
	case *r.PercentOfPeak > 100 && (r.Cache == "cold" || r.BytesAtMost):
		m.warn(record.CodePastPeak, "the bytes counted would pass the memory's peak, so the kernel moves fewer; give the true count with --bytes")
		if m.User != nil {
			r.GBPerS, r.PercentOfPeak = nil, nil
		}
	}
}
