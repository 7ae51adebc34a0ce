package smoke

import (
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

func rates(f32, tensor float64, throttledBy ...string) []record.Result {
	conditions := &record.Conditions{ThrottleReasons: throttledBy}
	return []record.Result{
		{Variant: "f32", GFLOPPerS: new(1e3 * f32), Conditions: conditions},
		{Variant: "tensor", GFLOPPerS: new(1e3 * tensor), Conditions: conditions},
	}
}

var (
	h100   = launch.Properties{GPU: true, Name: "NVIDIA H100", Major: 9, SMs: 132, SMClockMHz: 1980}
	t4     = launch.Properties{GPU: true, Name: "Tesla T4", Major: 7, Minor: 5, SMs: 40, SMClockMHz: 1590}
	b200   = launch.Properties{GPU: true, Name: "NVIDIA B200", Major: 10, SMs: 148, SMClockMHz: 1965}
	future = launch.Properties{GPU: true, Major: 15, SMs: 200, SMClockMHz: 3000}
)

func TestJudgeArithmetic(t *testing.T) {
	target := &measure.Target{Device: devicetest.Open(t)}
	for name, test := range map[string]struct {
		card    launch.Properties
		least   *float64
		results []record.Result
		status  record.CheckStatus
		detail  string
	}{
		"healthy":             {h100, new(0.9), rates(66, 760), record.Pass, "f32 66 TFLOP/s (98.6% of peak)"},
		"at a third":          {h100, nil, rates(22.3, 322), record.Fail, "f32 is below the 45% required, and tensor is below the 31.5%"},
		"slow tensor cores":   {h100, nil, rates(66, 220), record.Fail, "peak): tensor is below"},
		"no limit":            {h100, new(0.0), rates(1, 1), record.Pass, ""},
		"at its power cap":    {t4, nil, rates(6, 25, record.ThrottlePowerCap), record.Pass, ""},
		"capped, and a limit": {t4, new(0.5), rates(6, 25, record.ThrottlePowerCap), record.Fail, "tensor is below the 50%"},
		"capped to a third":   {t4, nil, rates(2.7, 21, record.ThrottlePowerCap), record.Fail, "f32 is below"},
		"an unknown reach":    {b200, nil, rates(73, 500), record.Pass, ""},
		"an unknown card":     {future, nil, rates(1, 1), record.Pass, "no known peak"},
		"unknown, and limits": {future, new(0.5), rates(1, 1), record.Warn, "knows no peak"},
	} {
		s := &session{Options: Options{MinCompute: test.least}, properties: test.card, target: target}
		v := s.judgeArithmetic(test.results)
		if v.Status != test.status || (v.Kind == failure.Threshold) != (v.Status == record.Fail) || !strings.Contains(v.Detail, test.detail) {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestALoadFailsWhenOnlyItsArithmeticSlows(t *testing.T) {
	s := &session{properties: h100, target: &measure.Target{Device: devicetest.Open(t)}}
	v := s.withArithmetic(s.judgeLaps([]record.Result{lap(900, 40), lap(900, 60)}), rates(66, 660), rates(22, 220))
	if v.Status != record.Fail || v.Kind != failure.Threshold || v.Metrics["drift_f32_gflop_per_s"] != -44000 {
		t.Errorf("got %+v", v)
	}
}

// thirdSpeed is a device that takes three times as long over whatever is timed.
type thirdSpeed struct{ launch.Device }

func (d thirdSpeed) NewSampler(setup, timed []launch.Step, timer launch.Timer) (launch.Sampler, error) {
	return d.Device.NewSampler(setup, slices.Repeat(timed, 3), timer)
}

func TestARealCardAtAThirdOfItsSpeedFails(t *testing.T) {
	devicetest.NeedGPU(t, "arithmetic peaks")
	device := devicetest.Open(t)
	s := &session{ctx: t.Context(), properties: device.Properties(), target: &measure.Target{Device: thirdSpeed{device}}}
	v := s.compute()
	t.Log(v.Detail)
	if strings.Contains(v.Detail, "no known peak") {
		t.Skip("this card's peak is not known")
	}
	if v.Status != record.Fail || v.Kind != failure.Threshold {
		t.Errorf("got %+v", v)
	}
}
