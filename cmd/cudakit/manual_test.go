package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"cudakit/internal/devicetest"
)

// checkoutPath returns a path in the repository, for a test that reads the docs or the sources.
func checkoutPath(t *testing.T, path string) string {
	t.Helper()
	if devicetest.OnGPU {
		t.Skip("the GPU bundle has no docs or sources; `make test` runs this")
	}
	return filepath.Join("..", "..", path)
}

func readCheckoutFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// printedBy runs a command line in this process and returns its standard output.
func printedBy(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	a := &app{stdout: &out, stderr: io.Discard, selectBackend: selectForTest}
	if err := a.execute(t.Context(), args); err != nil {
		t.Fatalf("cudakit %v: %v", args, err)
	}
	return out.String()
}

// visibleCommands returns cmd and everything below it that help shows.
func visibleCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			all = append(all, visibleCommands(child)...)
		}
	}
	return all
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	saved := readCheckoutFile(t, checkoutPath(t, "docs/commands.md"))
	if changes := diff.Diff("saved", []byte(saved), "current", []byte(printedBy(t, "manual", "markdown"))); changes != nil {
		t.Errorf("docs/commands.md is stale; run `make docs`\n%s", changes)
	}
}

func TestManualHasEveryCommandAndFlag(t *testing.T) {
	for format, escape := range map[string]func(string) string{"man": roff, "markdown": markdownMarkup{}.paragraph} {
		page := printedBy(t, "manual", format)
		for _, cmd := range visibleCommands(newApp().rootCommand()) {
			wanted := []string{cmd.Name()}
			for _, flag := range flagEntries(cmd.NonInheritedFlags()) {
				wanted = append(wanted, flag.name, strings.Split(flag.meaning, "`")[0])
			}
			for _, text := range wanted {
				if !strings.Contains(page, strings.TrimSpace(escape(text))) {
					t.Errorf("%s: %s lacks %q", format, cmd.CommandPath(), text)
				}
			}
		}
		if strings.Contains(page, "?.") || strings.Count(page, "behind an abstraction") != 1 || strings.Count(page, "one curand_init") != 1 {
			t.Errorf("%s repeats itself, or ends a question with a full stop", format)
		}
	}
}

func TestManualEscapesText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{manMarkup{}.paragraph(".cu files\n'a\\b' `--n 2^8`"), ".PP\n" + `\&.cu files` + "\n" + `\(aqa\eb\(aq \fB\-\-n 2\(ha8\fR` + "\n"},
		{markdownMarkup{}.paragraph("k<T> `k<T>`"), "\nk\\<T> `k<T>`\n"},
		{markdownMarkup{}.list("Flag", []manualEntry{{"a|b", "c|d"}}), "\n| Flag | Meaning |\n|---|---|\n| `a\\|b` | c\\|d |\n"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
