package hostcall

import (
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"cudakit/internal/toolkit/nvcc"
)

const noDevice = -1

func findCompiler(t *testing.T) *nvcc.Compiler {
	t.Helper()
	compiler, err := nvcc.Find()
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	return compiler
}

// open builds and loads a library, and returns a way to call its functions by the name in the request.
func open(t *testing.T, r nvcc.Request) func(name string, args ...any) error {
	t.Helper()
	r.Arch = "sm_90"
	built, err := findCompiler(t).CompileLibrary(t.Context(), r)
	must(t, err)
	library, err := Open(built.Path)
	must(t, err)
	symbols := map[string]string{}
	for i, name := range r.Functions {
		symbols[name] = built.Functions[i].Symbol
	}
	return func(name string, args ...any) error {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		encoded := make([][]byte, len(args))
		for i, arg := range args {
			if value := reflect.ValueOf(arg); value.Kind() == reflect.Pointer {
				pinner.Pin(arg)
				arg = uint64(uintptr(value.UnsafePointer()))
			}
			encoded[i], err = binary.Append(nil, binary.NativeEndian, arg)
			must(t, err)
		}
		return library.Call(symbols[name], noDevice, encoded)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func failsWith(t *testing.T, err error, code int, text string) {
	t.Helper()
	var failed *Error
	if !errors.As(err, &failed) || failed.Code != code || !strings.Contains(failed.Message, text) {
		t.Errorf("got %#v, want code %d and %q", err, code, text)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestCalls(t *testing.T) {
	call := open(t, nvcc.Request{Path: "testdata/calls.cu", Defines: []string{"STEP=1"}, Functions: []string{
		"apply", "count", "countDown", "pick(int*, char)", "throws", "throwsNumber", "returns", "returnsNumber",
	}})
	t.Run("arguments and defaults", func(t *testing.T) {
		x, affine, stream := [2]float32{1, 2}, [16]float32{2, 1}, []byte(nil)
		must(t, call("apply", &x, int64(2), affine, stream))
		equal(t, x, [2]float32{103, 105})
		must(t, call("apply", &x, int64(1), affine, stream, float32(0)))
		equal(t, x, [2]float32{207, 105})
		failsWith(t, call("apply", &x), 0, "with 1 arguments")
		failsWith(t, call("apply", &x, int32(1), affine, stream), 0, "argument 1 has 4 bytes")
		failsWith(t, call("returnsNumber", int32(1)), 0, "with 1 arguments")
	})
	t.Run("struct by reference", func(t *testing.T) {
		x := make([]float32, 2)
		var pinned runtime.Pinner
		pinned.Pin(&x[0])
		defer pinned.Unpin()
		arguments := [2]uint64{uint64(uintptr(unsafe.Pointer(&x[0]))), 2}
		must(t, errors.Join(call("countDown", arguments), call("countDown", arguments)))
		equal(t, [2]float32(x), [2]float32{2, 2}) // each call has its own copy
	})
	t.Run("overload", func(t *testing.T) {
		var chosen int32
		must(t, call("pick(int*, char)", &chosen, int8(0)))
		equal(t, chosen, 2)
	})
	t.Run("failures", func(t *testing.T) {
		failsWith(t, call("throws", int32(7)), 0, "threw an exception: size 7")
		failsWith(t, call("throwsNumber"), 0, "not a std::exception")
		failsWith(t, call("returns", int32(2)), 2, "returned cudaErrorMemoryAllocation")
		must(t, call("returns", int32(0)))
		must(t, call("returnsNumber"))
	})
	t.Run("libraries stay apart", func(t *testing.T) {
		other := open(t, nvcc.Request{Path: "testdata/calls.cu", Defines: []string{"STEP=10"}, Functions: []string{"count"}})
		var first, second int32
		must(t, errors.Join(call("count", &first), other("count", &second), call("count", &first)))
		equal(t, [2]int32{first, second}, [2]int32{2, 10})
	})
}

func TestKernelsAndVariablesAreRegisteredByTheirSymbols(t *testing.T) {
	compiler := findCompiler(t)
	path := write(t, filepath.Join(t.TempDir(), "k.cu"), `
__constant__ float taps[4];
__managed__ int total;
namespace ns { static __device__ int count; }
namespace { __device__ int hidden; }
template <class T> static __global__ void k(T* x) { *x = taps[1] + total + ns::count++ + hidden++; }
extern "C" __global__ void plain() {}
`)
	for _, flags := range [][]string{nil, {"-rdc=true"}} {
		built, err := compiler.CompileLibrary(t.Context(), nvcc.Request{Path: path, Arch: "sm_90", Kernels: []string{"k<int>", "plain"}, Flags: flags})
		must(t, err)
		library, err := Open(built.Path)
		must(t, err)
		_, err = library.Kernel("absent", 0)
		failsWith(t, err, 0, "no kernel or variable absent")

		// A symbol that is found gets as far as asking for a GPU, which no machine has.
		const absentDevice = 1 << 20
		found := func(_ uint64, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), "choosing the GPU") {
				t.Errorf("with %q: %v", flags, err)
			}
		}
		equal(t, len(built.Variables), 4)
		for _, v := range built.Variables {
			found(library.Variable(v.Symbol, absentDevice))
		}
		for _, k := range built.Kernels {
			found(library.Kernel(k.Symbol, absentDevice))
		}
	}
}

func TestPlainSources(t *testing.T) {
	dir := t.TempDir()
	for name, source := range map[string]string{
		"plain.cpp": "struct float3 { int own; };\nvoid square(int* x) { *x *= *x; }\n",
		"plain.c":   "#include <stdlib.h>\nvoid square(int* restrict x) { int* y = malloc(4); *y = *x; *x *= *y; free(y); }\n",
		"plain.h":   "inline __host__ __device__ void square(int* x) { *x *= *x; }\n",
	} {
		call := open(t, nvcc.Request{Path: write(t, filepath.Join(dir, name), source), Functions: []string{"square"}})
		x := int32(7)
		must(t, call("square", &x))
		equal(t, x, 49)
	}
}

func TestLinkedCode(t *testing.T) {
	compiler := findCompiler(t)
	t.Chdir(t.TempDir())
	write(t, "main.cpp", "extern \"C\" { int first(), second(); void third(int*); }\nvoid sum(int* x) { *x = first() + second(); }\n")
	write(t, "first.c", "int first(void) { int new = 1; return new; }\n")
	build := func(output, source string, flags ...string) {
		t.Helper()
		if log, err := exec.CommandContext(t.Context(), "gcc", append(flags, "-fPIC", "-o", output, write(t, "part.c", source))...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, log)
		}
	}
	build("libthird.so", "void third(int* x) { *x = 3; }\n", "-shared")
	request := nvcc.Request{
		Path: "main.cpp", Arch: "sm_90", Functions: []string{"sum", "third"}, With: []string{"first.c"}, Link: []string{"second.o", "./libthird.so"},
	}
	for digit, want := range map[string]int32{"2": 3, "5": 6} { // with one cache, which must see the object change
		build("second.o", "int second(void) { return "+digit+"; }\n", "-c")
		built, err := compiler.CompileLibrary(t.Context(), request)
		must(t, err)
		equal(t, built.Functions[1].Signature(), "third(int* arg0)")
		library, err := Open(built.Path)
		must(t, err)
		var pinner runtime.Pinner
		x := new(int32)
		pinner.Pin(x)
		must(t, library.Call(built.Functions[0].Symbol, noDevice, [][]byte{binary.NativeEndian.AppendUint64(nil, uint64(uintptr(unsafe.Pointer(x))))}))
		pinner.Unpin()
		equal(t, *x, want)
	}
}
