package kernels_test

import (
	"errors"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
)

// Each case is checked as the right one would be, and launched with other values.
func TestEachReferenceCatchesAWrongKernel(t *testing.T) {
	device := devicetest.Open(t)
	size, textbook := kernels.Values{"n": "100000"}, kernels.Values{"variant": kernels.Textbook}
	for name, c := range map[string]struct {
		spec         *kernels.Spec
		right, wrong kernels.Values
		want         string
	}{
		"another seed":             {kernels.MatGen(), size, with(size, kernels.Values{"seed": "43"}), "out[0] is"},
		"a mean 2e-5 off":          {kernels.MatGen(), size, with(size, kernels.Values{"mean": "2e-5"}), "out[0] is"},
		"an f64 mean 2e-12 off":    {kernels.MatGen(), with(size, kernels.Values{"dtype": "f64"}), with(size, kernels.Values{"dtype": "f64", "mean": "2e-12"}), "out[0] is"},
		"a bf16 spread 2% off":     {kernels.MatGen(), with(size, kernels.Values{"dtype": "bf16"}), with(size, kernels.Values{"dtype": "bf16", "stddev": "1.02"}), "wrong result"},
		"alpha one ulp off":        {kernels.Scale(), size, with(size, kernels.Values{"alpha": "2.0000003"}), "out[0] is"},
		"the last element missed":  {kernels.Add(), size, kernels.Values{"n": "99999"}, "1 of the 100000 elements of out were never written, the first at index 99999"},
		"one element too many":     {kernels.Scale(), size, kernels.Values{"n": "100001"}, "past the end of out: element 100000"},
		"too many, in place":       {kernels.Add(), with(size, kernels.Values{"in-place": "true"}), kernels.Values{"n": "100001", "in-place": "true"}, "past the end of x"},
		"a spin cut short":         {kernels.Spin(), kernels.Values{"ns": "2e10"}, kernels.Values{"ns": "1000"}, "waited_ns[0] is"},
		"a shifted distribution":   {kernels.MatGen(), with(size, textbook), with(size, kernels.Values{"mean": "0.05"}), "Kolmogorov"},
		"a distribution too wide":  {kernels.MatGen(), with(size, textbook), with(size, kernels.Values{"stddev": "1.025"}), "standard deviation"},
		"uniform posing as normal": {kernels.MatGen(), with(size, textbook), with(size, kernels.Values{"dist": "uniform", "low": "-1.732", "high": "1.732"}), "Kolmogorov"},
	} {
		t.Run(name, func(t *testing.T) {
			checked := plan(t, device, c.spec, c.right)
			checked.Steps = plan(t, device, c.spec, c.wrong).Steps
			_, err := devicetest.Verify(t, device, checked)
			if wrong := (*workload.WrongResult)(nil); !errors.As(err, &wrong) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a wrong result with %q", err, c.want)
			}
		})
	}
}

// The statistical check must also pass what is right, even where rounding is coarse.
func TestStatisticalCheckPassesARightKernel(t *testing.T) {
	device := devicetest.Open(t)
	for _, d := range dtype.Floats() {
		for _, values := range []kernels.Values{{"n": "1"}, {"n": "3e5"}, {"n": "3e5", "mean": "100"}, {"n": "3e5", "dist": "uniform", "low": "7", "high": "8"}} {
			values = with(values, kernels.Values{"dtype": d.String()})
			checked := plan(t, device, kernels.MatGen(), with(values, kernels.Values{"variant": kernels.Textbook}))
			checked.Steps = plan(t, device, kernels.MatGen(), values).Steps
			if _, err := devicetest.Verify(t, device, checked); err != nil {
				t.Errorf("%v: %v", values, err)
			}
		}
	}
}

func plan(t *testing.T, device launch.Device, spec *kernels.Spec, values kernels.Values) *workload.Case {
	t.Helper()
	c, err := kernels.NewPlanner(device).Plan(spec, values)
	if err != nil {
		t.Fatal(err)
	}
	return c
}
