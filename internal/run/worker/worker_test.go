package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"cudakit/internal/base/failure"
)

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != Argument {
		os.Exit(m.Run())
	}
	_ = Serve(context.Background(), func(_ context.Context, request string, parent *Parent[int]) error {
		parent.Begin(Step{Limit: time.Minute, Tag: []byte(`"working"`)})
		parent.Send(os.Getpid())
		switch request {
		case "hang":
			parent.Begin(Step{Limit: 10 * time.Millisecond, Overdue: "too slow", Tag: []byte(`"working"`)})
			time.Sleep(time.Hour)
		case "wait":
			time.Sleep(time.Hour)
		case "exit":
			fmt.Println("last words")
			os.Exit(3)
		case "panic":
			panic("a bug")
		case "fail":
			return failure.Wrong.Errorf("wrong")
		}
		return nil
	})
}

func isAlive(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

func TestAChildStaysUntilARequestFails(t *testing.T) {
	var child Child[int]
	defer child.Close()
	run := func(request string) (pid int, last Step, err error) {
		last, err = child.Run(t.Context(), Task{Command: Command("test"), Request: request}, func(m int) { pid = m })
		return pid, last, err
	}
	for request, want := range map[string]struct {
		kind failure.Kind
		text string
	}{
		"fail": {failure.Wrong, "wrong"}, "hang": {failure.Timeout, "too slow"},
		"exit": {failure.Internal, "exit status 3: last words"}, "panic": {failure.Internal, "a bug"},
	} {
		first, _, firstErr := run("")
		second, last, err := run(request)
		if firstErr != nil || first != second || isAlive(second) {
			t.Errorf("%s: the processes were %d and %d, and the first request gave %v", request, first, second, firstErr)
		}
		if failure.KindOf(err) != want.kind || !strings.Contains(err.Error(), want.text) || string(last.Tag) != `"working"` {
			t.Errorf("%s gave %v in the step %s", request, err, last.Tag)
		}
	}
}

// A parent that is killed can do no more than have its pipe closed.
func TestABusyChildEndsWithItsParent(t *testing.T) {
	var child Child[int]
	defer child.Close()
	_, err := child.Run(t.Context(), Task{Command: Command("test"), Request: "wait"}, func(int) { child.process.requests.Close() })
	if crash, is := errors.AsType[*Crash](err); !is || !strings.Contains(crash.How, "130") {
		t.Errorf("the child ended with %v", err)
	}
}
