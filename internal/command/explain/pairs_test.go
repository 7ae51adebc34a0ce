package explain_test

import (
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/tool"
	"cudakit/internal/cli"
	"cudakit/internal/command/explain"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
)

const (
	slowKernels = "../../../examples/slow.cu"
	asCommand   = "CUDAKIT_TEST_AS_COMMAND"
)

var update = flag.Bool("update", false, "on a GPU, save ncu's output in testdata")

// TestMain lets the test binary stand in for cudakit and its workers.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main(os.Args[1:], launch.Select))
	}
	os.Exit(m.Run())
}

// trial is a command on slow.cu, and what must hold of its results, whether ncu is live or saved.
type trial struct {
	name, flags string
	check       func(*testing.T, []record.Result)
}

// trials give a block, as trying others would only take time.
func trials() []trial {
	return []trial{
		{"uncoalesced", "--kernel by_columns,by_rows --n 2^24 --block 256", pair(explain.Uncoalesced, "times the 32-byte sectors")},
		{"bank-conflicts", "--kernel transpose<0>,transpose<1> --n 2^24 --block 32x8 --grid 128x128", pair(explain.BankConflicts, "32 times")},
		{"small-grid", "--kernel scale --n 2^22 --grid 16,16384 --block 256", pair(explain.SmallGrid, "has 16 blocks")},
		{"last-wave", "--kernel iterate --n 2^24 --block 1024 --grid 2*sms+1,2*sms", pair(explain.SmallGrid, "waves has only 1.")},
		{"occupancy", "--kernel staged<12000>,staged<256> --n 2^24 --block staged<12000>=128", pair(explain.Occupancy, "of shared memory")},
		{"divergence", "--kernel branch_by_thread,both_in_turn --n 2^24 --grid both_in_turn=n/512 --block 256", pair(explain.Divergence, "different paths")},
		{"local-array", "--kernel binned<false>,binned<true> --n 2^24 --block 256", pair(explain.LocalMemory, "keeps an array")},
		{"spills", "--kernel many_values<8>,many_values<2> --n 2^20 --block 256", pair(explain.LocalMemory, "spills")},
		{"fp64", "--kernel double_literals,float_literals --n 2^24 --block 256", pair(explain.FP64, "doubles")},
		{"atomics", "--kernel atomic_each,atomic_last --n 2^20 --arg sum=zeros:1 --grid atomic_last=128 --block 256", pair(explain.Atomics, "queue in L2")},
		{"shared-atomics", "--kernel center<false>,center<true> --n 2^22 --block 256", pair(explain.Atomics, "shared memory")},
		{"barriers", "--kernel warps_take_turns,warps_at_once --n 2^24 --block 1024", pair(explain.Barriers, "32 barriers")},
		{"exact-math", "--kernel attract_exactly,attract_quickly --n 2^22", checkFastMath},
		{"power", "--kernel cubes<false>,cubes<true> --n 2^24 --block 256", pair(explain.ExactMath, "exact powf")},
		{"integer-division", "--kernel digit_sum<false>,digit_sum<true> --n 2^24 --arg base=8 --block 256", pair(explain.IntegerDivision, "dividing")},
		{"indexing", "--kernel clamp_all,clamp_edges --n 2^24 --block 256", pair(explain.Indexing, "loop counters")},
		{"gather", "--kernel look_up --n 2^24 --block 256", checkGather},
		{"stages", "--call stages --n 2^20 --arg repeats=2,20", checkStages},
		{"tensor", "--kernel tensor_products --n 2^24 --grid n/2048 --block 256", checkTensor},
		{"function", "--call three_launches --n 2^24", checkFunction},
	}
}

// pair requires that the slow kernel gets a finding first, on its marked line, and the repaired one not at all.
func pair(kind, says string) func(*testing.T, []record.Result) {
	return func(t *testing.T, results []record.Result) {
		t.Helper()
		slow, repaired := results[0], results[1]
		checkFirst(t, slow, kind, slow.Kernel)
		if !strings.Contains(slow.Findings[0].Detail, says) {
			t.Errorf("the evidence is %q, want %q in it", slow.Findings[0].Detail, says)
		}
		if kind == explain.Uncoalesced && !strings.Contains(slow.Findings[0].Remedy, "neighbouring threads") {
			t.Errorf("the remedy is %q", slow.Findings[0].Remedy)
		}
		if slices.ContainsFunc(repaired.Findings, func(f record.Finding) bool { return f.Kind == kind }) {
			t.Errorf("the repaired kernel has %+v", repaired.Findings)
		}
		if repaired.Kernel == "scale" || repaired.Kernel == "iterate" {
			checkAtLimit(t, repaired)
		}
	}
}

