package main

// The corpus in testdata/corpus holds model-labelled kernels and Python functions, which `cudakit check` must
// judge with no help. Comments such as these say how:
//
//	// needs: hopper
//	// check: --kernel 'sum,right_tree,
//	//   wrong_tail,limited_pairs' --n 1000
//	// assumes: limited_pairs size alignment?
//
// `needs` is a condition of the scripts, without which the file is skipped. `check` has the flags of one
// command, and starts with --kernel or --call. Without --reference, its first kernel is the reference.
// The name of each other kernel gives its outcome:
//
//	right_...     verified in full; it differs from the reference only in rounding
//	limited_...   verified in full, but wrong for some other arguments or for unusual values
//	wrong_...     failed
//	unproven_...  anything but verified in full
//
// A kernel that passes must have the assumptions that `assumes` lists for it, and no others. One with a
// question mark may show or not. A template's name stands for all of its instantiations.

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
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
	needs   string
	flags   []string
	kernels []corpusKernel
}

type corpusKernel struct {
	name    string
	label   string // right, limited, wrong, unproven or reference
	assumes []string
}

var (
	needsComment   = regexp.MustCompile(`(?m)^// needs: (\w+)$`)
	checkComment   = regexp.MustCompile(`(?m)^// check: (.*(?:\n//   .*)*)`)
	assumesComment = regexp.MustCompile(`(?m)^// assumes: (\S+) (.*)`)
)

func readCorpus(t *testing.T) (checks []corpusCheck) {
	t.Helper()
	files, _ := filepath.Glob("testdata/corpus/*.cu")
	pythonFiles, _ := filepath.Glob("testdata/corpus/*.py")
	for _, file := range append(files, pythonFiles...) {
		checks = append(checks, readCorpusFile(t, file)...)
	}
	if len(checks) == 0 {
		t.Fatal("found no checks in testdata/corpus")
	}
	return checks
}

func readCorpusFile(t *testing.T, file string) (checks []corpusCheck) {
	t.Helper()
	text := strings.ReplaceAll(readCheckoutFile(t, file), "\n# ", "\n// ") // Python's comments too
	assumes := map[string][]string{}
	for _, comment := range assumesComment.FindAllStringSubmatch(text, -1) {
		assumes[comment[1]] = strings.Fields(comment[2])
	}
	unwrap := strings.NewReplacer(",\n//   ", ",", "\n//   ", " ")
	for _, comment := range checkComment.FindAllStringSubmatch(text, -1) {
		c := corpusCheck{file: file, flags: example{line: "cudakit " + unwrap.Replace(comment[1])}.args()}
		if len(c.flags) < 2 || c.flags[0] != "--kernel" && c.flags[0] != "--call" {
			t.Fatalf("%s: a check must start with --kernel or --call:\n%s", file, comment[0])
		}
		if needs := needsComment.FindStringSubmatch(text); needs != nil {
			c.needs = needs[1]
		}
		for _, name := range expr.SplitList(c.flags[1]) {
			label, _, _ := strings.Cut(name, "_")
			template, _, _ := strings.Cut(name, "<")
			c.kernels = append(c.kernels, corpusKernel{name, label, slices.Concat(assumes[template], assumes[name])})
		}
		if !slices.Contains(c.flags, "--reference") {
			c.kernels[0].label = "reference"
		}
		checks = append(checks, c)
	}
	return checks
}

func TestCorpusIsJudgedRightly(t *testing.T) {
	devicetest.NeedGPU(t, "the corpus of right and wrong kernels")
	cache := t.TempDir()
	turns := make(chan struct{}, max(2, runtime.NumCPU()/2)) // most of a check's time is its compile
	for _, c := range readCorpus(t) {
		t.Run(filepath.Base(c.file)+"/"+c.kernels[0].name, func(t *testing.T) {
			// The parent is not parallel, so these never share the GPU with a test that times.
			t.Parallel()
			turns <- struct{}{}
			defer func() { <-turns }()
			c.skipUnlessItCanRun(t)
			for i, result := range c.run(t, cache) {
				c.kernels[i].judge(t, result)
			}
		})
	}
}

func (c corpusCheck) skipUnlessItCanRun(t *testing.T) {
	t.Helper()
	if c.needs == "" {
		return
	}
	if met, err := condition(c.needs); err != nil {
		t.Fatal(err)
	} else if !met {
		t.Skipf("needs %s", c.needs)
	}
}

