package nvcc

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file fits nvcc to a distribution that is newer than it is.

// glibcFolder holds the header that reconciles CUDA's math functions with glibc's.
const glibcFolder = "glibc"

// allowNewGlibc writes that header, which comes first among the system's. With an older glibc it changes nothing.
func (b *builder) allowNewGlibc() error {
	files, _ := fs.Sub(supportFiles(), glibcFolder) // it is embedded
	return os.CopyFS(b.path(glibcFolder), files)
}

var gccTooNew = regexp.MustCompile(`gcc versions later than (\d+) are not supported`)

// newestGCC returns the last version that nvcc takes if a log says that g++ is past it, or else 0.
func newestGCC(log string) (version int) {
	if match := gccTooNew.FindStringSubmatch(log); match != nil {
		version, _ = strconv.Atoi(match[1])
	}
	return version
}

// useOlderGCC looks for g++-15 and its like, which distributions install beside their own g++.
func (b *builder) useOlderGCC(newest int) (found bool) {
	flags := b.getenv("NVCC_PREPEND_FLAGS") + b.getenv("NVCC_APPEND_FLAGS") + strings.Join(b.Options.Flags, " ")
	if b.getenv("NVCC_CCBIN") != "" || strings.Contains(flags, "-ccbin") || strings.Contains(flags, "--compiler-bindir") {
		return false
	}
	const oldest = 9
	for version := newest; version >= oldest; version-- {
		name := fmt.Sprint("g++-", version)
		if _, err := exec.LookPath(name); err == nil {
			b.Options.Flags = append(slices.Clip(b.Options.Flags), "-ccbin="+name)
			return true
		}
	}
	return false
}
