package smoke

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/ceilings"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

const readClocks = "stop other programs on the GPU, and read `nvidia-smi -q -d CLOCK,PERFORMANCE`"

func (s *session) ceilings() ceilings.Planner {
	return ceilings.Planner{Properties: s.properties, Table: s.target.Device.Table()}
}

// arithmeticCases plans f32 multiply-adds, and matrix products on the tensor cores.
func (s *session) arithmeticCases() (cases []*workload.Case, err error) {
	for _, plan := range []func() (*workload.Case, error){s.ceilings().F32, s.ceilings().Tensor} {
		c, err := plan()
		if err != nil {
			return nil, err
		}
		c.Repeats = 1 // one launch is long enough to time
		cases = append(cases, c)
	}
	return cases, nil
}

// calculate checks the cases and then times them, for so many rounds or else for the budget of each.
// It leaves out those that the device cannot run.
func (s *session) calculate(target *measure.Target, cases []*workload.Case, rounds int, budget time.Duration) ([]record.Result, error) {
	engine := measure.Engine{Options: measure.Options{Verify: verify.Options{Depth: verify.Full}, Rounds: rounds, MaxTime: budget}}
	results, err := engine.Run(s.ctx, measure.Group{Target: target, Cases: cases})
	results = slices.DeleteFunc(results, func(r record.Result) bool { return r.Status == record.Skipped })
	if r, found := failedCase(err, results); found {
		return nil, fmt.Errorf("%s: %w", r.Variant, err)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(results, func(r record.Result) bool { return r.GFLOPPerS == nil }) {
		return nil, errNoTime
	}
	return results, nil
}

func (s *session) compute() verdict {
	const rounds, budget = 5, 20 * time.Millisecond // the check before this one has raised the clocks
	cases, err := s.arithmeticCases()
	if err != nil {
		return failedWith(err)
	}
	results, err := s.calculate(s.target, cases, rounds, budget)
	if err != nil {
		return failedWith(err)
	}
	return s.judgeArithmetic(results)
}

// judgeArithmetic compares each result with --min-compute.
func (s *session) judgeArithmetic(results []record.Result) (v verdict) {
	metrics := map[string]float64{}
	defer func() { v.Metrics = metrics }()
	least := 100 * DefaultMinCompute
	if s.MinCompute != nil {
		least = 100 * *s.MinCompute
	}
	var parts, slow []string
	var judged int
	for _, r := range results {
		unit, rate := peaks.Unit(r.Variant), *r.GFLOPPerS
		metrics[r.Variant+"_gflop_per_s"] = rate
		text := fmt.Sprintf("%s %.4g TFLOP/s", unit, rate/1e3)
		peak := peaks.GFLOPPerS(s.properties, unit)
		reach := 1.0 // the share of that peak which this kernel's instructions can attain
		if unit == peaks.Tensor {
			reach = s.ceilings().TensorReach()
		}
		if peak > 0 {
			metrics[r.Variant+"_percent_of_peak"] = 100 * rate / peak
			text += fmt.Sprintf(" (%.1f%% of peak)", 100*rate/peak)
		}
		// A healthy card with a low power limit, such as a T4, halves its clock under long tensor work.
		excused := unit == peaks.Tensor && s.MinCompute == nil && slices.Contains(conditionsOf(r).ThrottleReasons, record.ThrottlePowerCap)
		if peak > 0 && reach > 0 && !excused {
			judged++
			if 100*rate/peak < least*reach {
				slow = append(slow, fmt.Sprintf("%s is below the %.4g%% required", unit, least*reach))
			}
		}
		parts = append(parts, text)
	}
	switch text := strings.Join(parts, ", "); {
	case len(slow) > 0:
		return fail(failure.Threshold, "%s: %s", text, strings.Join(slow, ", and ")).remedy(readClocks)
	case judged > 0 || least == 0 || !s.properties.GPU:
		return pass("%s", text)
	case s.MinCompute == nil: // a card that is newer than cudakit is not at fault
		return pass("%s, with no known peak to hold it against", text)
	default:
		return warn("%s, but cudakit knows no peak to hold it against", text).remedy("compare runners with `cudakit report`")
	}
}