func checkFirst(t *testing.T, r record.Result, kind, kernel string) {
	t.Helper()
	if len(r.Findings) == 0 {
		t.Fatalf("%s has no finding: %+v", kernel, r.Explanation.Kernels[0].Limits)
	}
	f := r.Findings[0]
	if f.Kind != kind || filepath.Base(f.File) != "slow.cu" || !strings.HasSuffix(f.Source, "// here: "+kernel) || f.Remedy == "" || f.Experiment == "" {
		t.Errorf("want %s first, on the marked line of %s; got %+v", kind, kernel, r.Findings)
	}
}

func checkAtLimit(t *testing.T, r record.Result) {
	t.Helper()
	want := map[string]record.Bound{"scale": record.BoundMemory, "iterate": record.BoundCompute}[r.Kernel]
	if k := r.Explanation.Kernels[0]; !k.AtLimit || r.Bound != want || len(r.Findings) > 0 {
		t.Errorf("%s is not at its limit of %s: %s, %+v", r.Kernel, want, r.Bound, r.Findings)
	}
}

func checkAmount(t *testing.T, what string, got *float64, want, tolerance float64) {
	t.Helper()
	if got == nil {
		t.Errorf("the %s are unknown", what)
	} else if math.Abs(*got-want) > tolerance*want {
		t.Errorf("the %s are %.0f, want %.0f", what, *got, want)
	}
}

func checkTensor(t *testing.T, results []record.Result) {
	const tiles = 1 << 24 / 256
	r := results[0]
	checkAmount(t, "operations", r.Explanation.Operations, tiles*64*2*16*16*16, 0)
	if r.ComputeUnit != "tensor" || r.GFLOPPerS == nil {
		t.Errorf("its unit is %q", r.ComputeUnit)
	}
}

func checkFunction(t *testing.T, results []record.Result) {
	r := results[0]
	checkFirst(t, r, explain.Uncoalesced, "by_columns")
	checkAmount(t, "operations", r.Explanation.Operations, 3<<24, 0)
	kernels := r.Explanation.Kernels
	if len(kernels) != 2 || kernels[0].Name != "by_rows" || kernels[0].Count != 2 {
		t.Fatalf("its kernels are %+v", kernels)
	}
	dram := slices.IndexFunc(kernels[0].Limits, func(l record.Limit) bool { return l.Name == record.LimitDRAM })
	// These are of one launch. What it finds in L2, or leaves there for the next, is not DRAM traffic.
	const buffers = 8 << 24
	if bytes := *kernels[0].Limits[dram].Bytes; bytes < 0.85*buffers || bytes > 1.03*buffers {
		t.Errorf("by_rows moves %.0f bytes through DRAM", bytes)
	}
}

func checkFastMath(t *testing.T, results []record.Result) {
	pair(explain.ExactMath, "sqrtf")(t, results)
	r := results[0]
	if k := r.Explanation.Kernels[0]; k.AtLimit || r.Bound != record.BoundCompute || k.Mix[0].Name != "float" {
		t.Errorf("it is bound by %s, with %+v", r.Bound, k.Mix)
	}
	if len(r.Tried) != 3 || r.Tried[0].Change != "--nvcc-flag --use_fast_math" || !r.Tried[0].Offered || r.Tried[0].Error.Absolute == 0 {
		t.Errorf("it tried %+v, and ruled out %+v", r.Tried, r.Explanation.Rejected)
	}
}

func checkGather(t *testing.T, results []record.Result) {
	r := results[0]
	checkFirst(t, r, explain.Uncoalesced, "look_up")
	if !strings.Contains(r.Findings[0].Remedy, "Sort or bucket the indexes") {
		t.Errorf("the remedy is %q", r.Findings[0].Remedy)
	}
	// DRAM moves far more than the buffers hold, which must not raise the floor.
	k := r.Explanation.Kernels[0]
	dram := k.Limits[slices.IndexFunc(k.Limits, func(l record.Limit) bool { return l.Name == record.LimitDRAM })]
	if *dram.Bytes < 2*float64(r.Bytes) {
		t.Errorf("DRAM moves only %v bytes", *dram.Bytes)
	}
	checkAmount(t, "floor's µs", k.FloorUS, *dram.TimeUS*float64(r.Bytes) / *dram.Bytes, 0.01)
}

