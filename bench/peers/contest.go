package main

import (
	"fmt"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/ceilings"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// The contestants. A name may stand for several cases, and its time is then the best of them.
const (
	ours      = "cudakit"
	writeOnly = "write-only"
	copying   = "copy"
	cuRAND    = "cuRAND"
	cuBLAS    = "cuBLAS"
	cub       = "CUB"
	pyTorch   = "PyTorch"
	// roundSize is our own kernel at 16384x16384, which an odd size is measured against.
	roundSize = "round size"
	// issueLimit is not timed: it is what our kernel would take if it used every issue slot.
	issueLimit = "issue limit"
)

const (
	fullSide = 1 << 14
	fullSize = fullSide * fullSide
)

var allOps = []string{"normal", "uniform", "add", "scale", "transpose", "tensor"}

// contest is one piece of work, done by cudakit and by each peer that can do it.
type contest struct {
	Op      string `json:"op"` // one of allOps
	DType   string `json:"dtype"`
	Count   int64  `json:"count"`
	InPlace bool   `json:"in_place"`
	Odd     bool   `json:"odd"`
	// TimesUS are the medians, by contestant. The tensor contest's are scaled to the same work, productFlops.
	TimesUS record.Metrics `json:"times_us"`
	// Sampling is how the engine timed cudakit, for PyTorch to be timed alike.
	Sampling *record.Sampling `json:"sampling"`

	dtype dtype.Type
}

func contests(ops []string) (all []*contest) {
	add := func(c contest, t dtype.Type) {
		c.DType = t.String()
		c.dtype = t
		c.TimesUS = map[string]float64{}
		all = append(all, &c)
	}
	for _, op := range ops {
		if op == "tensor" {
			add(contest{Op: op, Count: fullSize}, dtype.F16)
			continue
		}
		if op != "transpose" {
			for n := int64(1 << 16); n <= 1<<24; n *= 2 {
				add(contest{Op: op, Count: n}, dtype.F32)
			}
			add(contest{Op: op, Count: (fullSide - 1) * (fullSide + 1), Odd: true}, dtype.F32)
		}
		// f64 comes last, as it draws the most power and the card stays throttled for a while after.
		for _, t := range []dtype.Type{dtype.F32, dtype.F16, dtype.BF16, dtype.F64} {
			if op != "uniform" || t == dtype.F32 {
				add(contest{Op: op, Count: fullSize}, t)
			}
			if op == "add" || op == "scale" {
				add(contest{Op: op, Count: fullSize, InPlace: true}, t) // as cuBLAS mostly works
			}
		}
	}
	return all
}

func (c *contest) isFill() bool { return c.Op == "normal" || c.Op == "uniform" }

func (c *contest) planOurs(planner *kernels.Planner, name string, values kernels.Values) (*workload.Case, error) {
	values["dtype"] = c.DType
	kernel := c.Op
	if c.isFill() {
		kernel, values["dist"] = "mat-gen", c.Op
	} else if c.InPlace {
		values["in-place"] = "true"
	}
	spec, err := kernels.Lookup(kernel)
	if err != nil {
		return nil, err
	}
	planned, err := planner.Plan(spec, values)
	if err == nil {
		planned.Variant = name
	}
	return planned, err
}

// cases returns the contestants' cases, cudakit's first. Those of one size share their buffers.
func (c *contest) cases(planner *kernels.Planner, l libraries) ([]*workload.Case, error) {
	if c.Op == "tensor" {
		return tensorCases(ceilings.Planner{Properties: planner.Properties, Table: planner.Table}, l)
	}
	if c.Odd {
		odd, err := c.planOurs(planner, ours, kernels.Values{"rows": "16383", "cols": "16385"})
		if err != nil {
			return nil, err
		}
		round, err := c.planOurs(planner, roundSize, kernels.Values{"rows": "16384", "cols": "16384"})
		return []*workload.Case{odd, round}, err
	}
	size := kernels.Values{"n": fmt.Sprint(c.Count)}
	if c.Op == "transpose" {
		size = kernels.Values{"rows": fmt.Sprint(fullSide), "cols": fmt.Sprint(fullSide)}
	}
	own, err := c.planOurs(planner, ours, size)
	if err != nil {
		return nil, err
	}
	group := []*workload.Case{own}
	enter := func(name string, steps func(workload.Addresses) []launch.Step, check workload.Check) *workload.Case {
		peer := *own
		peer.Variant, peer.Steps, peer.Checks = name, steps, []workload.Check{check}
		group = append(group, &peer)
		return &peer
	}
	a := arguments{Count: c.Count, Type: typeCodes[c.dtype], Alpha: 2}
	switch {
	case c.isFill():
		c.enterFills(enter, l, a)
	case c.Op == "transpose":
		enterCopies(enter, own.Buffers[0])
	case c.InPlace:
		enter(cub, l.steps("cub_"+c.Op, a), own.Checks[0])
		if l.has("cublas") {
			enter(cuBLAS, l.steps("cublas_"+c.Op, a), own.Checks[0])
		}
	default:
		enter(cub, l.steps("cub_"+c.Op, a), own.Checks[0])
		if l.has("cublas") && c.dtype.Size() >= 4 {
			enter(cuBLAS, l.steps("geam_"+c.Op, a), own.Checks[0])
		}
		if c.Op == "scale" || c.Count == fullSize {
			enterCopies(enter, own.Buffers[0])
		}
	}
	return group, nil
}

// enterFunc adds a peer's case to a contest.
type enterFunc func(name string, steps func(workload.Addresses) []launch.Step, check workload.Check) *workload.Case

// enterCopies times a copy outside a graph too, as inside one a large copy goes to the slower copy engine.
func enterCopies(enter enterFunc, x workload.Buffer) {
	steps := func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Copy(at["out"], at["x"], x.Bytes())}
	}
	for _, timer := range []launch.Timer{launch.HeldGraph, launch.Events} {
		enter(copying, steps, workload.Check{Buffer: "out", Equals: x.Content}).Timer = timer
	}
}

