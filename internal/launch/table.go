package launch

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// GPUNamespace is CK_NAMESPACE under nvcc, as a prefix.
const GPUNamespace = "cudakit::gpu::"

// Key names an entry of the dispatch table. DType is empty for a kernel that is no template, and
// Rows and Cols are 0 for the generic shape.
type Key struct {
	Kernel, Variant, DType string
	Rows, Cols             int64
}

// Kernel is something that can be launched: an entry of the table, or one loaded from a cubin.
type Kernel struct {
	Key
	Instantiation string
	// Needs, if not empty, is what the executor lacks to run this kernel.
	Needs          string
	ParameterSizes []int
	Handle         Handle
	// Cooperative means that the kernel synchronises its whole grid.
	Cooperative bool
	Attributes
	// StartsWork means that a function's kernels may launch others or steer a graph, which CUPTI may not record.
	StartsWork bool
}

// Attributes are what a launch may ask for beyond its geometry. The zero value asks for nothing.
type Attributes struct {
	Cluster Dim // in blocks
	// ClusterPolicy is a cudaClusterSchedulingPolicy.
	ClusterPolicy uint8
	// Carveout, if not nil, is the percentage of L1 that is preferred as shared memory.
	Carveout *uint8
}

// Handle is what an executor knows a kernel by: on a GPU, a cudaKernel_t or a __global__ function.
type Handle uint64

// Specialized reports whether the kernel was compiled for one shape.
func (k *Kernel) Specialized() bool { return k.Rows != 0 }

// Function is the kernel's name in the sources, without template arguments.
func (k *Kernel) Function() string {
	name, _, _ := strings.Cut(k.Instantiation, "<")
	return name
}

// Table is an executor's dispatch table, in the order of csrc/table.
type Table []*Kernel

// Find returns the entry with exactly this key, or nil.
func (t Table) Find(key Key) *Kernel {
	for _, kernel := range t {
		if kernel.Key == key {
			return kernel
		}
	}
	return nil
}

// Get is Find for an entry that the caller relies on.
func (t Table) Get(key Key) (*Kernel, error) {
	if kernel := t.Find(key); kernel != nil {
		return kernel, nil
	}
	return nil, failure.Internal.Errorf("the dispatch table has no %s; add its line in csrc/table",
		strings.TrimSpace(key.Kernel+" "+key.Variant+" "+key.DType))
}

// Shapes lists the precompiled shapes of a kernel's variant and dtype, as "4x8".
func (t Table) Shapes(key Key) []string {
	var shapes []string
	for _, k := range t {
		if k.Specialized() && k.Kernel == key.Kernel && k.Variant == key.Variant && k.DType == key.DType {
			shapes = append(shapes, fmt.Sprintf("%dx%d", k.Rows, k.Cols))
		}
	}
	return shapes
}

// Serves is true of an entry for that variant, or for one of its forms, which is named VARIANT/FORM.
func (k Key) Serves(variant string) bool {
	return k.Variant == variant || strings.HasPrefix(k.Variant, variant+"/")
}

// Of returns the entries of one kernel.
func (t Table) Of(kernel string) Table {
	return slices.DeleteFunc(slices.Clone(t), func(k *Kernel) bool { return k.Kernel != kernel })
}

// OnGPU reports whether this is the CUDA executor's table, which alone can run every entry.
func (t Table) OnGPU() bool {
	return !slices.ContainsFunc(t, func(k *Kernel) bool { return k.Needs != "" })
}