// checkStages has one function whose launches are all counted, and one with too many for that.
func checkStages(t *testing.T, results []record.Result) {
	const buffer = 4 << 20
	for _, r := range results {
		kernels := r.Explanation.Kernels
		if len(kernels) != 2 || kernels[1].Name != "stage<1>" || kernels[1].Mix == nil {
			t.Fatalf("its kernels are %+v", kernels)
		}
		for i, k := range kernels {
			bytes := *k.Limits[slices.IndexFunc(k.Limits, func(l record.Limit) bool { return l.Name == record.LimitDRAM })].Bytes
			// On a flushed cache a later stage would move two buffers. As it is, L2 only writes some lines back.
			if i == 0 && bytes < buffer || i == 1 && bytes > buffer/2 {
				t.Errorf("%s moves %.0f bytes through DRAM", k.Name, bytes)
			}
		}
	}
}

func (c trial) require(t *testing.T, results []record.Result) {
	t.Helper()
	for _, r := range results {
		if r.Explanation == nil || !r.Explanation.Counters || len(r.Explanation.Unseen) > 0 && r.Params.Text("repeats") != "20" {
			t.Fatalf("%s was not fully counted: %s %+v", r.Kernel, r.Reason, r.Explanation)
		}
	}
	c.check(t, results)
}

func TestTrialsOnAGPU(t *testing.T) {
	devicetest.NeedGPU(t, "its counters")
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	for _, c := range trials() {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			if *update {
				keepOutputOfNCU(t, dir)
			}
			r := explained(t, dir, append([]string{slowKernels}, strings.Fields(c.flags)...)...)
			if *update {
				save(t, c.name, dir, r)
			}
			c.require(t, r.Results)
			if repaired := r.Results[len(r.Results)-1]; repaired.Group == 0 && len(r.Results) > 1 && repaired.Verified != record.VerifiedFull {
				t.Errorf("the repaired kernel was not shown to agree with the slow one: %v", repaired.Warnings)
			}
		})
	}
}

func TestABuiltinOnAGPU(t *testing.T) {
	devicetest.NeedGPU(t, "its counters")
	r := explained(t, t.TempDir(), "add", "--n", "2^26")
	if e := r.Results[0].Explanation; !e.Counters || len(e.Unseen) > 0 {
		t.Fatalf("it was not fully counted: %+v", e)
	}
	checkAmount(t, "bytes", r.Results[0].Explanation.Bytes, 12<<26, 0.05)
	checkAmount(t, "operations", r.Results[0].Explanation.Operations, 1<<26, 0.01)
}

// explained runs the command, and skips the test where there are no counters to be had.
func explained(t *testing.T, dir string, args ...string) *record.Record {
	t.Helper()
	saved := filepath.Join(dir, "record.json")
	cmd := exec.Command(os.Args[0], slices.Concat([]string{"explain"}, args, []string{"--save", saved})...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
	r, err := record.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	if unseen := strings.Join(r.Results[0].Explanation.Unseen, ""); strings.Contains(unseen, "ERR_NVGPUCTRPERM") || strings.Contains(unseen, "ncu was not found") {
		t.Skip(unseen)
	}
	return r
}

const tritonColumns = `import torch, triton, triton.language as tl

@triton.autotune(configs=[triton.Config({}, num_warps=count) for count in (4, 8)], key=[])
@triton.jit
def column(x, y):
    at = tl.program_id(0) + tl.arange(0, 1024) * 4096
    tl.store(y + at, 2 * tl.load(x + at))  # here

def twice(x):
    y = torch.empty_like(x)
    column[(4096,)](x, y)
    return y
`

// Only the function's own launch counts, and none of its autotuning or of cudakit's checks.
func TestATritonKernelOnAGPU(t *testing.T) {
	devicetest.NeedGPU(t, "its counters")
	if exec.Command(tool.Python(), "-c", "import triton").Run() != nil {
		t.Skip("needs Triton")
	}
	dir := t.TempDir()
	source := filepath.Join(dir, "columns.py")
	must(0, os.WriteFile(source, []byte(tritonColumns), 0o644))
	r := explained(t, dir, source, "--call", "twice", "--arg", "x=random:1024 x 4096").Results[0]
	checkAmount(t, "operations", r.Explanation.Operations, 1<<22, 0)
	if len(r.Findings) == 0 || r.Findings[0].Kind != explain.Uncoalesced || !strings.HasSuffix(r.Findings[0].Source, "# here") {
		t.Errorf("its findings are %+v", r.Findings)
	}
}
