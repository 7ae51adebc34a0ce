package kernels

import (
	"fmt"
	"math"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Scale is out = alpha * x.
func Scale() *Spec {
	return &Spec{
		Name: "scale", Summary: "Multiply an array by a number", Example: "--n 2^20 --alpha 0.5",
		Params:   append(mapParams("x"), Param{Name: "alpha", Kind: Number, Default: "2", Help: "the factor"}),
		Variants: mapVariants(), plan: planScale,
	}
}

func planScale(p *caseBuilder) error {
	in, out, err := p.mapBuffers("x")
	if err != nil {
		return err
	}
	arithmetic, given := out.Type.Arithmetic(), p.number("alpha")
	alpha := arithmetic.Round(given)
	if math.IsInf(alpha, 0) || alpha == 0 && given != 0 {
		return fmt.Errorf("--alpha %g is outside the range of %v; use --dtype f64", given, arithmetic)
	}
	p.Checks = []workload.Check{{Buffer: out.Name, Reference: ProductOf(alpha, in[0])}}
	if p.launchSmallScale(out, arithmetic.Bytes(alpha)) {
		return nil
	}
	return p.launchMap(out, scaleTuning(p.Properties), func(at workload.Addresses) []any {
		return []any{at["x"], at[out.Name], arithmetic.Bytes(alpha)}
	})
}

// launchSmallScale plans one of the kernels for small arrays, if one suits and nothing asks for another.
func (p *caseBuilder) launchSmallScale(out workload.Buffer, alpha []byte) bool {
	packs := packsIn(out.Type, out.Shape)
	form, tuned := smallScaleTuning(p.Properties, packs)
	small := p.Table.Find(launch.Key{Kernel: p.Kernel, Variant: Tuned + "/" + form, DType: out.Type.String()})
	if small == nil || p.Variant != Tuned || p.dispatch != "auto" || p.isShapedByUser() || out.Bytes()%packBytes != 0 {
		return false
	}
	if usual, err := p.entry(out.Type, out.Shape); err != nil || usual.Specialized() {
		return false
	}
	geometry := p.tunedGeometry(packs, tuned)
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(small, geometry, at["x"], at[out.Name], alpha, uint32(geometry.Block.Count()), uint32(packs))}
	}
	return true
}

// ProductOf is the reference for alpha * x. Rounded to the buffer's type it is exact.
func ProductOf(alpha float64, x workload.Buffer) workload.Reference {
	return func(b *workload.Chunk) error {
		xs, err := b.Read(x)
		for i, v := range xs {
			b.Want[i] = alpha * v
		}
		return err
	}
}
