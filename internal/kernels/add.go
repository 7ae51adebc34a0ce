package kernels

import "cudakit/internal/engine/workload"

// Add is out = x + y.
func Add() *Spec {
	return &Spec{
		Name: "add", Summary: "Add two arrays", Example: "--n 2^20",
		Params: mapParams("x", "y"), Variants: mapVariants(), plan: planAdd,
	}
}

func planAdd(p *caseBuilder) error {
	in, out, err := p.mapBuffers("x", "y")
	if err != nil {
		return err
	}
	p.Checks = []workload.Check{{Buffer: out.Name, Reference: SumOf(in[0], in[1])}}
	return p.launchMap(out, addTuning(p.Properties, out.Role == workload.InOut), func(at workload.Addresses) []any {
		return []any{at["x"], at["y"], at[out.Name]}
	})
}

// SumOf is the reference for x + y. Rounded to the buffer's type it is exact.
func SumOf(x, y workload.Buffer) workload.Reference {
	return func(b *workload.Chunk) error {
		xs, err := b.Read(x)
		if err != nil {
			return err
		}
		ys, err := b.Read(y)
		if err != nil {
			return err
		}
		for i := range b.Want {
			b.Want[i] = xs[i] + ys[i]
		}
		return nil
	}
}
