package kernels

import (
	"fmt"
	"math"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Textbook is the variant of mat-gen that seeds a cuRAND state for each element.
const Textbook = "textbook"

// MatGen fills an array with random values.
func MatGen() *Spec {
	return &Spec{
		Name: "mat-gen", Summary: "Fill a matrix with normal or uniform random values", Example: "--rows 4 --cols 8",
		Params: append(shapeParams(), dtypeParam(), seedParam("the random stream"),
			Param{Name: "dist", Kind: Name, Default: "normal", Choices: []string{"normal", "uniform"}, Help: "distribution"},
			Param{Name: "mean", Kind: Number, Default: "0", Help: "mean of the normal distribution"},
			Param{Name: "stddev", Kind: Number, Default: "1", Help: "standard deviation of the normal distribution"},
			Param{Name: "low", Kind: Number, Default: "0", Help: "lower end of the uniform distribution"},
			Param{Name: "high", Kind: Number, Default: "1", Help: "upper end of the uniform distribution"},
		),
		Variants: []Variant{
			{Textbook, "one curand_init per element; a stream of its own, checked statistically"},
			{PerElement, "one thread per element, which keeps one value of a Philox draw"},
			{GridStride, "the same from a grid that fills the SMs once"},
			{Tuned, "keeps every value drawn, and stores 16 bytes at a time"},
		},
		plan: planMatGen,
	}
}

func planMatGen(p *caseBuilder) error {
	shape, err := p.shape()
	if err != nil {
		return err
	}
	t := p.dtype()
	stream, err := p.stream(t)
	if err != nil {
		return err
	}
	p.Buffers = []workload.Buffer{{Name: "out", Type: t, Shape: shape, Role: workload.Output}}
	p.Checks = []workload.Check{stream.Check("out")}
	if p.Variant == Textbook && stream.Spread != 0 { // with no spread, any generator gives the mean
		p.Checks = []workload.Check{{Buffer: "out", Distribution: stream.Distribution()}}
	}
	argument := stream.argument(p.Properties)
	tuned := matGenTuning(p.Properties, stream, packsIn(t, shape))
	hasShares := p.Variant == Tuned // decided now, as a caller may relabel the case
	return p.launchOver(t, shape, tuned, func(at workload.Addresses, geometry launch.Geometry) []any {
		if !hasShares {
			return []any{at["out"], argument}
		}
		return []any{at["out"], argument, shareBlocks(stream, shape.Count(), geometry)}
	})
}

func (p *caseBuilder) stream(t dtype.Type) (RandomSequence, error) {
	s := RandomSequence{Type: t, Seed: p.seed(), Normal: p.choice("dist") == "normal"}
	var err error
	if s.Normal {
		s.Offset, s.Spread = p.number("mean"), p.number("stddev")
		err = p.refuse("belongs to the uniform distribution; add --dist uniform", "low", "high")
		if err == nil && s.Spread < 0 {
			err = fmt.Errorf("--stddev %g is negative; give 0 or more", s.Spread)
		}
	} else {
		low, high := p.number("low"), p.number("high")
		s.Offset, s.Spread = low, high-low
		err = p.refuse("belongs to the normal distribution; use --low and --high, or --dist normal", "mean", "stddev")
		if err == nil && low >= high {
			err = fmt.Errorf("--low %g is not below --high %g; swap them or widen the range", low, high)
		}
	}
	if err != nil {
		return s, err
	}
	arithmetic := t.Arithmetic()
	s.Offset, s.Spread = arithmetic.Round(s.Offset), arithmetic.Round(s.Spread)
	d := s.Distribution()
	if fits := math.Abs(d.Low) <= t.Max() && math.Abs(d.High) <= t.Max(); !fits {
		return s, fmt.Errorf("this distribution reaches past %g, the most that %v holds; narrow it, or use a wider --dtype", t.Max(), t)
	}
	if d.Stddev != 0 && d.Stddev*s.accuracy() < arithmetic.MinNormal() {
		return s, fmt.Errorf("this distribution is too narrow to compute in %v; widen it, or use --dtype f64", arithmetic)
	}
	return s, nil
}
