package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"cudakit/internal/result/record"
	"cudakit/internal/testkit/nvmltest"
)

// stopWhen runs cudakit in the working folder, and sends it a signal once ready says so. It returns what
// it printed to standard error.
func stopWhen(t *testing.T, ready func(pid int) bool, signal syscall.Signal, faults, args string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("cudakit", strings.Fields(args)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "FAULTS="+faults), &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); !ready(cmd.Process.Pid); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Errorf("cudakit %s never got that far", args)
			break
		}
	}
	_ = cmd.Process.Signal(signal)
	_ = cmd.Wait()
	if signal == syscall.SIGINT && cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("ended with %v, want exit code 130", cmd.ProcessState)
	}
	return stderr.String()
}

// hasWritten is true once a process has begun a file in the working folder, and put that many bytes in it.
func hasWritten(pid int, least int64) bool {
	here, _ := filepath.Abs(".")
	here, _ = filepath.EvalSymlinks(here)
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		info, err := os.Stat(descriptor)
		return filepath.Dir(target) == here && err == nil && info.Size() >= least
	})
}

// statuses returns those of a saved record's results and checks, or "" if there is no record.
func statuses(path string) string {
	r, err := record.Load(path)
	if err != nil {
		return ""
	}
	words := []string{map[bool]string{true: "finished:", false: "unfinished:"}[!r.Unfinished]}
	for _, result := range r.Results {
		words = append(words, string(result.Status))
	}
	for _, check := range r.Checks {
		words = append(words, string(check.Status))
	}
	return strings.Join(words, " ")
}

func wantFolder(t *testing.T, want ...string) {
	t.Helper()
	if got, _ := filepath.Glob("*"); !slices.Equal(got, want) { // which includes hidden files
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func mustRun(t *testing.T, args string) {
	t.Helper()
	if out, err := exec.Command("cudakit", strings.Fields(args)...).CombinedOutput(); err != nil {
		t.Fatalf("cudakit %s: %v\n%s", args, err, out)
	}
}

func TestStoppingLeavesNoPartialArray(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		stopWhen(t, func(pid int) bool { return hasWritten(pid, 1) }, signal, "", "run mat-gen --n 2^24 --out big.csv")
		wantFolder(t)
	}
}

func TestStoppingCostsOneCase(t *testing.T) {
	const suite = "[[case]]\nname = 'a'\nkernel = 'scale'\nn = 8\n[[case]]\nname = 'b'\nkernel = 'add'\nn = [8, 16, 32]\n"
	for args, want := range map[string]string{
		"bench add --n 8,16,32": "unfinished: ok not-run not-run",
		"test":                  "unfinished: ok ok not-run not-run",
	} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			t.Chdir(t.TempDir())
			if err := os.WriteFile("cudakit.toml", []byte(suite), 0o600); err != nil {
				t.Fatal(err)
			}
			args := args + " --rounds 1 --save r.json"
			stop := func(path string) string {
				said := stopWhen(t, func(int) bool { return statuses(path) == want }, signal, "kernel=add after=1 hang", args)
				if got := statuses(path); got != want {
					t.Errorf("%s, %v: %s is %q, want %q", args, signal, path, got, want)
				}
				return said
			}
			stop("r.json")
			wantFolder(t, "cudakit.toml", "r.json")

			// A finished record stays, until another is finished.
			mustRun(t, args)
			finished, _ := os.ReadFile("r.json")
			said := stop("r.unfinished.json")
			if now, _ := os.ReadFile("r.json"); !bytes.Equal(now, finished) || !strings.HasPrefix(statuses("r.json"), "finished: ok") {
				t.Errorf("%s, %v: r.json became %q", args, signal, statuses("r.json"))
			}
			if signal == syscall.SIGINT && !strings.Contains(said, "results so far are in r.unfinished.json") {
				t.Errorf("%s said %q", args, said)
			}
			wantFolder(t, "cudakit.toml", "r.json", "r.unfinished.json")
			mustRun(t, args)
			wantFolder(t, "cudakit.toml", "r.json")
		}
	}
}

func TestKilledSmokeKeepsItsChecksAndDoesNotPass(t *testing.T) {
	t.Chdir(t.TempDir())
	stopWhen(t, func(int) bool { return strings.Contains(statuses("r.json"), "pass pass") }, syscall.SIGKILL, "kernel=add hang", "smoke --backend cpu --save r.json")
	if got := statuses("r.json"); !strings.HasPrefix(got, "unfinished: ") || !strings.HasSuffix(got, " fail") {
		t.Errorf("the record is %q", got)
	}
}

func TestInterruptBeforeAnyResultKeepsTheOldRecord(t *testing.T) {
	t.Chdir(t.TempDir())
	const earlier = "an earlier record"
	if err := os.WriteFile("r.json", []byte(earlier), 0o600); err != nil {
		t.Fatal(err)
	}
	afterAWhile := func(pid int) bool {
		defer time.Sleep(time.Second) // for the case to begin
		return hasWritten(pid, 0)
	}
	stopWhen(t, afterAWhile, syscall.SIGINT, "kernel=add hang", "run add --n 8 --out sum.npy --save r.json")
	if text, err := os.ReadFile("r.json"); string(text) != earlier {
		t.Errorf("the file holds %q: %v", text, err)
	}
	wantFolder(t, "r.json")
}

func TestNoWorkerOutlivesItsParent(t *testing.T) {
	skipInGPUSuite(t)
	p := startPretending(t, nvmltest.Build(t, nvmltest.Config{}), "kernel=add hang", "run", "add", "--n", "8")
	p.awaitUsersOfNVML(t, 1)
	if err := p.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = p.Wait() // it was killed
	p.awaitUsersOfNVML(t, 0)
}
