package record

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
)

// sent passes a value through plain encoding/json, as from a worker to its parent.
func sent[T any](t *testing.T, value T) (received T) {
	t.Helper()
	data, err := json.Marshal(value)
	must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	must(t, decoder.Decode(&received))
	return received
}

func TestPlainJSONLosesNothing(t *testing.T) {
	full, err := Load(fullFixture)
	must(t, err)
	result := &full.Results[0]
	result.Error, result.Source, result.HostUS = &WorstError{1e-7, 2e-7, 0.25}, &Source{"ab", "13.0"}, new(12.5)
	result.Fingerprints, result.Launches = []Fingerprint{floats("y", "1", 0.1, 1.0/3)}, []Launch{{Name: "k<1>", Count: 2, TimeUS: 3.5}}
	if got := sent(t, full); !reflect.DeepEqual(got, full) {
		t.Errorf("got %s\nwant %s", encoded(t, got), encoded(t, full))
	}

	nan := map[string]float64{"p": math.NaN()}
	made := Result{
		Params: Params{"seed": uint64(math.MaxUint64)}, Metrics: nan, Error: &WorstError{1, math.Inf(1), 0.5},
		Output: &Summary{Mean: new(math.Inf(1))}, Fingerprints: []Fingerprint{{Slack: []float64{math.Inf(1)}}},
	}
	got := sent(t, made)
	if got.Params.Text("seed") != "18446744073709551615" || !math.IsNaN(got.Metrics["p"]) || !math.IsNaN(got.Error.Relative) ||
		got.Error.ShareOfTolerance != 0.5 || got.Output.Mean != nil || made.Output.Mean == nil {
		t.Errorf("got %+v", got)
	}
	if check := sent(t, Check{Metrics: nan}); !math.IsNaN(check.Metrics["p"]) {
		t.Errorf("got %+v", check)
	}
	if nvml := sent(t, Device{NVML: &NVML{OtherProcesses: []Process{}}}).NVML; nvml.OtherProcesses == nil || nvml.ThrottleReasons != nil {
		t.Errorf("none and unknown were confused: %+v", nvml)
	}
}

func TestTheJobSurvivesSaving(t *testing.T) {
	const job = `{"seed":18446744073709551615,"kernels":["k<1>"],"where":null}`
	loaded, err := loadText(t, encoded(t, &Record{Schema: Schema, Backend: BackendCPU, Job: json.RawMessage(job)}))
	must(t, err)
	loaded, err = loadText(t, encoded(t, loaded))
	must(t, err)
	if got := strings.Join(strings.Fields(string(loaded.Job)), ""); got != job {
		t.Errorf("got %s", got)
	}
}

func floats(buffer, hash string, slack float64, sums ...float64) Fingerprint {
	f := Fingerprint{Buffer: buffer, DType: "f32", Count: 1600, Hash: hash, Sums: sums}
	for range sums {
		f.Slack = append(f.Slack, slack)
	}
	return f
}
