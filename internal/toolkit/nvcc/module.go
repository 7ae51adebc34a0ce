// Package nvcc turns CUDA source into a cubin or a shared library, and describes its kernels,
// variables and host functions. It drives the CUDA toolkit's programs and needs neither cgo nor a GPU.
//
//  1. A Request is checked and becomes a job, which the cache answers if the tools confirm that a new
//     build would be the same (job.go, cache.go, confirm.go).
//  2. Otherwise nvcc compiles a generated wrapper that includes the source, twice and at once: optimised,
//     and with -G for the names and types of the kernels' parameters (build.go, wrapper.go).
//  3. If the outcome shows that the source needs another setting, such as sm_90a or C++20, or that a
//     name needs its namespace, it is compiled again (retry.go, resolve.go).
//  4. The cubin, the PTX and the debug information are read (describe.go).
//  5. For a library, the wrapper also has a thunk for each function. The objects are linked, and the
//     functions are read from the host compiler's debug information (link.go, functions.go).
//  6. For a PyTorch extension, it has a Python module instead (outline.go, extension.go).
package nvcc

import (
	"strings"

	"cudakit/internal/base/abi"
)

// Module is a compiled file.
type Module struct {
	CubinPath string // in the cache, where it stays for at least an hour; do not change it
	Arch      string // "sm_90", or "sm_90a" if the code needs the features of that GPU alone
	Cached    bool
	NVCC      string // the compiler's version: "13.0.88"
	// SourceSHA256 is of the contents of the file and of its own headers, wherever they are kept.
	SourceSHA256 string
	// Files are the sources, headers and libraries that the build read, other than the system's and the
	// toolkit's. The paths are absolute.
	Files []string
	// Variables are the file's own, sorted by name.
	Variables []abi.Variable
	// Kernels are those asked for, in that order, or else all of the file's own, sorted by name.
	Kernels []Kernel
	// AllKernels are all that the cubin holds, with those of libraries such as CUB.
	AllKernels []Kernel
	// Templates are declared but never instantiated, written as "ns::add<class T, int N>".
	Templates []string
	// Warnings are the compiler's, each with the lines that belong to it. A cached module has none.
	Warnings []string

	// For Delayed and PTX.
	job   *job
	built *result
}

// PTX returns that of one of the module's kernels, and of the functions that it calls.
func (m *Module) PTX(k Kernel) string { return parsePTX(m.built.ptx).excerpt(k.Symbol) }

// Kernel is one entry point of a Module.
type Kernel struct {
	Name   string // demangled, without parameters: "ns::add<__half, 2>"
	Symbol string // its name in the cubin
	Params []abi.Param

	Registers       int
	SharedBytes     int64 // static, per block
	LocalBytes      int64 // stack, per thread
	SpillStoreBytes int64
	SpillLoadBytes  int64
	MaxThreads      int // from __launch_bounds__; 0 if none
	// UsesDynamicShared says that it, or a function it calls, uses an extern __shared__ array.
	UsesDynamicShared bool
	Cooperative       bool     // it synchronises the grid, and so needs a cooperative launch
	Cluster           [3]int64 // from __cluster_dims__; zero if none
	// Reads and Writes are the symbols of the Variables that it, or anything it calls, may load from and
	// store to. An atomic, or an address that cannot be followed, counts as both, but a __constant__ is
	// never written.
	Reads, Writes []string
	Effects       Effects
	// Arithmetic weighs its PTX instructions on floats, such as "fma.rn.f32", by how often they seem to run.
	Arithmetic map[string]float64
	// Synchronization has its PTX opcodes for barriers and asynchronous work, such as "bar.sync".
	Synchronization []string
}

// Signature is the kernel as C++ declares it: "saxpy(int n, float a, const float* x, float* y)".
func (k Kernel) Signature() string { return abi.Signature(k.Name, k.Params) }

// overloadName tells a kernel from others of its name: "saxpy(int, float, const float*, float*)".
func (k Kernel) overloadName() string {
	types := make([]string, len(k.Params))
	for i, p := range k.Params {
		types[i] = p.Type.Name
	}
	return k.Name + "(" + strings.Join(types, ", ") + ")"
}
