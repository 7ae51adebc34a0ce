package nvcc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// valueKernel shows in its parameter's size which value of the macro VALUE was compiled.
const valueKernel = "#ifndef VALUE\n#define VALUE 1\n#endif\nstruct S { char bytes[VALUE]; };\n__global__ void k(S s) {}\n"

// Each change leaves every file that the first build read as it was, or is to a file that the
// preprocessor's output does not name.
func TestAChangeOutsideTheFilesReadGivesNewCode(t *testing.T) {
	const two = "#define VALUE 2\n"
	type files = map[string]string
	for name, tc := range map[string]struct {
		source        string
		before, after files // a name that starts with $ is a variable
		flags         []string
	}{
		"a header that __has_include sought": {
			source: "#if __has_include(\"fast.h\")\n" + two + "#endif\n", after: files{"fast.h": ""},
		},
		"a header nearer to an included one": {
			source: "#include <sub/a.h>\n", flags: []string{"-Ilib"},
			before: files{"lib/sub/a.h": "#include \"b.h\"\n", "lib/b.h": ""}, after: files{"lib/sub/b.h": two},
		},
		"a header that hides the system's": {
			source: "#include <iso646.h>\n", flags: []string{"-Ilib"}, after: files{"lib/iso646.h": two},
		},
		"the second of two equal headers": {
			source: "#include \"a.h\"\n#include \"b.h\"\n",
			before: files{"a.h": "#pragma once\n", "b.h": "#pragma once\n"}, after: files{"b.h": "#pragma once\n" + two},
		},
		"a header for the device alone": {
			source: "#if defined(__CUDA_ARCH__) && __has_include(\"d.h\")\n" + two + "#endif\n", after: files{"d.h": ""},
		},
		"CPATH": {
			source: "#include <v.h>\n", before: files{"a/v.h": "", "b/v.h": two, "$CPATH": "a"}, after: files{"$CPATH": "b"},
		},
		"nvcc's option file": {
			before: files{"flags": "-DVALUE=1", "$NVCC_APPEND_FLAGS": "--options-file flags"}, after: files{"flags": "-DVALUE=2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			compiler := realCompiler(t)
			t.Chdir(t.TempDir())
			apply(t, tc.before)
			request := Request{Path: write(t, "k.cu", tc.source+valueKernel), Flags: tc.flags}
			sizeAndCached := func() []any {
				module := compile(t, compiler, request)
				return []any{module.Kernels[0].Params[0].Type.Size, module.Cached}
			}
			equal(t, sizeAndCached(), []any{int64(1), false})
			equal(t, sizeAndCached(), []any{int64(1), true})
			apply(t, tc.after)
			equal(t, sizeAndCached(), []any{int64(2), false})
		})
	}
}

func apply(t *testing.T, changes map[string]string) {
	t.Helper()
	const oneTime = "2020-01-01" // #pragma once takes files for the same only if their times are
	for name, text := range changes {
		if variable, found := strings.CutPrefix(name, "$"); found {
			t.Setenv(variable, text)
		} else {
			shell(t, "touch -d "+oneTime+" "+write(t, name, text))
		}
	}
}

