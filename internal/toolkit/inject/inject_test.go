package inject

import (
	"bufio"
	"os"
	"syscall"
	"testing"
)

// signalled runs a script, and sends our own process a signal once the script has printed a line.
func signalled(t *testing.T, signal syscall.Signal, script string) Exit {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	go func() {
		defer reader.Close()
		if bufio.NewScanner(reader).Scan() {
			_ = syscall.Kill(os.Getpid(), signal)
		}
	}()
	exit, err := Program{Args: []string{"sh", "-c", script}, Stdout: writer}.Run(t.Context(), "library.so")
	if err != nil {
		t.Fatal(err)
	}
	return exit
}

func TestSignalsGoToTheProgram(t *testing.T) {
	const ready = `test "$CUDA_INJECTION64_PATH" = library.so && echo; for i in $(seq 200); do sleep 0.05; done`
	for _, c := range []struct {
		signal syscall.Signal
		trap   string
		want   Exit
	}{
		{syscall.SIGTERM, "", Exit{Code: 143, Signal: syscall.SIGTERM, Interrupted: true}},
		{syscall.SIGTERM, "trap 'exit 0' TERM;", Exit{Interrupted: true}},
		{syscall.SIGUSR1, "trap 'exit 5' USR1;", Exit{Code: 5}},
	} {
		if got := signalled(t, c.signal, c.trap+ready); got != c.want {
			t.Errorf("%v with %q: got %+v; want %+v", c.signal, c.trap, got, c.want)
		}
	}
}
