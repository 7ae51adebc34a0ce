package nvcc

import (
	"strings"
	"testing"
)

func TestScanPreprocessed(t *testing.T) {
	unit := readPreprocessed(strings.ReplaceAll(`# 0 "<built-in>"
# 1 "/cuda/bin/../include/cuda_runtime.h" 1
# 1 "/cuda/include/tool.h" 1
namespace tool __attribute__((visibility("default"))) { inline namespace v1 { GLOBAL void empty() {} } }
# 1 "/usr/include/c.h" 1 3 4
# 1 "/my \"dir\"/k.cu" 1
#pragma once
using namespace tool;
const char* text = R"x(" } GLOBAL void quoted();)x"; int big = 1'000; char brace = '{';
# 7 "/my \"dir\"/k.cu" 3 4
extern "C" { GLOBAL void plain(); GLOBAL void plain() { { } } }
namespace a::b { namespace {
template <class T, bool B = (1 > 2)> static GLOBAL std::enable_if_t<f(B)> __attribute__((launch_bounds(8))) deep(T) {}
template <> GLOBAL void deep<int>(int) {}
template GLOBAL void deep(float);
} }
struct S { int global; }; void host(P<int, 2> global, dim3 d = {1, 2}, bool b = 1 < 2);
`, "GLOBAL", "__attribute__((global))"))
	equal(t, unit.files, []string{"/cuda/bin/../include/cuda_runtime.h", "/cuda/include/tool.h", "/usr/include/c.h", `/my "dir"/k.cu`})
	found := scanDeclarations(unit.code)
	equal(t, found[1].body, "{ { } ")
	equal(t, found[3].values, []string{"", "{1, 2}", "1 < 2"})
	for i := range found {
		found[i].head, found[i].body, found[i].values = "", "", nil
	}
	equal(t, found, []declaration{
		{Name: "plain", Side: asKernel}, {Name: "plain", Side: asKernel, HasBody: true},
		{Name: "a::b::deep", TemplateParams: "<class T, bool B = (1 > 2)>", Params: []string{"T"}, Side: asKernel, HasBody: true},
		{Name: "host", Params: []string{"P<int, 2> global", "dim3 d", "bool b"}, Defaults: 2},
	})
}

func TestParsePTX(t *testing.T) {
	const text = `// Cuda compilation tools, release 13.0, V13.0.88
.version 9.0
.target sm_90
.extern .func (.param .b32 r) vprintf
(
	.param .b64 p
)
;
.extern .shared .align 16 .b8 s[];
.global .b8 table[2] = {1, 2};
.func  (.param .b32 r) callee()
{
	mov.u32 %r1, s; // }
	call.uni callee;
}
.visible .entry first()
.maxntid 8, 1, 1
{
	{
	call.uni callee;
	}
	ld.v2.u32 {%r1, %r2}, [table];
}
.entry second()
{
	mov.u64 %rd1, first;
}
`
	module := parsePTX(text)
	equal(t, module.withCallees("first"), []string{"first", "callee"})
	equal(t, []bool{module.usesDynamicShared("first"), module.usesDynamicShared("second")}, []bool{true, false})
	contains(t, module.excerpt("first"), ".version 9.0\n.target sm_90\n\n.visible .entry first()", "[table];\n}\n\n.func")
	lacks(t, module.excerpt("first"), "second", "vprintf")
}

func TestParseResourceUsage(t *testing.T) {
	equal(t, parseResourceUsage(`ptxas info    : 11 bytes gmem
ptxas info    : Compiling entry function 'a' for 'sm_90'
ptxas info    : Function properties for a
    16 bytes stack frame, 20 bytes spill stores, 24 bytes spill loads
ptxas info    : Used 32 registers, used 1 barriers, 48 bytes cumulative stack size, 128 bytes smem
ptxas info    : Function properties for callee
    32 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Compiling entry function 'b' for 'sm_90'
ptxas info    : Used 4 registers
`), map[string]Kernel{
		"a": {Registers: 32, SharedBytes: 128, LocalBytes: 48, SpillStoreBytes: 24, SpillLoadBytes: 28},
		"b": {Registers: 4},
	})
}

func TestParseEntryInfo(t *testing.T) {
	info := []byte("\x03\x1b\xff\x00" + // some other attribute
		"\x04\x17\x0c\x00\x00\x00\x00\x00\x01\x00\x08\x00\x00\xf0\x11\x00" +
		"\x04\x17\x0c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\x21\x00" +
		"\x04\x05\x0c\x00\x10\x00\x00\x00\x08\x00\x00\x00\x01\x00\x00\x00")
	entry, err := parseEntryInfo(info)
	must(t, err)
	equal(t, entry, cubinEntry{paramSizes: []int64{8, 4}, maxThreads: 128})
	if _, err := parseEntryInfo(info[:len(info)-1]); err == nil {
		t.Error("a cut record was accepted")
	}
}

func TestAssembleSection(t *testing.T) {
	const ptx = "\t.section\t.debug_info\n\t{\n.b32 258\n.b8 1,2 // two\n.b32 .debug_abbrev\n.b16 -2\n\t}\n.b8 9\n"
	equal(t, assembleSection(ptx, ".debug_info"), []byte{2, 1, 0, 0, 1, 2, 0, 0, 0, 0, 0xfe, 0xff})
	equal(t, len(readDebugInfo(ptx).params), 0)
}

func TestWarningsKeepTheirContext(t *testing.T) {
	first, second := "k.cu(1): warning: unused\n  int x;\n      ^", "In file included from k.cu:1:\na.h:1:2: warning: old\n    1 | #warning old"
	equal(t, warningsIn(first+"\n"+second+"\nptxas warning : slow"), []string{first, second, "ptxas warning : slow"})
}

func TestMessagesNameFilesAsTyped(t *testing.T) {
	const message = "/src/k.cu(1) /src/a.h(2) /k.cu(3)"
	equal(t, (&job{Source: "/src/k.cu", shownAs: "./k.cu"}).asTyped(message), "./k.cu(1) ./a.h(2) /k.cu(3)")
	equal(t, (&job{Source: "/top.cu", shownAs: "top.cu"}).asTyped("/top.cu(1) /usr/a.h(2)"), "top.cu(1) /usr/a.h(2)")
}
