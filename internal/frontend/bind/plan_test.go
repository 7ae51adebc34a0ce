package bind_test

import (
	"fmt"
	"slices"
	"testing"

	"cudakit/internal/base/abi"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

const (
	saxpy = "saxpy(int n, float a, const float* x, float* y)"
	blur  = "blur(const float* in, float* out, int w, int h)"
)

// describe spells a case's launch, with buffer i at address i+1.
func describe(c *workload.Case) string {
	at, text := workload.Addresses{}, ""
	for i, b := range c.Buffers {
		at[b.Name], text = launch.Address(i+1), text+fmt.Sprintf(" %s:%v%v", b.Name, b.Type, b.Shape)
	}
	step := c.Steps(at)[0]
	return fmt.Sprintf("<%v,%v,%d> %x%s", step.Geometry.Grid, step.Geometry.Block, step.Geometry.SharedBytes, step.Args, text)
}

func TestFlagsBecomeALaunch(t *testing.T) {
	const first, second = "0100000000000000", "0200000000000000"
	for _, test := range []struct{ file, flags, want string }{
		{saxpy, "n:1000 a=2", "<4,256,0> [e8030000 00000040 " + first + " " + second + "] x:f32[1000] y:f32[1000]"},
		{saxpy, "n=300 a=-0.5f", "<2,256,0> [2c010000 000000bf " + first + " " + second + "] x:f32[300] y:f32[300]"},
		{saxpy, "n:n*n n=4 a=n x=null", "<1,256,0> [04000000 00008040 0000000000000000 " + first + "] y:f32[16]"},
		{saxpy, "n:64 n=n/4 a=0 y=out:n+1", "[10000000 00000000 " + first + " " + second + "] x:f32[64] y:f32[17]"},
		{saxpy, "a=1 x=ramp:512 y=zeros:1", "<2,256,0> [00020000 "},
		{blur, "n:w*h w=2*h h=32 block:16x16 grid:w/16xh/16 out=out:hxw", "<4x2,16x16,0> [" + first + " " + second + " 40000000 20000000] in:f32[2048] out:f32[32 64]"},
		{blur, "D:T=8 n:w*h w=16 h=8 block:TxT grid:cdiv(w,block.x)", "<2,8x8,0>"},
		{"dynamic(float* partial, size_t count)", "n:side*side side=32 shared:block*4 partial=out:grid", "<4,256,1024> [" + first + " 0004000000000000] partial:f32[4]"},
		{"k(View p, half h, bool on)", "n:8 p=3 p.rows=-2 h=1 on=true", "[feff000000000000" + first + "0000404000000000 003c 01] p.data:f32[8]"},
		{"clustered(float* x)", "n:700", "<4,256,0>"},
		{saxpy, "n:8 a=1 grid:2*sms x=const(-inf)", "<20,256,0>"},
		{"k(const void* data)", "n:8 data=random", "data:u8[8]"},
		{"k(float* top)", "top=scratch(-inf):4", "top:f32[4]"},
		{"k(float* q)", "q=random:2x3x4x1", "q:f32[2 3 4 1]"},
		{"k(float4* v, size_t mask)", "n:8 mask=0xffffffffffffffff", "ffffffffffffffff] v:f32[8 4]"},
	} {
		groups, err := plan(t, test.flags, test.file)
		if err != nil {
			t.Errorf("%s: %v", test.flags, err)
			continue
		}
		wantText(t, test.want, describe(groups[0][0]))
	}
}

func TestWhatCannotBeBoundNamesItsRemedy(t *testing.T) {
	for _, test := range []struct{ file, flags, want string }{
		{saxpy, "", "cannot guess n, a of " + saxpy + "; add --n COUNT --arg a=VALUE"},
		{saxpy, "n:8 a=2 alpha=2", "--arg alpha: there is no such parameter in " + saxpy + "; choose from n, a, x, y"},
		{saxpy, "n:2^31 a=2", "--n, for int n: 2147483648 is outside the range of i32"},
		{saxpy, "n:0 a=2", "a size of 0 is out of range"},
		{saxpy, "n:1,000,000 a=2", "ambiguous"},
		{saxpy, "n:8 a=1/n", "divided as integers"},
		{saxpy, "n:8 a=1e39", "outside the range of f32"},
		{saxpy, "n:8 a", "is not NAME=VALUE"},
		{saxpy, "n:8 a=2 x=4096", "write random:4096 or const(4096)"},
		{saxpy, "n:8 a=2 x=zeroes", "is not a buffer"},
		{saxpy, "n:8 a=2 x=in.npy", "to read that file, write @in.npy"},
		{saxpy, "a=2 x=64x100", "write 'random:64x100'"},
		{saxpy, "a=2 x=random:64,100", "write a shape as 'random:64 x 100', or a sweep as random:64,random:100"},
		{saxpy, "a=2 x=random:(64,100)", "(64,100) is no length; write a shape as 64 x 100"},
		{saxpy, "a=2,n=8", "--arg a: a comma starts another value, not another parameter; write --arg n=8"},
		{saxpy, "n:8 a=2 x=out", "cannot be an output"},
		{saxpy, "n:8 a=2 x=random(1,1)", "is empty"},
		{saxpy, "n:8 a=2 x=zeros:2^30x2^30", "past the limit"},
		{saxpy, "n:8 a=2 expect:a=ref.npy", "no such pointer"},
		{saxpy, "n:8 a=2 block:other.cu=64", "none of the files or kernels"},
		{saxpy, "n:8 a=2 block:2048", "--block: a block of 2048 is impossible"},
		{saxpy, "n:8 a=2 block:16x16", "add --grid"},
		{saxpy, "n:1..2^40 a=1..2^40 D:T=1..2^10", "more than 10000 cases"},
		{"k(float* c, int M, int N)", "n:64 M=8", "add --arg N=VALUE"},
		{"k(uchar* x)", "n:257 x=ramp", "256 is outside the range of u8"},
		{"clustered(float* x)", "n:700 grid:3", "no whole number of the kernel's clusters"},
		{saxpy, "n:8 a=2 where:n>8", "--where leaves no case"},
		{saxpy, "n:8 a=2 where:m>8", "the name \"m\" is unknown"},
		{"k(void* data)", "n:8", "--arg data=random for random bytes"},
		{"k(View* views)", "n:8 views=random", "not numbers of one type"},
		{"k(View* views)", "n:8", "not numbers of one type"},
		{"dynamic(float* x)", "n:8", "add --shared"},
	} {
		_, err := plan(t, test.flags, test.file)
		wantText(t, test.want, fmt.Sprint(err))
	}
}

func TestAMistypedNameIsOfferedEveryOther(t *testing.T) {
	s, err := bind.NewSweep(frontend.Source{Build: frontend.Build{Files: []string{"ops.py"}}, Args: []string{"esp=1"}})
	if err != nil {
		t.Fatal(err)
	}
	entry := &bind.Entry{File: "ops.py", Name: "norm", Signature: "norm(tensor x)", Params: []abi.Param{{Name: "x", Type: bind.Tensor}}}
	_, err = bind.Plan(&frontend.Host{}, &bind.Program{Sweep: s, Entries: []*bind.Entry{entry}, OtherNames: []string{"x", "eps", "rows"}}, nil)
	wantText(t, "in norm(tensor x); choose from x, eps, rows", fmt.Sprint(err))
}

func TestSweepsGroupWhatSharesInputs(t *testing.T) {
	groups, err := plan(t, "n:2^10..2^11 a=0.5 D:T=1,2 D:FIXED=3 block:32,64 block:other=128", saxpy, "other(const float* in, float* out, float k, int len)")
	if err != nil || len(groups) != 2 {
		t.Fatalf("got %d groups and %v, want one for each size", len(groups), err)
	}
	var labels []string
	for _, c := range groups[1] {
		labels = append(labels, record.Result{Kernel: c.Kernel, Variant: c.Variant[len(c.Variant)-3:], Params: c.Params, Cache: "cold"}.Label())
	}
	want := []string{
		"saxpy T=1 n=2^11 a=0.5 block=32 seed=42", "saxpy T=1 n=2^11 a=0.5 block=64 seed=42",
		"saxpy T=2 n=2^11 a=0.5 block=32 seed=42", "saxpy T=2 n=2^11 a=0.5 block=64 seed=42",
		"other T=1 n=2^11 a=0.5 block=128 seed=42", "other T=2 n=2^11 a=0.5 block=128 seed=42",
	}
	if !slices.Equal(labels, want) {
		t.Errorf("got %q, want %q", labels, want)
	}
	first, other := groups[1][0], groups[1][4]
	wantText(t, " 0000003f 00080000] in:f32[2048] out:f32[2048]", describe(other))
	wantText(t, "in for x, out for y, len for n, k for a", other.Notes.Texts()...)
	if first.Buffers[0].Content != other.Buffers[0].Content || first.Buffers[0].Content == first.Buffers[1].Content {
		t.Errorf("got %v and %v, want equal contents for peers only", first.Buffers, other.Buffers)
	}
}

func TestRandomIntegersIndexEveryBuffer(t *testing.T) {
	groups, err := plan(t, "n:1000 bins=zeros:64 total=zeros:1", "k(const int* keys, int* bins, int* total)")
	if err != nil {
		t.Fatal(err)
	}
	if got := groups[0][0].Buffers[0].Content; got != (workload.Random{Seed: 42, High: 64}) {
		t.Errorf("got %+v, want integers below 64", got)
	}
	wantText(t, "random integers below 64 in keys", groups[0][0].Notes.Texts()...)
}

func TestAPointerCalledGridIsRecordedAsGiven(t *testing.T) {
	groups, err := plan(t, "n:1000 grid=zeros,random", "k(float* grid, int n)")
	if err != nil || len(groups) != 2 {
		t.Fatalf("got %d groups and %v, want one for each fill", len(groups), err)
	}
	if got := groups[1][0].Params["arg.grid"]; got != "random" {
		t.Errorf("arg.grid is %v, want random", got)
	}
}

func TestAnIntegerIsRecordedWithItsSign(t *testing.T) {
	for text, want := range map[string]string{
		"2^63": "9223372036854775808", "0xffffffffffffffff": "18446744073709551615", "9223372036854775807": "9223372036854775807",
	} {
		groups, err := plan(t, "n:8 step=-1 mask="+text, "k(float* x, int step, size_t mask)")
		if err != nil {
			t.Fatal(err)
		}
		if params := groups[0][0].Params; params.Text("mask") != want || params.Text("step") != "-1" {
			t.Errorf("mask=%s is recorded as %v", text, params)
		}
	}
}

func TestABadSettingFailsOnlyItsOwnCase(t *testing.T) {
	groups, err := plan(t, "n:64 a=2 D:BROKEN=0,1 block:64,2048,32 where:block!=32", saxpy)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range groups[0] {
		got = append(got, fmt.Sprintf("%s %s %v %.19v", c.Kernel, c.Variant[len(saxpy)+1:], c.Params["block"], c.Err))
	}
	want := []string{
		"saxpy BROKEN=0 64 <nil>", "saxpy BROKEN=0 2048 --block: a block of", "saxpy BROKEN=1 64 it does not compile", "saxpy BROKEN=1 2048 it does not compile",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInputIsNotMatchedWithAnOutput(t *testing.T) {
	groups, err := plan(t, "n:8", "first(const float* x, float* y)", "second(float* out, const float* in)")
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, "in for x, out for y", groups[0][1].Notes.Texts()...)
}
