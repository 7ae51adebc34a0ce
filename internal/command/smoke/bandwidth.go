package smoke

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
)

// The data of the bandwidth test, in multiples of L2. Below the least, the cache would be measured.
const (
	wantedL2Multiple = 20
	leastL2Multiple  = 4
)

var errTooFull = errors.New("too little memory is free for data that does not fit in L2")

// streamingCase plans scale over as much data as is wanted, or as a nearly full device has room for.
func (s *session) streamingCase() (*workload.Case, error) {
	free, err := s.target.Device.FreeBytes()
	if err != nil {
		return nil, err
	}
	bytes := min(wantedL2Multiple*s.properties.L2Bytes, free/4*3)
	if bytes < leastL2Multiple*s.properties.L2Bytes {
		return nil, fmt.Errorf("%w (%s)", errTooFull, quantity.FormatBytes(free))
	}
	count := bytes / 2 / int64(dtype.F32.Size()) // an input and an output
	return kernels.NewPlanner(s.target.Device).Plan(kernels.Scale(), kernels.Values{"n": fmt.Sprint(count)})
}

// stream checks the case and then times it, for so many rounds or else for the budget.
func (s *session) stream(target *measure.Target, c *workload.Case, rounds int, budget time.Duration) (record.Result, error) {
	// Hot makes the engine use one set of buffers. The data is at least 4 times the size of L2, so
	// most of it still comes from memory.
	engine := measure.Engine{Options: measure.Options{Verify: verify.Options{Depth: verify.Sample}, Hot: true, Rounds: rounds, MaxTime: budget}}
	results, err := engine.Run(s.ctx, measure.Group{Target: target, Cases: []*workload.Case{c}})
	if err == nil && results[0].GBPerS == nil {
		err = errNoTime
	}
	return results[0], err
}

func notStreamed(err error) verdict {
	if errors.Is(err, errTooFull) {
		return warn("not measured: %v", err).remedy(freeTheGPU)
	}
	return failedWith(err)
}

func (s *session) bandwidth() verdict {
	const rounds, budget = 10, 200 * time.Millisecond // with fixed rounds, the budget bounds the warm-up
	c, err := s.streamingCase()
	if err != nil {
		return notStreamed(err)
	}
	result, err := s.stream(s.target, c, rounds, budget)
	if err != nil {
		return failedWith(err)
	}
	return s.judgeSpeed(result, fmt.Sprintf("%.4g GB/s over %s", *result.GBPerS, quantity.FormatBytes(c.Bytes)))
}

// judgeSpeed compares a result with --min-bandwidth. The text describes the result.
func (s *session) judgeSpeed(result record.Result, text string) (v verdict) {
	metrics := map[string]float64{"gb_per_s": *result.GBPerS}
	defer func() { v.Metrics = metrics }()
	least := 100 * DefaultMinBandwidth
	if s.MinBandwidth != nil {
		least = 100 * *s.MinBandwidth
	}
	if result.PercentOfPeak == nil {
		if least == 0 || !s.properties.GPU {
			return pass("%s", text)
		}
		return warn("%s, but the driver gives no peak to hold it against", text).remedy("compare runners with `cudakit report`")
	}
	share := *result.PercentOfPeak
	metrics["percent_of_peak"] = share
	text = fmt.Sprintf("%s, %.1f%% of peak", text, share)
	switch {
	case share >= least:
		return pass("%s", text)
	case s.MinBandwidth == nil && strings.Contains(s.properties.Name, "MIG"):
		return warn("%s, which may be all that this MIG slice's SMs can draw", text).remedy("set --min-bandwidth from a healthy slice")
	}
	return fail(failure.Threshold, "%s, below the %.4g%% required", text, least).remedy(readClocks)
}
