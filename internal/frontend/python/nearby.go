package python

import (
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
)

// With implements verify.Adaptable.
func (p *call) With(_ workload.Flags, c *workload.Case) verify.Function {
	return &call{Reference: p.Reference, leader: c}
}
