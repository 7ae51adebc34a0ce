package sanitizer

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
)

// saved returns a log of compute-sanitizer 2025.3, from an H100 or H200.
func saved(t *testing.T, name string) string {
	t.Helper()
	log, err := os.ReadFile("testdata/" + name + ".log")
	if err != nil {
		t.Fatal(err)
	}
	return string(log)
}

const (
	head  = "========= COMPUTE-SANITIZER\n========= "
	clean = head + "ERROR SUMMARY: 0 errors\n"
)

func errorsIn(r Report) string {
	return fmt.Sprint(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !f.IsError() }))
}

func TestEachErrorIsNamedOnceAtTheUsersLine(t *testing.T) {
	for name, want := range map[string]string{
		"memcheck":           "[memcheck: invalid __global__ read of size 4 bytes at bad.cu:2]",
		"racecheck":          "[racecheck: a race on shared memory between the accesses at bad.cu:3 and bad.cu:4]",
		"racecheck_warnings": "[racecheck: a race on shared memory between the accesses at bad.cu:12 and bad.cu:13]", // after four warnings
		"initcheck":          "[initcheck: uninitialized __global__ memory read of size 4 bytes at bad.cu:5]",
		"synccheck":          "[synccheck: barrier error detected. Invalid arguments at bad.cu:16]",
	} {
		tool, _, _ := strings.Cut(name, "_")
		if got, err := read(tool, saved(t, name)); err != nil || errorsIn(got) != want || got.Unchecked != nil {
			t.Errorf("got %v and %v, want %s", got, err, want)
		}
	}
}

func TestOnlyACompleteCheckIsAPass(t *testing.T) {
	const pass, unchecked, broken = "pass", "unchecked", "broken"
	before := func(message string) string {
		return head + message + "\n========= \n========= ERROR SUMMARY: 0 errors\n"
	}
	for log, want := range map[string]string{
		clean: pass,
		head + "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)\n": pass,
		saved(t, "host_api"):            pass,
		saved(t, "dynamic_parallelism"): unchecked,
		before("Internal Sanitizer Error: The Sanitizer encountered an error while launching k and didn't track the launch. Errors might go undetected."): unchecked,
		before("Warning: Detected overflow of tracked cuda::barrier structures. Results might be incorrect."):                                             unchecked,
		before("Warning: something new"): unchecked,
		head + "Warning: Odd access\n=========     at k()+0x10 in k.cu:1\n========= \n========= ERROR SUMMARY: 9 errors\n" +
			"========= ERROR SUMMARY: 8 errors were not printed.\n": unchecked,
		head + "Error: Device not supported\n========= \n========= ERROR SUMMARY: 1 error\n": broken,
		head + "ERROR SUMMARY: 2 errors\n":                                                   broken,
		head:                                                                                 broken,
		"":                                                                                   broken,
	} {
		report, err := read(memcheck, log)
		got := pass
		if err != nil {
			got = broken
		} else if report.Unchecked != nil {
			got = unchecked
		}
		if got != want {
			t.Errorf("%q: got %+v and %v, want %s", log, report, err, want)
		}
	}
}

func installed(version string, options ...string) *Program {
	return fromHelp("compute-sanitizer", "Version "+version+".0.0\n  "+strings.Join(options, " arg\n  ")+" arg\n")
}

func TestOnlyOptionsThatTheToolHasAreGiven(t *testing.T) {
	older := strings.Join(installed("2024.1", "--check-api-memory-access").command(initcheck, "log"), " ")
	newer := strings.Join(installed("2026.1", "--strip-paths", "--initcheck-address-space").command(initcheck, "log"), " ")
	if strings.Contains(older, "--strip-paths") || strings.Contains(older, "address-space") || !strings.Contains(older, "--check-api-memory-access no") {
		t.Errorf("the older tool gets %s", older)
	}
	if !strings.Contains(newer, "--strip-paths no") || !strings.Contains(newer, "--initcheck-address-space all") {
		t.Errorf("the newer tool gets %s", newer)
	}
}

// playing stands in for the tool: each launch writes the next log, and returns err.
func playing(commands *[]string, err error, logs ...string) Launcher {
	return func(command []string) error {
		log := logs[len(*commands)]
		*commands = append(*commands, strings.Join(command, " "))
		return errors.Join(os.WriteFile(command[slices.Index(command, "--log-file")+1], []byte(log), 0o600), err)
	}
}

