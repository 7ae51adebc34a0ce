package frontend

import (
	"os"
	"path/filepath"
)

// Version says how a job's code was built and launched at an earlier commit. The inputs and the
// reference are always the present job's.
type Version struct {
	Source
	// Snapshot has the commit's files, as Root has those of the working tree. Neither path has a link in it.
	Root, Snapshot string
	// Apart means that the old output is not the reference of the new.
	Apart bool
}

// Path returns where the snapshot has a path of the working tree. One outside that stays as it is.
func (v Version) Path(path string) string {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	spellings := []string{filepath.Join(here, path)}
	if filepath.IsAbs(path) {
		resolved, _ := filepath.EvalSymlinks(path)
		spellings = []string{path, resolved}
	}
	for _, absolute := range spellings {
		if relative, err := filepath.Rel(v.Root, absolute); err == nil && filepath.IsLocal(relative) {
			return filepath.Join(v.Snapshot, relative)
		}
	}
	return path
}
