package cuda

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/toolkit/nvcc"
)

// checkConstants refuses a --const that would change nothing.
func checkConstants(b frontend.Build) error {
	if len(b.Constants) == 0 {
		return nil
	}
	files := slices.Concat(b.Files, b.With)
	var defined []string
	for _, file := range files {
		defined = append(defined, nvcc.Constants(file)...)
	}
	for _, name := range bind.ConstantNames(b) {
		if !slices.Contains(defined, name) {
			return fmt.Errorf("--const: no constexpr, const or #define is named %q in %s; name the file that defines it, or set a macro with -D",
				name, strings.Join(files, ", "))
		}
	}
	return nil
}

// valuesOf returns those of the defines that have one of the names.
func valuesOf(names, defines []string) (chosen []string) {
	for _, define := range defines {
		if name, value, _ := strings.Cut(define, "="); slices.Contains(names, name) {
			chosen = append(chosen, name+"="+asCPP(value, defines))
		}
	}
	return chosen
}
