package ceilings_test

import (
	"encoding/binary"
	"testing"

	"cudakit/internal/engine/ceilings"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
)

func TestEachKernelIsRightAndCannotSkipWork(t *testing.T) {
	device := devicetest.Open(t)
	p := ceilings.Planner{Properties: device.Properties(), Table: device.Table()}
	for name, plan := range map[string]func() (*workload.Case, error){
		"f32": p.F32, "f64": p.F64, "tensor": p.Tensor, "L2": p.L2, "shared": p.Shared,
		"DRAM": func() (*workload.Case, error) { return p.DRAM(1 << 20) },
	} {
		t.Run(name, func(t *testing.T) {
			c, err := plan()
			if err != nil {
				t.Fatal(err)
			}
			if reason := c.SkipReason(); reason != "" {
				t.Skip(reason)
			}
			if _, err := devicetest.Verify(t, device, c); err != nil {
				t.Fatal(err)
			}
			steps := c.Steps
			c.Steps = func(at workload.Addresses) []launch.Step {
				step := steps(at)[0]
				rounds := step.Args[len(step.Args)-1]
				binary.LittleEndian.PutUint32(rounds, binary.LittleEndian.Uint32(rounds)-1)
				return []launch.Step{step}
			}
			if _, err := devicetest.Verify(t, device, c); err == nil {
				t.Error("it passes with a round left out")
			}
		})
	}
}
