package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/npy"
)

// files are those that a command reads and writes. No output may replace an input or another output.
type files struct {
	mutex   sync.Mutex // as an interrupt discards the outputs while the command runs
	outputs []output
	inputs  map[string]input // by path
}

type output struct {
	flag, path string
	*atomicfile.File
}

type input struct {
	// reader completes "the file that ... reads".
	reader string
	info   os.FileInfo
}

// sourceExtensions are never those of a record or a report.
var sourceExtensions = []string{".cu", ".cuh", ".h", ".cc", ".cpp", ".py", ".toml", ".md", ".html"}

// create starts an output file that appears only on Commit. It returns nil for an empty path.
// Commands call it before their work, so that a bad path costs no time.
func (f *files) create(flag, path string) (*atomicfile.File, error) {
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case path == "":
		return nil, nil
	case path == "-":
		return nil, fmt.Errorf("--%s takes a file, and - is none; use --format for standard output", flag)
	case flag != "out" && (npy.NamesArray(path) || slices.Contains(sourceExtensions, extension)):
		return nil, fmt.Errorf("--%s does not write %s files; give another name, and use --format for other formats or --out for an array", flag, extension)
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	if f.writes(file.Target()) && file.Target() != os.DevNull {
		file.Discard()
		return nil, fmt.Errorf("--%s: %s is named for two outputs; give each its own file", flag, path)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.outputs = append(f.outputs, output{flag, path, file})
	return file, f.checkOutputs()
}

// read notes that the command reads these files, and refuses an output that is one of them.
func (f *files) read(reader string, paths ...string) error {
	if f.inputs == nil {
		f.inputs = map[string]input{}
	}
	for _, path := range paths {
		path, _ = npy.SplitName(path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			f.inputs[path] = input{reader, info}
		}
	}
	return f.checkOutputs()
}

// readLate is read for a file that shows only once the work has begun, such as a header. The outputs are
// checked again before they are committed.
func (f *files) readLate(paths ...string) { _ = f.read("the job", paths...) }

func (f *files) checkOutputs() error {
	for _, o := range f.outputs {
		if reader := f.readerOf(o.Target()); reader != "" {
			return fmt.Errorf("--%s would replace %s, which %s reads; save to another file", o.flag, o.path, reader)
		}
	}
	return nil
}

// readerOf returns who reads a file, under any of its names, or else "".
func (f *files) readerOf(path string) string {
	if info, err := os.Stat(path); err == nil {
		for _, in := range f.inputs {
			if os.SameFile(info, in.info) {
				return in.reader
			}
		}
	}
	return ""
}

// writes takes a path that is absolute and has no link in it.
func (f *files) writes(target string) bool {
	return slices.ContainsFunc(f.outputs, func(o output) bool { return o.Target() == target })
}

func (f *files) discard() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, o := range f.outputs {
		o.Discard()
	}
}
