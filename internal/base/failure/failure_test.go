package failure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"testing"
)

func TestKindOf(t *testing.T) {
	for err, want := range map[error]Kind{
		nil:                      None,
		errors.New("plain"):      Input,
		syscall.ENOENT:           Input,
		context.Canceled:         Interrupted,
		context.DeadlineExceeded: Timeout,

		fmt.Errorf("wrapped: %w", Wrong.Errorf("bad value")):             Wrong,
		Threshold.Errorf("outermost wins: %w", Machine.Errorf("inner")):  Threshold,
		Timeout.Errorf("a kind beats the context: %w", context.Canceled): Timeout,
		Input.Errorf("full: %w", &fs.PathError{Err: syscall.ENOSPC}):     Machine,
	} {
		if got := KindOf(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}

func TestErrorfKeepsTextAndChain(t *testing.T) {
	if err := Machine.Errorf("GPU %d: %w", 1, io.EOF); err.Error() != "GPU 1: EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestWorst(t *testing.T) {
	rising := []error{nil}
	for _, kind := range []Kind{Threshold, Input, Machine, Timeout, Wrong, Interrupted} {
		rising = append(rising, kind.Errorf("kind %d", kind))
	}
	for i, a := range rising {
		for j, b := range rising {
			if got := Worst(a, b); !errors.Is(got, rising[max(i, j)]) {
				t.Errorf("Worst(%v, %v) = %v", a, b, got)
			}
		}
	}
	if first := Input.Errorf("first"); !errors.Is(Worst(first, Input.Errorf("second")), first) {
		t.Error("a tie did not go to the first")
	}
}