func shell(t *testing.T, command string) {
	t.Helper()
	if output, err := exec.Command("sh", "-c", command).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func TestOtherCommandsGiveANewBuild(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	gcc, err := exec.LookPath("gcc")
	must(t, err)
	here, err := os.Getwd()
	must(t, err)
	wrapper := "#!/bin/sh\nexec " + gcc + " \"$@\"\n"
	apply(t, map[string]string{"bin/gcc": wrapper, "$PATH": here + "/bin:" + os.Getenv("PATH"), "$NVCC_CCBIN": "gcc",
		"ptxas.txt": "-O3", "outer.txt": "@inner.txt", "inner.txt": "-O2"})
	request := Request{Path: write(t, "k.cu", emptyKernel), Flags: []string{"-Xptxas", "-optf=ptxas.txt", "-Xcompiler", "@outer.txt"}}
	compile(t, compiler, request)
	for name, text := range map[string]string{
		"$PTXAS_FLAGS": "-maxrregcount=24", "ptxas.txt": "-O1", "inner.txt": "-O3", "bin/gcc": wrapper + "# newer\n",
	} {
		equal(t, []any{name, compile(t, compiler, request).Cached}, []any{name, true})
		apply(t, map[string]string{name: text})
		equal(t, []any{name, compile(t, compiler, request).Cached}, []any{name, false})
	}

	// None of these can change the code.
	apply(t, map[string]string{"notes.h": "", "$PATH": os.Getenv("PATH") + ":/nowhere", "$LD_LIBRARY_PATH": "/nowhere"})
	equal(t, compile(t, compiler, request).Cached, true)
}

func TestALibraryIsConfirmedInEveryPart(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	must(t, err)
	archive := func(folder, value string) func() {
		return func() {
			write(t, folder+"/v.c", "int value(void) { return "+value+"; }\n")
			shell(t, "cd "+folder+" && gcc -fPIC -c v.c && ar rc libv.a v.o")
		}
	}
	seeks := func(header string) string {
		return "#if __has_include(\"" + header + "\")\nint found_" + header + ";\n#endif\n"
	}
	archive("second", "1")()
	t.Setenv("LIBRARY_PATH", here+"/first:"+here+"/second")
	request := Request{
		Path: write(t, "k.cu", "#ifndef __CUDA_ARCH__\n"+seeks("h1")+"#endif\nextern \"C\" int value();\nvoid f(int* x) { *x = value(); }\n"),
		With: []string{write(t, "a.cpp", seeks("h2")), write(t, "b.c", seeks("h3"))}, Functions: []string{"f"}, Link: []string{"v"},
	}
	files := library(t, compiler, request).Files
	equal(t, files, []string{here + "/k.cu", here + "/a.cpp", here + "/b.c", here + "/second/libv.a"})
	for _, change := range []struct {
		name string
		make func()
	}{
		{"the host's pass", func() { write(t, "h1", "") }},
		{"C++ beside it", func() { write(t, "h2", "") }},
		{"C beside it", func() { write(t, "h3", "") }},
		{"a flag that redirects each command", func() { t.Setenv("NVCC_APPEND_FLAGS", "--threads 4 -DA") }},
		{"the archive", archive("second", "2")},
		{"an archive that hides it", archive("first", "3")},
	} {
		equal(t, []any{change.name, library(t, compiler, request).Cached}, []any{change.name, true})
		change.make()
		equal(t, []any{change.name, library(t, compiler, request).Cached}, []any{change.name, false})
	}

	// Debug information names the working folder, which does not change the code.
	request.Path, request.With = here+"/k.cu", []string{here + "/a.cpp", here + "/b.c"}
	t.Chdir("first")
	equal(t, library(t, compiler, request).Cached, true)
}

func TestAnotherPyTorchGivesANewBuild(t *testing.T) {
	compiler, root := realCompiler(t), t.TempDir()
	write(t, root+"/1/torch/include/torch/extension.h", "#define VALUE 1\n")
	write(t, root+"/2/torch/include/torch/extension.h", "#define VALUE 2\n")
	t.Setenv(pythonVariable, write(t, root+"/python", "#!/bin/sh\nprintf \""+root+"/$ACTIVE/%s\\n\" torch python include\n"))
	request := Request{Path: write(t, root+"/k.cu", "#include <torch/extension.h>\n"+valueKernel)}
	t.Setenv("ACTIVE", "1")
	compile(t, compiler, request)
	equal(t, compile(t, compiler, request).Cached, true)
	t.Setenv("ACTIVE", "2")
	equal(t, compile(t, compiler, request).Kernels[0].Params[0].Type.Size, 2)
}

func TestAFileThatTheAssemblerReadsIsNeverStale(t *testing.T) {
	compiler := realCompiler(t)
	t.Chdir(t.TempDir())
	request := Request{Functions: []string{"f"}, Path: write(t, "k.cpp",
		`asm(".data\ntable: .incbin \"table.bin\"\n.text"); extern "C" char table[]; void f(char** x) { *x = table; }`)}
	for _, text := range []string{"the first table", "the second table"} {
		write(t, "table.bin", text)
		built, err := os.ReadFile(library(t, compiler, request).Path)
		must(t, err)
		equal(t, strings.Contains(string(built), text), true)
	}
}

func TestASessionConfirmsOnce(t *testing.T) {
	dir := t.TempDir()
	spy := write(t, dir+"/nvcc", "#!/bin/sh\necho >>'"+dir+"/calls'\nexec '"+realCompiler(t).Path+"' \"$@\"\n")
	request := Request{Path: write(t, dir+"/k.cu", "#include <v.h>\n"+valueKernel), Env: []string{"CPATH=" + dir}}
	write(t, dir+"/v.h", "")
	startsNVCC := func(session string) bool {
		compile(t, &Compiler{Path: spy, Session: session}, request)
		return os.Remove(filepath.Join(dir, "calls")) == nil
	}
	equal(t, []bool{startsNVCC("a"), startsNVCC("a"), startsNVCC("b"), startsNVCC("b")}, []bool{true, false, true, false})
	write(t, dir+"/v.h", "#define VALUE 2\n")
	equal(t, startsNVCC("b"), true)
}

func TestOurOwnAndRelocatableCodeAreConfirmed(t *testing.T) {
	compiler := realCompiler(t)
	dir := t.TempDir()
	request := Request{Path: write(t, dir+"/k.cu", "__global__ void k(const char** x) { *x = __FILE__; }\n"), Flags: []string{"-rdc=true"}}
	for _, wantCached := range []bool{false, true} {
		equal(t, compile(t, compiler, request).Cached, wantCached)
		module, err := compiler.CompileSource(t.Context(), os.DirFS(dir), "k.cu", "k", testArch(), nil)
		must(t, err)
		equal(t, module.Cached, wantCached)
	}
}
