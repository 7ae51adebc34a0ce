package main

import (
	"path/filepath"
	"slices"
	"testing"

	"cudakit/internal/toolkit/delay"
	"cudakit/internal/toolkit/nvcc"
)

func TestCorpusHasDelayedBuilds(t *testing.T) {
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	compiler, err := nvcc.Find()
	if err != nil {
		t.Skipf("needs nvcc: %v", err)
	}
	requests := map[string]nvcc.Request{}
	for _, c := range readCorpus(t) {
		if filepath.Ext(c.file) == ".py" {
			continue
		}
		request := requests[c.file]
		for _, k := range c.kernels {
			if c.flags[0] == "--kernel" && !slices.Contains(request.Kernels, k.name) {
				request.Kernels = append(request.Kernels, k.name) // so that templates are instantiated
			}
		}
		requests[c.file] = request
	}
	for file, request := range requests {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			if c := readCorpusFile(t, file)[0]; c.needs != "hopper" { // any machine can compile for that
				c.skipUnlessItCanRun(t)
			}
			request.Path, request.Arch = file, "sm_90"
			module, err := compiler.Compile(t.Context(), request)
			if err != nil {
				t.Fatal(err)
			}
			delayed, err := module.Delayed(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			fills := slices.ContainsFunc(delayed.Places, func(p delay.Place) bool { return p.Kind == delay.SharedArray })
			for _, k := range module.AllKernels {
				if !fills && (k.UsesDynamicShared || k.SharedBytes > 0) {
					t.Errorf("%s has shared memory, and nothing fills it", k.Name)
				}
			}
		})
	}
}
