package frontend

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"cudakit/internal/base/snapshot"
	"cudakit/internal/result/record"
)

// Version says how a job's code was built and launched at an earlier commit. The inputs and the
// reference are always the present job's.
type Version struct {
	Source
	// Snapshot has the commit's files, as Root has those of the working tree. Neither path has a link in it.
	Root, Snapshot string
	// Folder is where its relative paths start: the folder of the working tree in which its suite file was.
	Folder string
	// Env has the compiler's variables, as NAME=VALUE, that name the snapshot in place of the working tree.
	Env []string
	// Apart means that the old output is not the reference of the new.
	Apart bool
}

// Path returns where the snapshot has a path of the working tree. One outside that leads to the same place.
func (v Version) Path(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(v.Folder, path)
	}
	resolved, _ := filepath.EvalSymlinks(path)
	for _, spelling := range []string{path, resolved} {
		if relative, inside := snapshot.Within(v.Root, spelling); inside {
			return filepath.Join(v.Snapshot, relative)
		}
	}
	return path
}

// SharedFiles takes the files that the version's build read. It notes those that the commit does not have, such
// as a generated header, which the present version uses too. It is an error if the build is not the commit's.
func (v Version) SharedFiles(read []string) (notes record.Notes, err error) {
	const most = 100 // a library's headers can be thousands
	var ignored, outside []string
	for _, path := range read {
		file, _ := filepath.EvalSymlinks(path)
		if name, committed := snapshot.Within(v.Snapshot, file); committed {
			present := filepath.Join(v.Root, name)
			if sharedLibrary.MatchString(name) && exists(present) && !sameContents(file, present) {
				return nil, fmt.Errorf("%s has changed, and one process cannot load two versions of a shared library; use --against RECORD", name)
			}
			continue
		}
		name, inWorkingTree := snapshot.Within(v.Root, file)
		if !inWorkingTree {
			outside = append(outside, path)
			continue
		}
		own, absent := filepath.EvalSymlinks(filepath.Join(v.Snapshot, name))
		if absent != nil || own == file {
			ignored = append(ignored, name)
		} else if !sameContents(own, file) {
			return nil, fmt.Errorf("its build read the present %s and not the commit's; let the case's include or link key lead to that file", name)
		}
	}
	shared := slices.Concat(ignored, outside)
	for _, name := range shared[:min(most, len(shared))] {
		notes.Add(record.CodeSharedFile.Notef("both versions were built with %s", name).About(name))
	}
	return notes, nil
}

var sharedLibrary = regexp.MustCompile(`\.so(\.\d+)*$`)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameContents(a, b string) bool {
	x, errX := os.ReadFile(a)
	y, errY := os.ReadFile(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
