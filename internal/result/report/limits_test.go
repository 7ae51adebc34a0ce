package report

import (
	"regexp"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

func TestViewsShowBothLimits(t *testing.T) {
	product := record.Result{
		Kernel: "product", Status: record.OK, Verified: record.VerifiedFull, TimeUS: new(400.0), RoundsUS: []float64{400},
		GFLOPPerS: new(30000.0), PercentOfComputePeak: new(50.0), ComputeUnit: "f32", Bound: record.BoundCompute,
	}
	doubles, wrong := product, product
	doubles.Kernel, doubles.ComputeUnit = "doubles", "f64"
	wrong.Status, wrong.Verified = record.Failed, record.VerifiedFailed
	shown := func(command string, format Format, results ...record.Result) string {
		r := &record.Record{Command: []string{command}, Backend: "cuda", Results: results}
		r.Devices = []record.Device{{PeakGFLOPPerS: record.Metrics{"f32": 60000, "f64": 30000}}}
		var text strings.Builder
		if err := Write(&text, []*record.Record{r}, Options{Format: format}); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	for want, got := range map[string]string{
		`share of f32 peak +50.0% of 60,?000 GFLOP/s\nbound +compute, whose peak would allow 200`: shown("run", Table, product),
		`f32 peak +bound(?s).*50.0% +compute`:                                                     shown("bench", Table, product),
		`compute peak(?s).*50.0% f32.*50.0% f64`:                                                  shown("bench", Markdown, product, doubles),
		`percent_of_compute_peak,compute_unit,bound(?s).*,50,f32,compute`:                         shown("bench", CSV, product),
		`result_compute_peak_ratio\{.*unit="f32"\} 0.5`:                                           shown("bench", Prometheus, product),
		`peak arithmetic +f64 30.*, f32 60.* TFLOP/s`:                                             shown("info", Table),
	} {
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("no match for %s in\n%s", want, got)
		}
	}
	if got := shown("bench", CSV, wrong); strings.Contains(got, ",50,") || strings.Contains(got, ",compute,") {
		t.Errorf("a wrong result shows its speed:\n%s", got)
	}
}
