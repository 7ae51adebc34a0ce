// Package snapshot has git check out a commit into the cache, where it can be compiled. The repository's
// working tree, index and refs stay as they are.
package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// Snapshot is a commit, and the folder in which CheckOut puts its files.
type Snapshot struct {
	Commit string
	// Root is the top of the working tree, and Folder the top of the copy. Neither has a link in it.
	Root, Folder string
	Warnings     []string

	// trees has the commit's own files first, and then those of each submodule.
	trees []*tree
	// files and folders are all that the commit has, by their paths from the top.
	files   map[string]*file
	folders map[string]bool
	// moves gives the old path of each folder that is known to have moved, by its present one.
	moves map[string]string
	// renames has what git said of each kind of file.
	renames map[string][]string
	// unavailable is why a submodule's files are unknown.
	unavailable error
}

// Open lists the files of a ref, in the repository that folder is in. Their copy will be under cache.
func Open(ctx context.Context, folder, ref, cache string) (*Snapshot, error) {
	root, err := topOf(ctx, folder, ref)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		Root: root, files: map[string]*file{}, folders: map[string]bool{".": true},
		moves: map[string]string{}, renames: map[string][]string{},
	}
	repo := repository{folder: root}
	if s.Commit, err = commitOf(ctx, repo, ref); err != nil {
		return nil, err
	}
	if base, _ := repo.output(ctx, "merge-base", s.Commit, "HEAD"); base != "" && base != s.Commit {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"%s has commits that HEAD lacks, so their changes count as yours; merge it, or use --against %.12s, where the two parted", ref, base))
	}
	if err := s.list(ctx, &tree{repo: repo, commit: s.Commit, path: ".", presentPath: "."}); err != nil {
		return nil, fmt.Errorf("%w; fetch the commit again", err)
	}
	if cache, err = filepath.EvalSymlinks(cache); err != nil {
		return nil, err
	}
	// The path is the same each time, so that what was compiled from it is found in the compile cache.
	s.Folder = filepath.Join(cache, "commits", fmt.Sprintf("%.12s-%.8x", s.Commit, sha256.Sum256([]byte(root))), "files")
	return s, nil
}

func topOf(ctx context.Context, folder, ref string) (string, error) {
	const useRecord = "give --against a record that `cudakit test --save` wrote"
	root, err := repository{folder: folder}.output(ctx, "rev-parse", "--show-toplevel")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", failure.Machine.Errorf("%s is no file, and git was not found; install git, or %s", ref, useRecord)
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return "", fmt.Errorf("%s is no file, and %s is not in a git repository; %s", ref, folder, useRecord)
	case err != nil:
		return "", fmt.Errorf("%w; make `git status` work in %s, or %s", err, folder, useRecord)
	}
	return filepath.EvalSymlinks(root)
}

func commitOf(ctx context.Context, repo repository, ref string) (string, error) {
	commit, err := repo.output(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	if err == nil || ctx.Err() != nil {
		return commit, err
	}
	if shallow, _ := repo.output(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", fmt.Errorf("%s is not in this shallow clone; fetch it, as with `git fetch --deepen 1` for HEAD's parent, "+
			"or set fetch-depth in actions/checkout", ref)
	}
	return "", fmt.Errorf("%s is neither a commit nor a file; check its spelling, or run `git fetch`", ref)
}

// Has reports whether the commit's own version of a file is checked out. The path is absolute, in the working tree.
func (s *Snapshot) Has(path string) bool {
	relative, inside := Within(s.Root, path)
	resolved, err := filepath.EvalSymlinks(filepath.Join(s.Folder, relative))
	_, isCommitted := Within(s.Folder, resolved)
	return inside && err == nil && isCommitted
}

// Within returns a path as it is from a folder, and whether it is in that folder.
func Within(folder, path string) (string, bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// OldPath returns the path that a file or folder had at the commit, or the same path if it has not moved or
// is new. Both are absolute, in the working tree.
func (s *Snapshot) OldPath(ctx context.Context, path string) string {
	relative, inside := Within(s.Root, path)
	if !inside {
		return path
	}
	for _, old := range append([]string{relative}, s.beforeMoves(relative)...) {
		if s.files[old] != nil || s.folders[old] {
			return filepath.Join(s.Root, old)
		}
	}
	// In a partial clone git fetches each file that it compares, so it is given only those of this kind.
	kind := "*" + filepath.Ext(path)
	renames, known := s.renames[kind]
	if !known {
		renames, _ = s.trees[0].repo.fields(ctx, "diff-index", "-z", "--find-renames", "--diff-filter=R", "--name-status", s.Commit, "--", kind)
		s.renames[kind] = renames
	}
	for rename := range slices.Chunk(renames, 3) { // the status, the old path and the new
		if len(rename) == 3 && rename[2] == relative {
			return filepath.Join(s.Root, rename[1])
		}
	}
	return filepath.Join(s.Root, s.vanishedNamesake(relative))
}

// vanishedNamesake finds a move that git does not see, as the file is not added yet or was much edited. Of the
// commit's files that have this name and are gone, it returns the one whose path ends most like it.
func (s *Snapshot) vanishedNamesake(path string) string {
	best, longest := path, len(filepath.Base(path))-1
	for old := range s.files {
		if filepath.Base(old) != filepath.Base(path) || exists(filepath.Join(s.Root, old)) {
			continue
		}
		shared := 0
		for shared < min(len(old), len(path)) && old[len(old)-1-shared] == path[len(path)-1-shared] {
			shared++
		}
		if shared > longest || shared == longest && old < best {
			best, longest = old, shared
		}
	}
	return best
}

// FolderMoved says that a folder was elsewhere at the commit. What git ignores in it moves back with it.
func (s *Snapshot) FolderMoved(present, old string) {
	present, _ = Within(s.Root, present)
	s.moves[present], _ = Within(s.Root, old)
}

// beforeMoves returns where a path from the top was, by each move of a folder above it.
func (s *Snapshot) beforeMoves(path string) (paths []string) {
	for _, present := range slices.Sorted(maps.Keys(s.moves)) {
		if rest, inside := Within(present, path); inside {
			paths = append(paths, filepath.Join(s.moves[present], rest))
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