func TestKnownFalseReportsAreNoErrors(t *testing.T) {
	using := func(opcodes ...string) Code { return Code{Kernels: map[string][]string{"k": opcodes}} }
	race := func(function, line string) string {
		return strings.NewReplacer("race(float *, int)", function, " in bad.cu:3", line, " in bad.cu:4", line).Replace(saved(t, "racecheck"))
	}
	for name, c := range map[string]struct {
		version, tool, log string
		code               Code
		isError            bool
	}{
		"plain barriers":         {"2025.3", racecheck, saved(t, "racecheck"), using("bar.sync"), true},
		"named barriers":         {"2026.1", racecheck, saved(t, "racecheck"), using("bar.sync", "bar.arrive"), false},
		"mbarrier":               {"2025.3", racecheck, saved(t, "racecheck"), using("mbarrier.init.shared.b64"), false},
		"mbarrier, once mended":  {"2025.4", racecheck, saved(t, "racecheck"), using("mbarrier.init.shared.b64"), true},
		"in a library":           {"2025.3", racecheck, race("gemm", ""), using(), false},
		"in Triton":              {"2025.3", racecheck, race("matmul", " in ops.py:9"), Code{InChild: true}, false},
		"in cooperative groups":  {"2025.3", racecheck, race("cooperative_groups::reduce()", " in reduce.h:9"), using(), false},
		"a stray read":           {"2025.3", memcheck, saved(t, "memcheck"), using("mbarrier.init", "cp.async.bulk.tensor.2d"), true},
		"a bulk copy":            {"2025.3", initcheck, saved(t, "initcheck"), using("cp.async.bulk.global.shared::cta"), false},
		"a bulk copy, mended":    {"2026.1", initcheck, saved(t, "initcheck"), using("cp.async.bulk.global.shared::cta"), true},
		"a tensor map":           {"2026.1", initcheck, saved(t, "initcheck"), using("cp.async.bulk.tensor.2d.global"), false},
		"written by cuBLAS":      {"2025.3", initcheck, saved(t, "initcheck"), Code{LibraryKernels: true}, false},
		"cp.async and a barrier": {"2025.3", synccheck, saved(t, "synccheck"), using("cp.async.mbarrier.arrive.shared.b64"), false},
	} {
		report, err := installed(c.version).Check(c.tool, c.code, playing(new([]string), nil, c.log))
		if err != nil || len(report.Findings) != 1 || report.Findings[0].IsError() != c.isError {
			t.Errorf("%s: got %+v and %v", name, report, err)
		}
	}
}

func TestAMisleadingKernelExcusesNoOther(t *testing.T) {
	code := Code{Kernels: map[string][]string{"plain": {"bar.sync"}, "split": {"bar.arrive"}}}
	for second, want := range map[string]int{clean: 0, saved(t, "racecheck"): 1} {
		var commands []string
		report, err := installed("2025.3").Check(racecheck, code, playing(&commands, nil, saved(t, "racecheck"), second))
		if err != nil || len(report.Findings) != 1 || strings.Count(errorsIn(report), "racecheck") != want {
			t.Errorf("got %+v and %v, want %d errors", report, err, want)
		}
		if len(commands) != 2 || !strings.HasSuffix(commands[1], " 0 --kernel-name-exclude kne=split") {
			t.Errorf("ran %q", commands)
		}
	}
}

func TestALaunchThatFailsWithNoReportIsUnchecked(t *testing.T) {
	report, err := installed("2025.3").Check(synccheck, Code{}, playing(new([]string), failure.Wrong.Errorf("error 719"), clean))
	if err != nil || len(report.Unchecked) != 1 || !strings.HasSuffix(report.Unchecked[0], "error 719") {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestASilentToolGetsOneMoreTry(t *testing.T) {
	for second, want := range map[string]failure.Kind{clean: failure.None, head: failure.Machine} {
		if _, err := installed("2025.3").Check(memcheck, Code{}, playing(new([]string), nil, head, second)); failure.KindOf(err) != want {
			t.Errorf("with %q, got %v", second, err)
		}
	}
}
