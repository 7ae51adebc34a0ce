// Package suite is `cudakit test`. It has no way of its own to launch, check or time. docs/suites.md is
// the reference.
//
//  1. Load reads cudakit.toml into cases, each with its jobs (file.go, case.go).
//  2. For --against, each case is matched with what it was in a commit or a record (baseline.go, commit.go).
//  3. Run gives all the jobs to one worker, and gathers their results in one record (run.go, rows.go).
//  4. Each result is judged against its old one. A suspected regression is measured again (gate.go).
//
// Add appends a job to the file (add.go).
package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"cudakit/internal/base/lfs"
	"cudakit/internal/base/quantity"
)

// FileName is the name by which a suite file is found.
const FileName = "cudakit.toml"

// The limits of a suite file.
const (
	MaxCases     = 1000
	maxFileBytes = 1 << 20
)

// File is a suite file that has been read.
type File struct {
	// Path is for messages, and Folder, which the cases' paths start from, is absolute and has no link in it.
	Path, Folder string
	Cases        []*Case
}

// Find returns the suite file of the working folder or of the nearest one above it, or else "".
func Find() string {
	folder, err := physicalPath(".")
	if err != nil {
		return ""
	}
	for relative := FileName; ; relative = filepath.Join("..", relative) {
		if _, err := os.Lstat(relative); err == nil {
			return relative
		}
		if folder == filepath.Dir(folder) {
			return ""
		}
		folder = filepath.Dir(folder)
	}
}

// physicalPath returns an absolute path with no link in it. From there ".." means what it does to the kernel.
func physicalPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + "/" + path // Join would fold a ".." that follows a link
	}
	return filepath.EvalSymlinks(path)
}

// Load reads a suite file. It looks at none of the files that the cases name.
func Load(path string) (*File, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file; name a suite file, such as %s", path, filepath.Join(path, FileName))
	case err == nil && info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is past a suite file's limit of %s; split it", path, quantity.FormatBytes(maxFileBytes))
	}
	data, err := os.ReadFile(path)
	if cause, is := errors.AsType[*fs.PathError](err); is {
		return nil, fmt.Errorf("cannot read %s: %w; name a suite file with --file", path, cause.Err)
	}
	if lfs.IsPointer(data) {
		return nil, fmt.Errorf("%s: %w", path, lfs.ErrPointer)
	}
	return data, err
}

func parse(path string, data []byte) (*File, error) {
	folder, err := physicalPath(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Folder: folder}
	top, err := parseTOML(data)
	if err == nil {
		err = f.readCases(top)
	}
	return f, f.located(err)
}

// located puts the file and the line before a mistake.
func (f *File) located(err error) error {
	if bad, is := errors.AsType[lineError](err); is && bad.line > 0 {
		return fmt.Errorf("%s:%d: %w", f.Path, bad.line, bad.error)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}

func (f *File) readCases(top *value) error {
	if err := refuseUnknown(top, []string{"defaults", "case"}, " at the top"); err != nil {
		return err
	}
	defaults, cases := top.get("defaults"), top.get("case")
	if defaults == nil {
		defaults = &value{kind: table}
	} else if defaults.kind != table {
		return defaults.wrongType("one table, headed [defaults]")
	}
	if err := checkDefaults(defaults); err != nil || cases == nil {
		return err
	}
	if len(cases.elements()) > MaxCases {
		return fmt.Errorf("%d cases are past the limit of %d; split the file", len(cases.items), MaxCases)
	}
	for _, t := range cases.elements() {
		if cases.kind != array || t.kind != table {
			return t.wrongType("a table for each case, headed [[case]]")
		}
		c, err := newCase(defaults, t)
		if err != nil {
			return err
		}
		if other := f.find(c.Name); other != nil {
			return t.get("name").errorf("the case on line %d is named %q too; give each its own name", other.table.line, c.Name)
		}
		f.Cases = append(f.Cases, c)
	}
	return nil
}

// Paths returns the suite file, and every file and folder that its cases name.
func (f *File) Paths() []string {
	paths := []string{f.Path}
	for _, c := range f.Cases {
		for _, part := range c.Parts {
			for _, path := range part.Job.Paths() {
				if !filepath.IsAbs(path) {
					path = f.Folder + "/" + path // Join would fold a ".." that follows a link
				}
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (f *File) find(name string) *Case {
	if i := slices.IndexFunc(f.Cases, func(c *Case) bool { return c.Name == name }); i >= 0 {
		return f.Cases[i]
	}
	return nil
}

func namesOf(cases []*Case) (names []string) {
	for _, c := range cases {
		names = append(names, c.Name)
	}
	return names
}

// choose returns the cases that match any of the patterns, in the file's order. With none it returns all.
func (f *File) choose(patterns []string) ([]*Case, error) {
	if len(f.Cases) == 0 {
		return nil, fmt.Errorf("%s has no case; add one with `cudakit bench ... --add NAME`", f.Path)
	}
	chosen := map[*Case]bool{}
	for _, pattern := range patterns {
		found := false
		for _, c := range f.Cases {
			if matches, _ := path.Match(pattern, c.Name); matches || pattern == c.Name {
				chosen[c], found = true, true
			}
		}
		if similar := quantity.Nearest(pattern, namesOf(f.Cases)); !found && len(similar) > 0 {
			return nil, fmt.Errorf("%s has no case %q; did you mean %s?", f.Path, pattern, quantity.Alternatives(similar))
		} else if !found {
			const few = 5
			return nil, fmt.Errorf("%s has no case %q; name one such as %s", f.Path, pattern, quantity.Alternatives(namesOf(f.Cases[:min(few, len(f.Cases))])))
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Cases), func(c *Case) bool { return len(patterns) > 0 && !chosen[c] }), nil
}
