package main

// The corpus in testdata/corpus holds right and wrong kernels, which `cudakit check` must tell apart
// with no help. A comment such as this one gives the flags of one command:
//
//	// check: --kernel 'sum,right_tree,
//	//   wrong_tail' --n 1000
//
// The first kernel is the reference, and each of the others is named right_... or wrong_.... A right
// kernel differs from the reference only in rounding. A wrong one is off by much more, on inputs
// between 0 and 1 or on those between -1 and 1.

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/expr"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
	"cudakit/internal/toolkit/nvcc"
)

// corpusCheck is one `check:` comment.
type corpusCheck struct {
	file    string
	flags   []string
	kernels []string // the reference first
}

var checkComment = regexp.MustCompile(`(?m)^// check: (.*(?:\n//   .*)*)`)

func readCorpus(t *testing.T) (checks []corpusCheck) {
	t.Helper()
	files, _ := filepath.Glob("testdata/corpus/*.cu")
	unwrap := strings.NewReplacer(",\n//   ", ",", "\n//   ", " ")
	for _, file := range files {
		for _, comment := range checkComment.FindAllStringSubmatch(readCheckoutFile(t, file), -1) {
			flags := example{line: "cudakit " + unwrap.Replace(comment[1])}.args()
			if len(flags) < 2 || flags[0] != "--kernel" {
				t.Fatalf("%s: a check must start with --kernel:\n%s", file, comment[0])
			}
			checks = append(checks, corpusCheck{file, flags, expr.SplitList(flags[1])})
		}
	}
	if len(checks) == 0 {
		t.Fatal("found no checks in testdata/corpus")
	}
	return checks
}

func TestCorpusIsJudgedRightly(t *testing.T) {
	devicetest.NeedGPU(t, "the corpus of right and wrong kernels")
	cache := t.TempDir()
	turns := make(chan struct{}, 4)
	for _, c := range readCorpus(t) {
		t.Run(filepath.Base(c.file)+"/"+c.kernels[0], func(t *testing.T) {
			// The parent is not parallel, so these never share the GPU with a test that times.
			t.Parallel()
			turns <- struct{}{}
			defer func() { <-turns }()
			for i, result := range c.run(t, cache) {
				judgeCorpusResult(t, c.kernels[i], result)
			}
		})
	}
}

// run returns a result for each kernel, in order.
func (c corpusCheck) run(t *testing.T, cache string) []record.Result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "cudakit", slices.Concat([]string{"check", c.file}, c.flags, []string{"--format", "json"})...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "CUDAKIT_CACHE_DIR="+cache), &stderr
	stdout, exit := cmd.Output()
	var got struct{ Results []record.Result }
	if err := json.Unmarshal(stdout, &got); err != nil || len(got.Results) != len(c.kernels) {
		t.Fatalf("%s\ngave %d results, want %d (%v; JSON: %v)\n%s", cmd, len(got.Results), len(c.kernels), exit, err, &stderr)
	}
	if code := cmd.ProcessState.ExitCode(); code != 1 {
		t.Errorf("%s\nexit code %d, want 1 for its wrong kernels\n%s", cmd, code, &stderr)
	}
	return got.Results
}

func judgeCorpusResult(t *testing.T, kernel string, r record.Result) {
	t.Helper()
	good := r.Status == record.OK // all that is asked of the reference
	switch {
	case strings.HasPrefix(kernel, "right_"):
		good = good && r.Verified == record.VerifiedFull
	case strings.HasPrefix(kernel, "wrong_"):
		good = r.Verified == record.VerifiedFailed
	}
	if !good {
		t.Errorf("%s is misjudged: status %s, verified %s, reason %q, warnings %q", kernel, r.Status, r.Verified, r.Reason, r.Warnings)
	}
	if r.Error != nil && r.Status == record.OK {
		t.Logf("%s used %.3g of its tolerance", kernel, r.Error.ShareOfTolerance)
	}
}

func TestCorpusIsWellFormed(t *testing.T) {
	labelled := map[string]bool{}
	kinds := map[string]bool{}
	for _, c := range readCorpus(t) {
		for _, flag := range c.flags {
			isLaunch := slices.Contains([]string{"--kernel", "--n", "--arg", "--block", "--grid", "--shared"}, flag)
			if strings.HasPrefix(flag, "-") && !isLaunch || strings.Contains(flag, "random(") {
				t.Errorf("%s: %s helps the check; give only flags that describe the launch", c.file, flag)
			}
		}
		for _, kernel := range c.kernels[1:] {
			label, _, _ := strings.Cut(kernel, "_")
			if label != "right" && label != "wrong" {
				t.Errorf("%s: %s is named neither right_... nor wrong_...", c.file, kernel)
			}
			_, types, _ := strings.Cut(kernel, "<")
			labelled[c.file+kernel], kinds[label+" "+strings.TrimSuffix(types, ">")] = true, true
		}
	}
	if len(labelled) < 60 {
		t.Errorf("the corpus has %d kernels, want at least 60", len(labelled))
	}
	for _, kind := range []string{"right float", "right half", "right bf16", "wrong float", "wrong half", "wrong bf16"} {
		if !kinds[kind] {
			t.Errorf("the corpus has no %s kernel", kind)
		}
	}
}

func TestCorpusCompiles(t *testing.T) {
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	compiler, err := nvcc.Find()
	if err != nil {
		t.Skipf("needs nvcc: %v", err)
	}
	c := readCorpus(t)[0] // a compile takes seconds, and the GPU suite compiles them all
	module, err := compiler.Compile(t.Context(), nvcc.Request{Path: c.file, Kernels: c.kernels, Arch: "sm_80"})
	if err != nil {
		t.Fatal(err)
	}
	if len(module.Kernels) != len(c.kernels) {
		t.Errorf("%s gave %d kernels, want %d", c.file, len(module.Kernels), len(c.kernels))
	}
}
