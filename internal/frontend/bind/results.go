package bind

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
)

// DescribeResults applies --ignore, --unordered and --expect to the buffers for what an entry returns.
func (s *Sweep) DescribeResults(e *Entry, results []workload.Buffer, files *npy.Files) error {
	var names []string
	for i := range results {
		b := &results[i]
		names = append(names, b.Name)
		b.Scratch, b.Unordered = b.Scratch || slices.Contains(s.ignored, b.Name), slices.Contains(s.unordered, b.Name)
		for _, arg := range argumentsOf(identity{file: e.File, typed: e.Typed, compiled: e.Name}, s.expected) {
			if arg.name != b.Name {
				continue
			}
			file, err := files.Open(strings.TrimPrefix(arg.text, "@"), b.Type)
			if err != nil {
				return fmt.Errorf("--expect %s: %w", arg.name, err)
			}
			if file.Count() != b.Count() || len(file.Shape) > 1 && !slices.Equal(file.Shape, b.Shape) {
				return &workload.WrongResult{Reason: fmt.Sprintf("%s is %v, and %s is %v; return that shape",
					b.Name, kernels.Shape(b.Shape), file.Path, kernels.Shape(file.Shape))}
			}
			b.Expected = &workload.Expected{Content: file, Type: file.Type, Path: file.Path}
		}
	}
	for _, flag := range s.ofResults {
		if !slices.Contains(names, flag.name) {
			return flag.namesNone("tensor", e.Signature+" -> ("+strings.Join(names, ", ")+")")
		}
	}
	return nil
}
