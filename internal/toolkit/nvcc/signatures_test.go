package nvcc

import (
	"path/filepath"
	"testing"
)

// Whatever a macro changes in a signature, a build that shares signatures reads what one alone would.
func TestSharedSignaturesAreEachBuildsOwn(t *testing.T) {
	for name, text := range map[string]string{
		"the body": `__global__ void k(float* y, int n) { y[n] = V; }`,
		"a name":   "#if V == 1\n#define N rows\n#else\n#define N cols\n#endif\n__global__ void k(float* y, int N) { y[N] = 0; }",
		"a type":   "#if V == 1\nusing T = float;\n#else\nusing T = int;\n#endif\nextern \"C\" __global__ void k(T* y) { *y = 0; }",
		"a struct": `struct S { float w[V]; }; __global__ void k(float* y, S s) { *y = s.w[0]; }`,
	} {
		t.Run(name, func(t *testing.T) {
			sharing := realCompiler(t)
			sharing.Signatures = NewSignatures()
			path := write(t, filepath.Join(t.TempDir(), "k.cu"), text)
			second := Request{Path: path, Defines: []string{"V=2"}}
			compile(t, sharing, Request{Path: path, Defines: []string{"V=1"}})
			equal(t, compile(t, sharing, second).Kernels[0].Params, compile(t, realCompiler(t), second).Kernels[0].Params)
		})
	}
}
