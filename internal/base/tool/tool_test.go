package tool

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

func TestAFailingProgramIsNoError(t *testing.T) {
	t.Setenv("LC_ALL", "de_DE")
	t.Setenv("HIDDEN", "seen")
	got, err := Command{
		Path: "sh", Args: []string{"-c", `echo "$LC_ALL $ADDED$HIDDEN $PWD"; cat >&2; exit 3`},
		Dir: "/", Env: []string{"ADDED=added"}, Unset: []string{"HIDDEN"}, Stdin: strings.NewReader("input"),
	}.Run(t.Context())
	if want := (Output{"C added /\n", "input", true}); got != want || err != nil {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestAMissingOrKilledProgramIsAnError(t *testing.T) {
	if _, err := (Command{Path: "cudakit-has-no-such-tool"}).Run(t.Context()); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a missing program gave %v", err)
	}
	if _, err := (Command{Path: "sh", Args: []string{"-c", "kill -9 $$"}}).Run(t.Context()); err == nil {
		t.Error("a killed program gave no error")
	}
}
