package kernels

import (
	"fmt"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// maxSpin keeps a typo from holding a GPU for hours.
const maxSpin = time.Minute

// Spin waits on the device for a known time.
func Spin() *Spec {
	return &Spec{
		Name: "spin", Summary: "Wait on the device for a known time, as a check of the timer", Example: "--ns 10000",
		Params:   []Param{{Name: "ns", Kind: Count, Default: "10000", Help: "nanoseconds to wait, a minute at most; the wait is exact to a tick of the device's clock, which may be 1 µs"}},
		Variants: []Variant{{Tuned, "one thread watches the device's clock"}},
		plan:     planSpin,
	}
}

func planSpin(p *caseBuilder) error {
	ns := p.count("ns")
	if ns > maxSpin.Nanoseconds() {
		return fmt.Errorf("--ns %d is past the limit of one minute; give 6e10 or less", ns)
	}
	if p.dispatch != "auto" {
		return p.refuse("chooses by shape, and spin has none; leave it out", "dispatch")
	}
	kernel, err := p.Table.Get(launch.Key{Kernel: p.Kernel, Variant: p.Variant})
	if err != nil {
		return err
	}
	geometry := p.geometry(1, 1)
	p.Buffers = []workload.Buffer{{Name: "waited_ns", Type: dtype.F64, Shape: Shape{1}, Role: workload.Output}}
	p.Hot = true
	p.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, at["waited_ns"], ns)}
	}
	// It must wait at least as long as asked. A shared device may stretch that, here by up to a minute.
	slack := float64(maxSpin.Nanoseconds()) / 2
	p.Checks = []workload.Check{{Buffer: "waited_ns", Tolerance: workload.Tolerance{Abs: slack}, Reference: func(b *workload.Chunk) error {
		b.Want[0] = float64(ns) + slack
		return nil
	}}}
	return nil
}
