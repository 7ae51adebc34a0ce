package inspect

import (
	"testing"

	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

func TestEveryBuiltinIsFoundInTheBinary(t *testing.T) {
	_, code, err := ownCode(t.Context())
	if _, missing := nvcc.FindTool("cuobjdump"); missing != nil || launch.CUDA() == nil {
		t.Skip(err)
	}
	for _, spec := range kernels.Builtins() {
		for _, entry := range launch.CPU().Table().Of(spec.Name) {
			if k := describeEntry(entry, code, "")[0]; k.Registers == nil || *k.Registers == 0 {
				t.Fatalf("got no registers for %s (%v)", entry.Instantiation, err)
			} else if entry.Variant == kernels.Tuned && *k.LocalBytes > 0 {
				t.Errorf("%s keeps %d bytes in local memory", entry.Instantiation, *k.LocalBytes)
			}
		}
	}
}
