package runner

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
	"cudakit/internal/run/worker"
)

func TestOnlyASilentSanitizerIsTriedAgain(t *testing.T) {
	const found = "========= Invalid read\n=========     at k+0x10 in k.cu:5\n"
	for name, c := range map[string]struct{ first, second, want string }{
		"silent once":    {"", found, "invalid read at k.cu:5"},
		"always silent":  {"", "", "no free port"},
		"an error count": {"========= ERROR SUMMARY: 1 error\n", found, "counted errors"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			// The fourth argument is the log's path.
			const script = "#!/bin/sh\ncd \"$(dirname \"$0\")\"\ncat first > \"$4\"\ncp second first\necho no free port >&2\nexit 1\n"
			for file, text := range map[string]string{"sanitizer": script, "first": c.first, "second": c.second} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			findings, err := sanitizeCase(t.Context(), filepath.Join(dir, "sanitizer"), "memcheck", func(ctx context.Context, task worker.Task) error {
				_, err := worker.Run(ctx, task, func(message) {})
				return err
			}, false)
			var got string
			if err == nil {
				got = findings[0].String()
			} else if got = err.Error(); failure.KindOf(err) != failure.Machine {
				t.Errorf("%v is not blamed on the machine", err)
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
