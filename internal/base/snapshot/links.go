package snapshot

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// layout is the folders and links that the copy should have, by their paths from its top.
type layout struct {
	*Snapshot
	folders map[string]bool
	links   map[string]string // to their targets
}

// arrange makes the copy's folders and links, and removes what does not belong in it.
func (s *Snapshot) arrange(ctx context.Context) error {
	l := layout{s, maps.Clone(s.folders), map[string]string{}}
	for _, t := range s.trees {
		if err := l.addCommittedLinks(ctx, t); err != nil {
			return err
		}
	}
	for _, t := range s.trees {
		if err := l.addIgnored(ctx, t); err != nil {
			return err
		}
	}
	if err := l.write(); err != nil {
		return fmt.Errorf("%w; free some space, or set CUDAKIT_CACHE_DIR", err)
	}
	return nil
}

// addCommittedLinks makes a link within the working tree lead to the old file, and one out of it to the same
// place. Git would write both as they are, and they would lead elsewhere from the copy.
func (l layout) addCommittedLinks(ctx context.Context, t *tree) error {
	for _, f := range t.files {
		if !f.isLink {
			continue
		}
		target, err := t.repo.output(ctx, "cat-file", "blob", f.object)
		if err != nil {
			return err
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(l.Root, filepath.Dir(f.path), target)
		}
		if relative, inside := Within(l.Root, target); inside {
			target = filepath.Join(l.Folder, relative)
		}
		l.links[f.path] = target
		f.checkedOut = true
	}
	return nil
}

// addIgnored lets the working tree's files stand in for what no commit has, such as a generated header.
func (l layout) addIgnored(ctx context.Context, t *tree) error {
	if t.presentPath == "" {
		return nil
	}
	command := []string{"ls-files", "-z", "--others", "--directory"}
	if t == l.trees[0] { // a file that is not added yet is part of the change, unless it is in a submodule
		command = append(command, "--ignored", "--exclude-standard")
	}
	names, err := t.repo.fields(ctx, command...)
	for _, name := range names {
		present := filepath.Join(t.presentPath, name)
		for _, path := range append(l.beforeMoves(present), present) {
			l.share(path, filepath.Join(l.Root, present))
		}
	}
	return err
}

// share links a path to the working tree, but for the parts of it that the commit has.
func (l layout) share(path, target string) {
	for above := path; above != "."; above = filepath.Dir(above) {
		if l.files[above] != nil || l.links[above] != "" {
			return
		}
	}
	if !l.folders[path] {
		l.links[path] = target
		addParents(l.folders, path)
		return
	}
	children, _ := os.ReadDir(target)
	for _, child := range children {
		l.share(filepath.Join(path, child.Name()), filepath.Join(target, child.Name()))
	}
}

func (l layout) write() error {
	err := filepath.WalkDir(l.Folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && l.belongs(path, entry) {
			return nil
		}
		if err := os.RemoveAll(path); err != nil || entry == nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return err
	}
	for _, folder := range slices.Sorted(maps.Keys(l.folders)) {
		if err := os.MkdirAll(filepath.Join(l.Folder, folder), 0o700); err != nil {
			return err
		}
	}
	for path, target := range l.links {
		if err := os.Symlink(target, filepath.Join(l.Folder, path)); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}

// belongs leaves it to git to judge a file's contents.
func (l layout) belongs(path string, entry fs.DirEntry) bool {
	relative, _ := Within(l.Folder, path)
	if entry.IsDir() {
		return l.folders[relative]
	}
	if target, isLink := l.links[relative]; isLink {
		present, _ := os.Readlink(path)
		return present == target
	}
	return l.files[relative] != nil && entry.Type().IsRegular()
}
