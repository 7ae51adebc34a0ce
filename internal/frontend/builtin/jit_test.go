package builtin

import (
	"regexp"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

func TestEveryShapedBuiltinCompilesJustInTime(t *testing.T) {
	if _, err := nvcc.Find(); err != nil {
		t.Skip(err)
	}
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	table := launch.CPU().Table()
	keys := []launch.Key{{Kernel: "mat-gen", Variant: kernels.Textbook}} // which has a file of its own
	for _, spec := range kernels.Builtins() {
		keys = append(keys, launch.Key{Kernel: spec.Name, Variant: kernels.Tuned})
	}
	for i, key := range keys {
		element := dtype.Floats()[(i+1)%len(dtype.Floats())]
		key.DType = element.String()
		if len(table.Shapes(key)) == 0 {
			continue
		}
		generic := table.Find(key)
		key.Rows, key.Cols = 3, 5
		module, err := compileShape(t.Context(), nvcc.GPU{}, generic.Function(), key, element, "sm_90")
		if err != nil {
			t.Fatal(err)
		}
		compiled := module.Kernels[0]
		if want := generic.Function() + "<.*" + element.CPP() + ", 3l?, 5l?>$"; !regexp.MustCompile(want).MatchString(compiled.Name) {
			t.Errorf("got %s, want %s", compiled.Name, want)
		}
		for at, size := range generic.ParameterSizes {
			if got := compiled.Params[at].Type.Size; got != int64(size) {
				t.Errorf("parameter %d of %s has %d bytes, and the table's has %d", at, compiled.Name, got, size)
			}
		}
	}
}
