package main

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestImportsAreAsTheArchitecturePageSays(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Skip("needs the repository, which the GPU bundle leaves out")
	}
	documented := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z/]+)` \\|[^|]*\\|([^|]*)\\|$").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = regexp.MustCompile("[a-z]+").FindAllString(row[2], -1)
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "cudakit/internal/...", "cudakit/bench/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	small := []string{"dtype", "failure", "quantity", "atomicfile"}
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		name := strings.TrimPrefix(words[0], "cudakit/")
		var imports []string
		for _, imported := range words[1:] {
			if strings.HasPrefix(imported, "cudakit/") && !slices.Contains(small, path.Base(imported)) {
				imports = append(imports, path.Base(imported))
			}
		}
		want, listed := documented[name]
		delete(documented, name)
		if !listed && !slices.Contains(small, path.Base(name)) {
			t.Errorf("%s is not in the table", name)
		}
		if !slices.Equal(slices.Sorted(slices.Values(imports)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s imports %v, and the table says %v", name, imports, want)
		}
	}
	delete(documented, "cmd/cudakit") // it may import anything
	for name := range documented {
		t.Errorf("the table has %s, which is no package", name)
	}
}
