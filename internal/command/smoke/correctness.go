package smoke

import (
	"cmp"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// verify launches each case once and checks all of its output. A failure names its case.
func (s *session) verify(passed verdict, cases ...*workload.Case) verdict {
	engine := measure.Engine{Options: measure.Options{Verify: verify.Options{Depth: verify.Full}, GuardBytes: workload.DefaultGuardBytes, CheckOnly: true}}
	results, err := engine.Run(s.ctx, measure.Group{Target: s.target, Cases: cases})
	if err == nil {
		return passed
	}
	v := failedWith(err)
	if r, found := failedCase(err, results); found {
		v.Detail = cmp.Or(r.Instantiation, r.Variant) + ": " + v.Detail
	}
	if halted := engine.Halted(); halted != nil {
		v.err = halted // the error that killed the context may not be the one shown
	}
	return v
}

// failedCase finds the result that the engine's error is about.
func failedCase(err error, results []record.Result) (r record.Result, found bool) {
	for _, r := range results {
		if err != nil && r.Reason == err.Error() {
			return r, true
		}
	}
	return record.Result{}, false
}

func (s *session) parameter() verdict {
	echo, err := s.kernel("echo")
	if err != nil {
		return failedWith(err)
	}
	sent := kernels.RandomInput(kernels.DefaultSeed, 0)
	value := make([]byte, echo.ParameterSizes[1])
	if err := sent.ReadAs(dtype.F64, 0, value); err != nil {
		return failedWith(err)
	}
	return s.verify(pass("%d bytes passed by value came back through a pointer", len(value)), &workload.Case{
		Buffers: []workload.Buffer{{Name: "out", Type: dtype.F64, Shape: []int64{int64(len(value) / dtype.F64.Size())}, Role: workload.Output}},
		Checks:  []workload.Check{{Buffer: "out", Equals: sent}},
		Steps: func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Launch(echo, launch.Covering(1, 1), at["out"], value)}
		},
	})
}

// roundTripBytes is past the size below which the driver sends a copy inside its command.
const roundTripBytes = 1 << 20

func (s *session) copies() verdict {
	return s.verify(pass("%s went to the device and back, pageable and pinned", quantity.FormatBytes(roundTripBytes)),
		roundTrip("pageable", launch.Pageable), roundTrip("pinned", launch.Pinned))
}

func roundTrip(name string, memory launch.Memory) *workload.Case {
	sent := kernels.RandomInput(kernels.DefaultSeed, int(memory))
	shape := []int64{roundTripBytes / int64(dtype.F64.Size())}
	return &workload.Case{
		Variant: name,
		Buffers: []workload.Buffer{
			{Name: "sent", Type: dtype.F64, Shape: shape, Memory: memory, Content: sent},
			{Name: "device", Type: dtype.F64, Shape: shape, Role: workload.Written},
			{Name: "returned", Type: dtype.F64, Shape: shape, Memory: memory, Role: workload.Output},
		},
		Checks: []workload.Check{{Buffer: "returned", Equals: sent}},
		Steps: func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Copy(at["device"], at["sent"], roundTripBytes), launch.Copy(at["returned"], at["device"], roundTripBytes)}
		},
	}
}

// builtin checks a kernel in every dtype, on a precompiled shape and on a generic one with a tail.
func builtin(name string) func(*session) verdict {
	return func(s *session) verdict {
		spec, err := kernels.Lookup(name)
		if err != nil {
			return failedWith(err)
		}
		dtypes, _ := spec.Param("dtype")
		var cases []*workload.Case
		for _, t := range dtypes.Choices {
			for _, values := range []kernels.Values{
				{"dtype": t, "rows": "256", "cols": "256", "dispatch": "exact"},
				{"dtype": t, "rows": "251", "cols": "257", "dispatch": "generic"},
			} {
				c, err := kernels.NewPlanner(s.target.Device).Plan(spec, values)
				if err != nil {
					return failedWith(err)
				}
				cases = append(cases, c)
			}
		}
		return s.verify(pass("right in %s, precompiled and generic", strings.Join(dtypes.Choices, ", ")), cases...)
	}
}
