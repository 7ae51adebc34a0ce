package measure

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// TimeInBatches times a function that lives in another process, as nearly as it can like one of ours. c only
// names the function and counts its operations.
func (o Options) TimeInBatches(device launch.Properties, c *workload.Case, take launch.BatchTimer) (record.Result, error) {
	const usualRounds = 15
	r := o.Describe(device.Index, c)
	timer := launch.HeldActivity
	search := func(wanted int) ([]launch.Timing, error) {
		calls, err := take(launch.Batch{Calls: wanted, Timer: timer, Limit: o.searchTime() / 2})
		if err == nil && timer == launch.HeldActivity && waits(calls, 0) {
			return nil, errWaits
		}
		return calls, err
	}
	calls, err := searchCalls(search)
	if errors.Is(err, errWaits) {
		timer = launch.Activity
		calls, err = searchCalls(search)
	}
	if err != nil {
		return r, err
	}
	period := periodOf(calls, func() bool { return false })
	noteSearch(&r, calls, period)
	callsPerRound, roundsWanted := 1, cmp.Or(o.Rounds, usualRounds)
	if period > 0 {
		callsPerRound, roundsWanted = period, cmp.Or(o.Rounds, record.MinRounds)
	}
	takeRounds := func(timer launch.Timer, limit time.Duration) (rounds []launch.Timing, err error) {
		calls, err := take(launch.Batch{Calls: roundsWanted * callsPerRound, Timer: timer, Cold: !o.Hot, Limit: limit})
		for round := range slices.Chunk(calls, callsPerRound) {
			rounds = append(rounds, meanCall(round))
		}
		return rounds, err
	}
	rounds, err := takeRounds(timer, 0)
	if err != nil {
		return r, err
	}
	hostLimit := o.MaxTime
	if period > 0 {
		hostLimit = 0 // part of a period would be no round
	}
	onHost, err := takeRounds(launch.Host, hostLimit)
	if err != nil {
		return r, err
	}
	r.Status = record.OK
	setTime(&r, timesOf(rounds), c)
	hostUS, _ := record.Median(timesOf(onHost))
	r.HostUS = &hostUS
	setBreakdown(&r, rounds, timer)
	r.Sampling = &record.Sampling{
		Timer: timer.String(), LaunchesPerRound: callsPerRound, Period: period, BufferSets: 1, Evicts: !o.Hot, StoppedBy: stoppedByRounds,
	}
	peaks.Judge(&r, device, peaks.UnitOfCall(r.Launches, nil))
	return r, nil
}
