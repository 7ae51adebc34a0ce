package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"cudakit/internal/result/record"
	"cudakit/internal/testkit/nvmltest"
)

// interrupt starts cudakit in a fresh folder, sends Ctrl-C a while after it has begun a file there,
// and returns the names of the files that it leaves.
func interrupt(t *testing.T, after time.Duration, faults string, args ...string) (dir string, left []string) {
	t.Helper()
	dir = t.TempDir()
	cmd := exec.Command("cudakit", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "FAULTS="+faults)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	files := func() []string {
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		return names
	}
	for start := time.Now(); len(files()) == 0 && time.Since(start) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(after)
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("ended with %v, want exit code 130", cmd.ProcessState)
	}
	return dir, files()
}

func TestInterruptLeavesNoPartialArray(t *testing.T) {
	if _, left := interrupt(t, 0, "", "run", "mat-gen", "--n", "2^27", "--out", "big.csv"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestInterruptSavesTheFinishedCases(t *testing.T) {
	dir, left := interrupt(t, 3*time.Second, "kernel=add after=1 hang", "bench", "add", "--n", "8,16,32", "--rounds", "1", "--save", "r.json")
	r, err := record.Load(filepath.Join(dir, "r.json"))
	if err != nil || len(left) != 1 {
		t.Fatalf("left %v: %v", left, err)
	}
	if len(r.Results) != 3 || r.Results[0].Status != record.OK || r.Results[1].Status != record.NotRun || r.Results[2].Reason != "interrupted" {
		t.Errorf("saved %+v", r.Results)
	}
}

func TestInterruptBeforeAnyResultKeepsTheOldRecord(t *testing.T) {
	const earlier = "an earlier record"
	path := filepath.Join(t.TempDir(), "r.json")
	if err := os.WriteFile(path, []byte(earlier), 0o600); err != nil {
		t.Fatal(err)
	}
	interrupt(t, time.Second, "kernel=add hang", "run", "add", "--n", "8", "--out", "sum.npy", "--save", path)
	if text, err := os.ReadFile(path); string(text) != earlier {
		t.Errorf("the file holds %q: %v", text, err)
	}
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
