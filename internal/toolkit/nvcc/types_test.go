package nvcc

import (
	"fmt"
	"strings"
	"testing"

	"cudakit/internal/base/abi"
)

// layout spells out all that a caller relies on in a type, other than its name.
func layout(t *abi.Type) string {
	var text string
	switch t.Kind {
	case abi.Scalar:
		text = t.Scalar.String()
	case abi.Pointer:
		text = "*" + layout(t.Elem)
	case abi.Array:
		text = fmt.Sprintf("[%d]%s", t.Len, layout(t.Elem))
	case abi.Struct:
		var fields []string
		for _, f := range t.Fields {
			fields = append(fields, fmt.Sprintf("%s@%d:%s", f.Name, f.Offset, layout(f.Type)))
		}
		text = fmt.Sprintf("%d{%s}", t.Size, strings.Join(fields, " "))
	case abi.Opaque:
		text = fmt.Sprintf("?%d", t.Size)
	}
	if t.Const {
		return "const " + text
	}
	return text
}

func layouts(params []abi.Param) string {
	var all []string
	for _, p := range params {
		all = append(all, layout(p.Type))
	}
	return strings.Join(all, ", ")
}

func TestParameterTypes(t *testing.T) {
	compiler := realCompiler(t)
	module := compile(t, compiler, Request{Path: "testdata/types.cu"})
	want := [][2]string{
		{"characters(int w, unsigned short s, unsigned int l)", "i32, u16, u32"},
		{"copied(Copied c)", "4{n@0:i32}"},
		{"enums(Mode mode, Sign sign)", "u8, i32"},
		{"floats(float a, const double b, half c, __nv_bfloat16 d)", "f32, const f64, f16, bf16"},
		{"integers(char a, signed char b, unsigned char c, short d, unsigned short e, int f, unsigned int g, " +
			"long h, unsigned long long i, size_t j, int64_t k, bool l)", "i8, i8, u8, i16, u16, i32, u32, i64, u64, u64, i64, bool"},
		{"large(float* out, Large table)", "*f32, 8000{values@0:[2000]f32}"},
		{"largeUnused(int before, Large arg1, float after)", "i32, ?8000, f32"},
		{"opaque(Either either, Flags flags, int& ref, void (*)(int) call, __int128 wide)", "?4, 8{whole@0:i32 low@4:?4}, ?8, ?8, ?16"},
		{"pack<int, float>(int item0, float item1)", "i32, f32"},
		{"pointers(const float* x, void* raw, int* const* table, float(*)[4] rows)", "*const f32, *?0, *const *i32, *[4]f32"},
		{"structs(const Shape shape, Node list)",
			"const 72{rows@0:i32 weights@8:[2][3]f64 pad@56:4{first@0:i16 second@2:i16} data@64:*const f32}, 16{next@0:*?16 value@8:f32}"},
		{"unnamed(int arg0_, float arg0, char* arg2)", "i32, f32, *i8"},
		{"vectors(half2 a, __nv_bfloat162 b, float4 c, uchar3 d)",
			"4{x@0:f16 y@2:f16}, 4{x@0:bf16 y@2:bf16}, 16{x@0:f32 y@4:f32 z@8:f32 w@12:f32}, 3{x@0:u8 y@1:u8 z@2:u8}"},
	}
	if len(module.Kernels) != len(want) {
		t.Fatalf("got %q", signatures(module.Kernels))
	}
	for i, k := range module.Kernels {
		// Only some versions of nvcc give a type its namespace.
		equal(t, [2]string{strings.ReplaceAll(k.Signature(), "geo::", ""), layouts(k.Params)}, want[i])
	}
	equal(t, module.Warnings, nil)
	equal(t, compile(t, compiler, Request{Path: "testdata/types.cu"}).Kernels, module.Kernels)
}

func TestParametersAgreeWithTheCubin(t *testing.T) {
	const symbol = "_Z1kPKf4PairIifEm" // k(const float*, Pair<int, float>, unsigned long)
	sizes := []int64{8, 12, 8}
	fromSymbol := Kernel{Name: "k", Params: paramsForSizes(nil, mangledTypes(symbol), sizes)}
	equal(t, fromSymbol.Signature(), "k(const float* arg0, Pair<int, float> arg1, unsigned long arg2)")
	equal(t, layouts(fromSymbol.Params), "*const f32, ?12, u64")

	wrongSize := []abi.Param{{Name: "x", Type: namedType("int")}, {Name: "y", Type: namedType("int")}}
	equal(t, layouts(paramsForSizes(wrongSize, mangledTypes("plain"), []int64{4, 8})), "i32, ?8")
	equal(t, layouts(paramsForSizes(wrongSize, nil, []int64{2})), "?2")
	equal(t, layouts(paramsForSizes(wrongSize[:1], nil, []int64{4, 4})), "?4, ?4")
	equal(t, mangledTypes("_Z1kv"), nil)
}

func TestLibrariesNarrowFloatsAreNoIntegers(t *testing.T) {
	path := write(t, t.TempDir()+"/k.cu", `#include <cuda_fp8.h>
namespace c10 {
struct alignas(2) Half { unsigned short x; Half() = default; };
struct alignas(2) BFloat16 { unsigned short x; };
struct Float8_e4m3fn { unsigned char x; };
struct Float8_e5m2 { unsigned char x; };
}
namespace at { using namespace c10; }
namespace mine { struct Half { int first, last; }; }
struct Params { at::Half* data; };
#define PARAMS const at::Half* a, at::BFloat16 b, at::Float8_e4m3fn* c, at::Float8_e5m2* d, Params e, mine::Half f, __nv_fp8x2_e4m3* g
extern "C" __global__ void k(PARAMS) {}
void call(PARAMS) {}
`)
	built := library(t, realCompiler(t), Request{Path: path, Kernels: []string{"k"}, Functions: []string{"call"}})
	const want = "*const f16, bf16, *e4m3, *e5m2, 8{data@0:*f16}, 8{first@0:i32 last@4:i32}, *2{x@0:e4m3 y@1:e4m3}"
	equal(t, layouts(built.Kernels[0].Params), want)
	equal(t, layouts(built.Functions[0].Params), want)
}
