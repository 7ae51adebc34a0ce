package nvcc

import (
	"cmp"
	"strings"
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
		"-Xptxas has no value":   {Flags: []string{"-Xptxas"}},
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
		Arch: "sm_90a", Std: "c++20", Relocatable: true, Includes: []string{"/a=b", "/c"}, Macros: []string{"-DX=1,2", "-DY"},
		Flags: []string{"-isystem", "/d", "-O3", "-lineinfo"}, Link: []string{"m"}, LibraryFolders: []string{"/e"},
	})
}

// The wanted values are what nvcc --dryrun shows, where nvcc can compile with the flag at all.
func TestListsAreSplitAsNVCCDoes(t *testing.T) {
	for typed, want := range map[string][]string{
		`-DA=1,B=2`:            {"-DA=1", "-DB=2"},
		`--define-macro=A, B,`: {"-DA", "-DB"},
		`-DA=1\,B`:             {"-DA=1,B"},
		`-DA="x,y",B`:          {`-DA="x,y"`, "-DB"},
		`-DA=\"x\"`:            {`-DA="x"`},
		`-UA,B`:                {"-UA", "-UB"},
		`-DT=pair<int,float>`:  {"-DT=pair<int,float>"},
		`-DF(a,b,c)=a`:         {"-DF(a,b,c)=a"},
	} {
		o, err := newOptions(Request{Arch: "sm_90", Flags: []string{typed}})
		must(t, err)
		equal(t, o.Macros, want)
	}
	o, err := newOptions(Request{Arch: "sm_90", Defines: []string{"A=1,B"}, Flags: []string{"-I/a,/b", "-L", "/c,/d", "-lm,dl"}})
	must(t, err)
	equal(t, [][]string{o.Macros, o.Includes, o.LibraryFolders, o.Link}, [][]string{{"-DA=1,B"}, {"/a", "/b"}, {"/c", "/d"}, {"m", "dl"}})
}

func TestFlagsForOtherProgramsStayWithTheirValues(t *testing.T) {
	flags := []string{
		"-Xcompiler", "-DFOO", "--compiler-options", "-I/a", "-Xcompiler", "-std=gnu++17", "-Xlinker", "-lm", "--linker-options", "-L/b",
		"-Xptxas", "-c", "-Xcompiler=-DBAR",
	}
	o, err := newOptions(Request{Arch: "sm_90", Flags: append(flags, "-DOURS")})
	must(t, err)
	equal(t, o, options{Arch: "sm_90", Flags: flags, Macros: []string{"-DOURS"}})
}

func TestMacrosReachTheCodeInNVCCsOrder(t *testing.T) {
	path := write(t, t.TempDir()+"/k.cu", `
#if A != 1 || B != 2 || !defined(FOO) || !defined(LAST) || !defined(AFTER) || defined(GONE)
#error the macros are not nvcc's
#endif
`)
	compile(t, realCompiler(t), Request{Path: path, Flags: []string{
		"-DA=1,B=2", "-Xcompiler", "-DFOO", "-ULAST", "-DLAST", "-DGONE", "-UGONE", "-DAFTER", "-Xcompiler", "-UAFTER",
	}})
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

func TestMoveFlagPaths(t *testing.T) {
	const typed = `-Ia,b -I c -isystem=d -include e.h -DI=f,G -Xcompiler -If,-O2,-isystem,g -Xcompiler=-Ih -Xptxas -Ii -Ij\,k -I`
	const want = `-I/a,/b -I /c -isystem=/d -include /e.h -DI=f,G -Xcompiler -I/f,-O2,-isystem,/g -Xcompiler=-I/h -Xptxas -Ii -I/j\,k -I`
	equal(t, MoveFlagPaths(strings.Fields(typed), func(path string) string { return "/" + path }), strings.Fields(want))
}