func (c *contest) enterFills(enter enterFunc, l libraries, a arguments) {
	if c.dtype == dtype.F32 {
		enter(writeOnly, l.steps("write_only", a), workload.Check{Buffer: "out", Reference: writeOnlyReference})
	}
	if c.dtype.Size() < 4 || !l.has("curand") {
		return // cuRAND makes no 16-bit values
	}
	distribution := workload.Uniform(0, 1)
	if c.Op == "normal" {
		distribution, a.Normal = workload.Normal(0, 1), 1
	}
	// The values of curandRngType and curandOrdering.
	const xorwow, mrg32k3a, philox, best, dynamic = 101, 121, 161, 100, 104
	for _, a.Generator = range []int32{philox, xorwow, mrg32k3a} {
		for _, a.Ordering = range []int32{best, dynamic} {
			enter(cuRAND, l.steps("curand", a), workload.Check{Buffer: "out", Distribution: distribution})
		}
	}
}

// enterIssueLimit adds that contestant for 16-bit normal values, on the architecture where it is known.
func (c *contest) enterIssueLimit(gpu launch.Properties) {
	// The slots are those that `cudakit explain` finds in use. An SM issues for 128 threads in a clock.
	const slotsPerValue, slotsPerClock = 25.55, 128
	if c.Op == "normal" && c.dtype.Size() == 2 && gpu.Major == 9 {
		c.enterTime(issueLimit, float64(c.Count)*slotsPerValue/slotsPerClock/float64(gpu.SMs)/gpu.SMClockMHz)
	}
}

// enterTime keeps a contestant's best time.
func (c *contest) enterTime(name string, microseconds float64) {
	if known, entered := c.TimesUS[name]; !entered || microseconds < known {
		c.TimesUS[name] = microseconds
	}
}
