package nvcc

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestVariablesAndTheirUses(t *testing.T) {
	compiler := realCompiler(t)
	module := compile(t, compiler, Request{Path: "testdata/variables.cu"})
	var variables []string
	for _, v := range module.Variables {
		variables = append(variables, fmt.Sprint(v.Name, " ", layout(v.Type), " ", v.Size, v.Constant, v.Zero))
	}
	equal(t, variables, []string{
		"cursor *f32 8 false false", "ns::finished u32 4 false true", "p 8{count@0:i32 most@4:f32} 8 true true",
		"table [4][2]f32 32 false true", "taps [5]f32 20 true true", "total f64 8 false true", "weights [2]f32 8 true false",
	})
	names := func(symbols []string) (all []string) {
		for _, symbol := range symbols {
			all = append(all, demangled(symbol))
		}
		return all
	}
	uses := map[string]string{}
	for _, k := range module.Kernels {
		uses[k.Name] = fmt.Sprint(names(k.Reads), names(k.Writes))
		equal(t, []any{k.Name, k.Cooperative}, []any{k.Name, k.Name == "syncs"})
		if k.Name == "syncs" {
			equal(t, layouts(k.Params), "*e4m3, e5m2")
		}
	}
	equal(t, uses, map[string]string{
		"filters": "[taps weights] []", "looksUp": "[p table] []", "fills": "[] [table]",
		"counts": "[ns::finished] [ns::finished]", "leaks": "[table taps] [table]", "passes": "[table] [table]",
		"follows": "[cursor table] [table]", "prints": "[] []", "hides": "[] []", "syncs": "[] []", "ranks": "[] []",
	})
}

func TestSourceHashVersionAndLineInfo(t *testing.T) {
	compiler := realCompiler(t)
	build := func(header string) (*Module, string) {
		dir := t.TempDir()
		write(t, dir+"/k.h", header)
		path := write(t, dir+"/k.cu", "#include <cstdint>\n#include \"k.h\"\n__global__ void k(int* x) { *x = V; }\n")
		return compile(t, compiler, Request{Path: path}), dir
	}
	first, dir := build("#define V 1\n")
	moved, _ := build("#define V 1\n")
	edited, _ := build("#define V 2\n")
	equal(t, []any{len(first.SourceSHA256), moved.SourceSHA256, edited.SourceSHA256 == first.SourceSHA256}, []any{64, first.SourceSHA256, false})
	equal(t, regexp.MustCompile(`^\d+\.\d+\.\d+$`).MatchString(first.NVCC), true)
	cubin, err := os.ReadFile(first.CubinPath)
	must(t, err)
	equal(t, strings.Contains(string(cubin), dir+"\x00") && strings.Contains(string(cubin), "\x00k.cu\x00"), true)
}
