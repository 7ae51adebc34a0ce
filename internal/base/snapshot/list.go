package snapshot

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The modes that git gives the entries of a tree that are not files.
const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// tree is the files of one repository at one commit: the top one's, or a submodule's.
type tree struct {
	repo   repository
	commit string
	// path is its folder at the commit, from the top, and presentPath its folder in the working tree, if it has one.
	path, presentPath string
	files             []*file
	// copier runs git with the copy as its working tree. It is nil until the first files are checked out.
	copier *repository
}

// file is a file or a link of a tree.
type file struct {
	name, path string // from the top of its tree, and from the top of all
	object     string
	isLink     bool
	// remote means that a partial clone has not fetched it, and filtered that git passes it through a program, as for LFS.
	remote, filtered, large bool
	checkedOut              bool
}

// list adds a tree and its submodules. It reads no file's contents, so that a partial clone fetches none.
func (s *Snapshot) list(ctx context.Context, t *tree) error {
	entries, err := t.repo.fields(ctx, "ls-tree", "-z", "-r", "--full-tree", t.commit)
	if err != nil {
		return err
	}
	objects, err := t.repo.output(ctx, "rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", t.commit)
	if err != nil {
		return err
	}
	remote := map[string]bool{}
	for _, line := range strings.Fields(objects) {
		if object, missing := strings.CutPrefix(line, "?"); missing {
			remote[object] = true
		}
	}
	s.trees = append(s.trees, t)
	for _, entry := range entries {
		head, name, _ := strings.Cut(entry, "\t")
		words := strings.Fields(head) // the mode, the type and the object
		f := &file{name: name, path: filepath.Join(t.path, name), object: words[2], isLink: words[0] == linkMode, remote: remote[words[2]]}
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the commit has the path %q, which leads out of it", name)
		}
		addParents(s.folders, f.path)
		if words[0] == submoduleMode {
			s.listSubmodule(ctx, t, f)
			continue
		}
		t.files = append(t.files, f)
		s.files[f.path] = f
	}
	return nil
}

func addParents(folders map[string]bool, path string) {
	for folder := filepath.Dir(path); !folders[folder]; folder = filepath.Dir(folder) {
		folders[folder] = true
	}
}

// listSubmodule leaves out one that was never cloned, as git does.
func (s *Snapshot) listSubmodule(ctx context.Context, parent *tree, entry *file) {
	s.folders[entry.path] = true
	t := s.findSubmodule(ctx, parent, entry)
	if t == nil {
		return
	}
	t.path, t.commit = entry.path, entry.object
	if !t.repo.hasCommit(ctx, t.commit) { // a shallow clone has only the present commit
		_, _ = t.repo.output(ctx, "fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "origin", t.commit)
	}
	if err := s.list(ctx, t); err != nil {
		s.unavailable = fmt.Errorf("the submodule %s lacks its commit %.12s; fetch it there", t.path, t.commit)
	}
	if t.presentPath != "" && t.presentPath != t.path {
		s.moves[t.presentPath] = t.path
	}
}

// findSubmodule looks for the repository of a submodule that may since have been moved, replaced or removed.
// It prefers one that has the commit. It returns nil if there is none.
func (s *Snapshot) findSubmodule(ctx context.Context, parent *tree, entry *file) *tree {
	inWorkingTree := func(name string) *tree {
		path := filepath.Join(parent.presentPath, name)
		if parent.presentPath == "" || !exists(filepath.Join(s.Root, path, ".git")) {
			return nil
		}
		return &tree{repo: repository{folder: filepath.Join(s.Root, path)}, presentPath: path}
	}
	fallback := inWorkingTree(entry.name)
	if fallback != nil && fallback.repo.hasCommit(ctx, entry.object) {
		return fallback
	}
	stored := parent.storedSubmodule(ctx, entry.name)
	staged, _ := parent.repo.fields(ctx, "ls-files", "-z", "--stage")
	for _, line := range staged {
		head, name, _ := strings.Cut(line, "\t")
		if !strings.HasPrefix(head, submoduleMode) {
			continue
		}
		if t := inWorkingTree(name); t != nil && (t.repo.hasCommit(ctx, entry.object) || t.gitFolder(ctx) == stored) {
			return t
		}
	}
	if stored != "" {
		// Its own settings name a working tree that is gone.
		return &tree{repo: repository{stored, []string{"GIT_DIR=" + stored, "GIT_WORK_TREE=" + stored}}}
	}
	return fallback
}

// storedSubmodule returns the folder under .git/modules of the submodule at a path, or "".
func (t *tree) storedSubmodule(ctx context.Context, path string) string {
	settings, _ := t.repo.fields(ctx, "config", "-z", "--blob", t.commit+":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	i := slices.IndexFunc(settings, func(setting string) bool { return strings.HasSuffix(setting, ".path\n"+path) })
	if i < 0 {
		return ""
	}
	name := strings.TrimSuffix(strings.TrimPrefix(settings[i], "submodule."), ".path\n"+path)
	folder := filepath.Join(t.gitFolder(ctx), "modules", name)
	if !filepath.IsLocal(name) || !exists(folder) {
		return ""
	}
	return folder
}

func (t *tree) gitFolder(ctx context.Context) string {
	folder, _ := t.repo.output(ctx, "rev-parse", "--absolute-git-dir")
	return folder
}