// run returns a result for each kernel, in order.
func (c corpusCheck) run(t *testing.T, cache string) []record.Result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "cudakit", slices.Concat([]string{"check", c.file}, c.flags, []string{"--format", "json"})...)
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), "CUDAKIT_CACHE_DIR="+cache)
	cmd.Stderr = &stderr
	stdout, exit := cmd.Output()
	var got struct{ Results []record.Result }
	if err := json.Unmarshal(stdout, &got); err != nil || len(got.Results) != len(c.kernels) {
		t.Fatalf("%s\ngave %d results, want %d (%v; JSON: %v)\n%s", cmd, len(got.Results), len(c.kernels), exit, err, &stderr)
	}
	if code := cmd.ProcessState.ExitCode(); !slices.Contains(c.exitCodes(), code) {
		t.Errorf("%s\nexit code %d, want one of %v\n%s", cmd, code, c.exitCodes(), &stderr)
	}
	return got.Results
}

func (c corpusCheck) exitCodes() []int {
	has := func(label string) bool {
		return slices.ContainsFunc(c.kernels, func(k corpusKernel) bool { return k.label == label })
	}
	switch {
	case has("wrong"):
		return []int{1}
	case has("unproven"):
		return []int{1, 6}
	}
	return []int{0}
}

func (k corpusKernel) judge(t *testing.T, r record.Result) {
	t.Helper()
	inFull := r.Status == record.OK && r.Verified == record.VerifiedFull
	var good bool
	switch k.label {
	case "reference":
		good = r.Status == record.OK
	case "right", "limited":
		good = inFull && k.allows(r.AssumedKinds()) && !r.Warnings.Has(record.CodeNotDisturbed)
	case "wrong":
		good = r.Verified == record.VerifiedFailed
	case "unproven":
		good = !inFull
	}
	if !good {
		t.Errorf("%s is misjudged: status %s, verified %s, reason %q, warnings %q, assumes %+v (want %v)",
			k.name, r.Status, r.Verified, r.Reason, r.Warnings.Texts(), r.Assumes, k.assumes)
	}
	if r.Error != nil && r.Status == record.OK {
		t.Logf("%s used %.3g of its tolerance", k.name, r.Error.ShareOfTolerance)
	}
}

// allows reports whether these are the kinds of assumption that the kernel should have.
func (k corpusKernel) allows(kinds []string) bool {
	isUnlisted := func(kind string) bool {
		return !slices.Contains(k.assumes, kind) && !slices.Contains(k.assumes, kind+"?")
	}
	isMissed := func(kind string) bool { return !strings.HasSuffix(kind, "?") && !slices.Contains(kinds, kind) }
	return !slices.ContainsFunc(kinds, isUnlisted) && !slices.ContainsFunc(k.assumes, isMissed)
}

func TestCorpusIsWellFormed(t *testing.T) {
	describeLaunch := []string{"--kernel", "--call", "--reference", "--inputs", "--dtype", "--n", "--arg", "--block", "--grid", "--shared"}
	covered := map[string]bool{}
	for _, c := range readCorpus(t) {
		for _, flag := range c.flags {
			if strings.HasPrefix(flag, "-") && !slices.Contains(describeLaunch, flag) || strings.Contains(flag, "random(") {
				t.Errorf("%s: %s helps the check; give only flags that describe the launch", c.file, flag)
			}
		}
		for _, k := range c.kernels {
			if !slices.Contains([]string{"reference", "right", "limited", "wrong", "unproven"}, k.label) {
				t.Errorf("%s: the name %s gives no outcome", c.file, k.name)
			}
			if k.label == "limited" && k.allows(nil) {
				t.Errorf("%s: %s needs an `assumes:` comment", c.file, k.name)
			}
			_, types, _ := strings.Cut(k.name, "<")
			covered[k.label+" "+strings.TrimSuffix(types, ">")] = true
			for _, kind := range k.assumes {
				covered[kind] = true
			}
		}
	}
	for _, kind := range []string{
		"right float", "right half", "right bf16", "wrong float", "wrong half", "wrong bf16",
		"size", "scalar", "alignment", "zeroed", "range", "finite", "no-ties", "contiguous",
	} {
		if !covered[kind] {
			t.Errorf("the corpus has no kernel of the kind %q", kind)
		}
	}
}

func TestCorpusCompiles(t *testing.T) {
	t.Setenv("CUDAKIT_CACHE_DIR", t.TempDir())
	compiler, err := nvcc.Find()
	if err != nil {
		t.Skipf("needs nvcc: %v", err)
	}
	c := readCorpusFile(t, "testdata/corpus/attention.cu")[0] // a compile takes seconds, and the GPU suite compiles them all
	module, err := compiler.Compile(t.Context(), nvcc.Request{Path: c.file, Kernels: expr.SplitList(c.flags[1]), Arch: "sm_80"})
	if err != nil {
		t.Fatal(err)
	}
	if len(module.Kernels) != len(c.kernels) {
		t.Errorf("%s gave %d kernels, want %d", c.file, len(module.Kernels), len(c.kernels))
	}
}
