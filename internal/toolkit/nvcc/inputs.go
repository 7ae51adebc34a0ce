package nvcc

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// inputs are the user's sources and headers, and the files that the linker opened. Checking them starts
// no program, so an edit costs no time before its compile. They also cover what the preprocessor drops
// but a build depends on: comments count in SourceSHA256, and a skipped #if may call for sm_90a.
type inputs struct {
	Paths    []string
	Versions []string // by fileVersion
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// hashTexts hashes values that are made of strings and booleans.
func hashTexts(values ...any) string { return hash(fmt.Appendf(nil, "%q", values)) }

func (in *inputs) add(paths ...string) {
	for _, path := range paths {
		in.Paths = append(in.Paths, path)
		in.Versions = append(in.Versions, fileVersion(path))
	}
}

// unchanged reports whether each file is as it was when it was added.
func (in inputs) unchanged() bool {
	return slices.EqualFunc(in.Paths, in.Versions, func(path, version string) bool { return fileVersion(path) == version })
}

// fileVersion changes whenever a file does. A large one, such as a compiler, would take too long to read,
// and is known by its size and times.
func fileVersion(path string) string {
	const large = 1 << 20
	var stat unix.Stat_t
	if unix.Stat(path, &stat) == nil && stat.Size > large {
		return fmt.Sprint(stat.Size, stat.Mtim, stat.Ctim)
	}
	text, err := readRegular(path)
	if err != nil {
		return "unreadable"
	}
	return hash(text)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// touchedSince reports whether a file may have changed after a build started.
func (in inputs) touchedSince(start time.Time) bool {
	return slices.ContainsFunc(in.Paths, func(path string) bool {
		changed := changeTime(path)
		if changed.Nanosecond() == 0 { // a file system that rounds times down
			changed = changed.Add(2 * time.Second)
		}
		return changed.After(start)
	})
}

// changeTime is when a file, or the link that names it, last changed. Unlike the modification
// time, no editor or `cp -p` can set it back. A file that is gone changed just now.
func changeTime(path string) time.Time {
	var file, link unix.Stat_t
	if unix.Stat(path, &file) != nil || unix.Lstat(path, &link) != nil {
		return time.Now()
	}
	return time.Unix(0, max(file.Ctim.Nano(), link.Ctim.Nano()))
}

// isInstalled reports whether a header or a library came with the system, the toolkit or PyTorch.
func (b *builder) isInstalled(path string) bool {
	root := toolkitRoot(b.nvcc)
	folders := []string{"/usr", "/lib", "/lib64", root + "/targets", root + "/include", root + "/lib", root + "/lib64"}
	if b.torch.Package != "" {
		library, _ := filepath.EvalSymlinks(b.torch.Package + "/lib/libc10.so")
		folders = slices.Concat(folders, b.Options.SystemIncludes, []string{b.torch.Package, filepath.Dir(library)})
	}
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(filepath.Clean(path), folder+"/") })
}
