package smoke

import (
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

func lap(gbPerS, celsius float64, throttledBy ...string) record.Result {
	return record.Result{
		GBPerS: &gbPerS, PercentOfPeak: new(gbPerS / 10),
		Conditions: &record.Conditions{TemperatureC: &celsius, ThrottleReasons: throttledBy},
	}
}

func TestJudgeLaps(t *testing.T) {
	s := &session{properties: launch.Properties{GPU: true}}
	for _, test := range []struct {
		laps   []record.Result
		status record.CheckStatus
		kind   failure.Kind
		detail string
	}{
		{[]record.Result{lap(900, 40), lap(880, 65, record.ThrottlePowerCap)}, record.Pass, failure.None, "40 to 65 °C, 900 to 880 GB/s"},
		{[]record.Result{lap(900, 40), lap(720, 65)}, record.Warn, failure.None, "a fall of 20%"},
		{[]record.Result{lap(900, 40), lap(600, 65)}, record.Fail, failure.Threshold, "below the 70% required"},
		{[]record.Result{lap(900, 40), lap(500, 90, record.ThrottleThermal), lap(900, 65)}, record.Fail, failure.Machine, "slowed by heat"},
	} {
		v := s.judgeLaps(test.laps)
		if v.Status != test.status || v.Kind != test.kind || !strings.Contains(v.Detail, test.detail) || v.Metrics["drift_temperature_c"] != 25 {
			t.Errorf("want %s with %q, got %+v", test.status, test.detail, v)
		}
	}
}
