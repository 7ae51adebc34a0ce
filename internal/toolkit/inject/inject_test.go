package inject

import (
	"bufio"
	"debug/elf"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"cudakit/internal/toolkit/nvcc"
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
	exit, err := Program{Args: []string{"sh", "-c", script}, Stdout: writer}.Run(t.Context(), "library.so", nil)
	if err != nil {
		t.Fatal(err)
	}
	return exit
}

func TestStopWaitsForWhatWasSentButNotForASilentProcess(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = time.Second
	var got string
	name, stop, err := listen(t.Context(), func(message []byte, _ *Connection) { got += string(message) })
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range []string{"", "a", "b"} {
		socket, err := net.Dial("unix", "@"+name)
		if err == nil && message != "" {
			err = (&Connection{socket: socket}).Send(message)
		}
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
	}
	if err := stop(); err != nil || got != "ab" {
		t.Errorf("got %q, %v", got, err)
	}
}

// The loader would put a program's own Connection or memory in place of ours.
func TestLibrariesExportNoNamesOfTheirOwn(t *testing.T) {
	if _, err := nvcc.Find(); err != nil {
		t.Skip(err)
	}
	allowed := regexp.MustCompile(`^(InitializeInjection$|_Z[A-Z]*(S[a-z]|9__gnu_cxx)|_[a-z_])`)
	for _, source := range []string{"trace/trace.cpp", "capture/capture.cpp"} {
		path, err := Compile(t.Context(), source, "this test")
		if err != nil && strings.Contains(err.Error(), "needs CUPTI") {
			t.Skip(err)
		}
		if err != nil {
			t.Fatal(err)
		}
		library, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer library.Close()
		symbols, _ := library.DynamicSymbols()
		for _, symbol := range symbols {
			if symbol.Section != elf.SHN_UNDEF && !allowed.MatchString(symbol.Name) {
				t.Errorf("%s exports %s", source, symbol.Name)
			}
		}
	}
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
