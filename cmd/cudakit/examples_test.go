package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"cudakit/internal/cli"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
	"cudakit/internal/toolkit/nvcc"
)

// TestDocExamples runs the examples of each page, in order. docs/building.md has the rules.
func TestDocExamples(t *testing.T) {
	pages, _ := filepath.Glob(checkoutPath(t, "docs/*.md"))
	readme, _ := filepath.Glob(checkoutPath(t, "README.md"))
	found := 0
	for _, page := range append(readme, pages...) {
		examples := markdownExamples(readCheckoutFile(t, page))
		found += len(examples)
		t.Run(filepath.Base(page), func(t *testing.T) { tryExamples(t, examples, false) })
	}
	if found == 0 {
		t.Error("found no examples in the docs")
	}
}

func TestHelpExamples(t *testing.T) {
	for _, cmd := range visibleCommands(cli.Commands()) {
		if strings.HasPrefix(cmd.CommandPath(), "cudakit completion") {
			continue // its help is cobra's
		}
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			examples := shellExamples(cmd.Example, "", true)
			if len(examples) == 0 {
				t.Fatal("its help has no example")
			}
			tryExamples(t, examples, true)
		})
	}
}

// tryExamples parses all of them, and runs those that can run here in one scratch folder. Help may
// name inputs that the reader is to supply; a page of the docs has to make its own.
func tryExamples(t *testing.T, examples []example, inHelp bool) {
	folder := scratchCheckout(t)
	t.Parallel()
	for _, e := range examples {
		cmd, err := e.parse()
		if err != nil {
			t.Errorf("%s\n%v", e.line, err)
			continue
		}
		if !e.runs || strings.HasPrefix(cmd.CommandPath(), "cudakit inspect") && !canInspect() {
			continue
		}
		// smoke is the one command that never falls back to the CPU.
		if inHelp && (e.lacksInput(folder) || cmd.Name() == "smoke" && !slices.Contains(e.args(), "cpu")) {
			continue
		}
		shell := exec.CommandContext(t.Context(), "sh", "-c", e.line)
		shell.Dir, shell.Env = folder, append(os.Environ(), "CUDAKIT_CACHE_DIR="+filepath.Join(folder, ".cache"))
		if output, err := shell.CombinedOutput(); err != nil {
			t.Errorf("%s\n%v\n%s", e.line, err, output)
		} else {
			t.Log("ran", e.line)
		}
	}
}

func canInspect() bool {
	_, err := nvcc.Find()
	return err == nil && launch.CUDA() != nil
}

// scratchCheckout makes a folder with what an example may expect of a checkout: bin/cudakit, which is
// the command that TestMain put on the PATH, and examples/.
func scratchCheckout(t *testing.T) string {
	examples, folder := checkoutPath(t, "examples"), t.TempDir()
	program, err := exec.LookPath("cudakit")
	if err == nil {
		err = os.Symlink(filepath.Dir(program), filepath.Join(folder, "bin"))
	}
	if _, absent := os.Stat(examples); err == nil && absent == nil {
		err = os.CopyFS(filepath.Join(folder, "examples"), os.DirFS(examples))
	}
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// lacksInput reports whether the example reads a file that is not in folder.
func (e example) lacksInput(folder string) bool {
	args := e.args()
	for i, arg := range args {
		isFile := slices.Contains([]string{".cu", ".py", ".json", ".npy"}, filepath.Ext(arg)) || strings.HasPrefix(arg, "./")
		if !isFile || i > 0 && slices.Contains([]string{"--save", "--out"}, args[i-1]) {
			continue
		}
		name := arg[strings.LastIndex(arg, "=")+1:] // as in --expect y=y.npy
		if matches, _ := filepath.Glob(filepath.Join(folder, name)); len(matches) == 0 {
			return true
		}
	}
	return false
}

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
