package csrc

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"testing"
)

var (
	ownInclude   = regexp.MustCompile(`(?m)^#include "(.*)"`)
	constantData = regexp.MustCompile(`(?m)^#include <curand|^[^/\n]*__constant__`)
)

func declaresConstantData(t *testing.T, name string) bool {
	text, err := fs.ReadFile(Files, name)
	if err != nil {
		t.Fatal(err)
	}
	return constantData.Match(text) || slices.ContainsFunc(ownInclude.FindAllSubmatch(text, -1), func(include [][]byte) bool {
		return declaresConstantData(t, path.Join(path.Dir(name), string(include[1])))
	})
}

// It slows the launch of every kernel that is compiled with it.
func TestOnlyCuRANDsKernelsShareAFileWithConstantData(t *testing.T) {
	tables, _ := fs.Glob(Files, "table/*.cu")
	got := slices.DeleteFunc(tables, func(name string) bool { return !declaresConstantData(t, name) })
	if want := []string{"table/curand.cu"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
