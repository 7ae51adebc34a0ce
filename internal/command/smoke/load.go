package smoke

import (
	"fmt"
	"maps"
	"time"

	"cudakit/internal/result/record"
)

// In a lap, half the time goes to streaming and half to arithmetic. Each checks its output and then
// times more launches.
const longestLap = 500 * time.Millisecond

// toleratedFall is the share of its bandwidth that a device may lose under load with no warning.
const toleratedFall = 0.1

// load keeps the memory and the arithmetic busy for --duration, and compares the last lap with the first.
func (s *session) load() verdict {
	c, err := s.streamingCase()
	if err != nil {
		return notStreamed(err)
	}
	withSensors, err := s.machine.Open(s.properties)
	if err != nil {
		return failedWith(err)
	}
	arithmetic, err := s.arithmeticCases()
	if err != nil {
		return failedWith(err)
	}
	var laps []record.Result        // the streaming of each lap
	var first, last []record.Result // the arithmetic of the first and of the latest lap
	var reasons []string
	length := min(longestLap, s.Duration/4)
	start := time.Now()
	for len(laps) < 2 || time.Since(start) < s.Duration {
		lap, err := s.stream(withSensors, c, 0, length/2)
		if err == nil {
			last, err = s.calculate(withSensors, arithmetic, 0, length/2/time.Duration(len(arithmetic)))
		}
		if err != nil {
			v := failedWith(err)
			v.Detail = fmt.Sprintf("after %.1f s: %s", time.Since(start).Seconds(), v.Detail)
			return v
		}
		laps = append(laps, lap)
		if first == nil {
			first = last
		}
		for _, r := range last {
			reasons = append(reasons, conditionsOf(r).ThrottleReasons...)
		}
	}
	return s.withArithmetic(s.judgeLaps(laps, reasons...), first, last)
}

// withArithmetic adds the last lap's arithmetic to the verdict on the streaming. The worse one stands.
func (s *session) withArithmetic(v verdict, first, last []record.Result) verdict {
	other := s.judgeArithmetic(last)
	maps.Copy(v.Metrics, other.Metrics)
	for i, r := range last {
		v.Metrics["drift_"+r.Variant+"_gflop_per_s"] = *r.GFLOPPerS - *first[i].GFLOPPerS
	}
	v.Detail += ", then " + other.Detail
	if v.Status != record.Fail && other.Status != record.Pass {
		v.Status, v.Kind, v.Remedy = other.Status, other.Kind, other.Remedy
	}
	return v
}

func conditionsOf(lap record.Result) record.Conditions {
	if lap.Conditions == nil {
		return record.Conditions{}
	}
	return *lap.Conditions
}

// judgeLaps judges the streaming. The reasons for throttling are those seen during the arithmetic.
func (s *session) judgeLaps(laps []record.Result, reasons ...string) verdict {
	first, last := laps[0], laps[len(laps)-1]
	before, after := conditionsOf(first), conditionsOf(last)
	text := fmt.Sprintf("%d checked laps", len(laps))
	drifts := map[string]float64{}
	for _, drift := range []struct {
		metric, format string
		from, to       *float64
	}{
		{"temperature_c", ", %.0f to %.0f °C", before.TemperatureC, after.TemperatureC},
		{"sm_clock_mhz", ", SM clock %.0f to %.0f MHz", before.SMClockMHz, after.SMClockMHz},
		{"memory_clock_mhz", ", memory clock %.0f to %.0f MHz", before.MemoryClockMHz, after.MemoryClockMHz},
		{"gb_per_s", ", %.4g to %.4g GB/s", first.GBPerS, last.GBPerS},
	} {
		if drift.from != nil && drift.to != nil {
			text += fmt.Sprintf(drift.format, *drift.from, *drift.to)
			drifts["drift_"+drift.metric] = *drift.to - *drift.from
		}
	}
	for _, lap := range laps {
		reasons = append(reasons, conditionsOf(lap).ThrottleReasons...)
	}

	v := s.judgeSpeed(last, text)
	metrics := v.Metrics
	maps.Copy(metrics, drifts)
	slowed := judgeThrottling(reasons)
	fall := 1 - *last.GBPerS / *first.GBPerS
	switch {
	case slowed.Status == record.Fail:
		slowed.Detail = v.Detail + ", " + slowed.Detail
		v = slowed
	case v.Status == record.Pass && s.properties.GPU && fall > toleratedFall:
		v = warn("%s, a fall of %.0f%%", v.Detail, 100*fall).remedy("check the GPU's cooling and its power limit")
	}
	v.Metrics = metrics
	return v
}
