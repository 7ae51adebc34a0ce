package nvcc

import (
	"cmp"
	"testing"

	"cudakit/internal/base/failure"
)

func TestBadRequestsAreRefusedBeforeCompiling(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "k.cu", emptyKernel)
	for want, r := range map[string]Request{
		"no such file":           {Path: "absent.cu"},
		"not a regular file":     {Path: "."},
		"UTF-16":                 {Path: write(t, "wide.cu", "\xff\xfei\x00")},
		"cannot name the path":   {Path: write(t, `a">.cu`, "")},
		"not a GPU architecture": {Arch: "90"},
		"not a C++ standard":     {Std: "latest"},
		"cannot link absent.a":   {Link: []string{"absent.a"}},
		"cannot define":          {Defines: []string{"1X=2"}},
		"cannot search":          {Flags: []string{"-I"}},
		"let a shell interpret":  {Flags: []string{"-Xptxas=$HOME"}},
		"flag -o would change":   {Flags: []string{"-o", "x"}},
		"not a kernel's name":    {Kernels: []string{"add<half"}},
	} {
		r.Path, r.Arch = cmp.Or(r.Path, "k.cu"), cmp.Or(r.Arch, "sm_90")
		_, err := (&Compiler{}).Compile(t.Context(), r)
		fails(t, err, failure.Input, want)
	}
}

func TestFlagsAreFiledByKind(t *testing.T) {
	o, err := newOptions(Request{Arch: "sm_90",
		Flags: []string{"-I/a=b", "-I", "/c", "-DX=1,2", "--define-macro=Y", "-arch=sm_90a", "-isystem", "/d", "-O3",
			"-std=c++20", "-rdc", "true", "-lm", "-lineinfo", "-L/e"}})
	must(t, err)
	equal(t, o, options{
		Arch: "sm_90a", Std: "c++20", Relocatable: true, Includes: []string{"/a=b", "/c"}, Defines: []string{"X=1,2", "Y"},
		Flags: []string{"-isystem", "/d", "-O3", "-lineinfo"}, Link: []string{"m"}, LibraryFolders: []string{"/e"},
	})
	equal(t, o.searchFolders("/src/k.cu"), []string{"/src/", "/a=b/", "/c/"})
}

func TestParseName(t *testing.T) {
	for typed, want := range map[string]typedName{
		" ::saxpy ":             {Base: "saxpy"},
		"ns::add<half,2>":       {Base: "ns::add", Args: "<half,2>"},
		"k <P<int>, (1 > 0)>":   {Base: "k", Args: "<P<int>, (1 > 0)>"},
		"k<>(void (*)(int), T)": {Base: "k", Args: "<>", Params: "(void (*)(int), T)"},
	} {
		got, err := parseName(typed, "kernel")
		must(t, err)
		equal(t, got, want)
	}
	for _, typed := range []string{"", "2k", "a b", "a::", "k<1>x", "k(", "k<1;>", "k<1//>", "<int>"} {
		_, err := parseName(typed, "kernel")
		fails(t, err, failure.Input, "not a kernel's name")
	}
}
