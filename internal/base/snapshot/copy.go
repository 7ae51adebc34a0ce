package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cudakit/internal/base/failure"
)

const (
	// MaxFileBytes is the largest file that is taken for a source.
	MaxFileBytes = 16 << 20
	// kept is how many snapshots stay in the cache, beside any that was used within keptFor.
	kept    = 4
	keptFor = 24 * time.Hour
)

// The modes of the entries of a tree that are not files.
const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// entry is a file or a link of the commit, or of one of its submodules.
type entry struct {
	repo               repository
	mode, object, path string // from the top of the working tree
}

// copyOut finds the snapshot in the cache, or makes it. Its path is the same each time, so that what was
// compiled from it is found in the cache too.
func (s *Snapshot) copyOut(ctx context.Context, cache string) error {
	entries, err := s.list(ctx, "", s.Commit)
	if err != nil {
		return fmt.Errorf("%w; fetch the commit again", err)
	}
	// What git ignores, such as a generated header, is in no commit, so the working tree's stands in.
	ignored, err := repository(s.Root).fields(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	err = os.MkdirAll(cache, 0o700)
	if err == nil {
		cache, err = filepath.EvalSymlinks(cache)
	}
	s.Folder = filepath.Join(cache, fmt.Sprintf("%.12s-%.8x", s.Commit, sha256.Sum256(fmt.Append(nil, s.Root, entries))))
	if _, absent := os.Stat(s.Folder); err == nil && absent != nil {
		err = s.create(ctx, cache, entries)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), failure.Machine.Errorf("cannot copy the commit's files: %w; free some space, or set CUDAKIT_CACHE_DIR", err))
	}
	_ = os.Chtimes(s.Folder, time.Time{}, time.Now())
	evict(cache)
	return s.linkIgnored(ignored)
}

// list returns the entries of a commit of the repository at folder.
func (s *Snapshot) list(ctx context.Context, folder, commit string) (entries []entry, err error) {
	repo := repository(filepath.Join(s.Root, folder))
	lines, err := repo.fields(ctx, "ls-tree", "-z", "-r", "--long", "--full-tree", commit)
	for _, line := range lines {
		head, path, _ := strings.Cut(line, "\t")
		words := strings.Fields(head) // mode, type, object and size
		e := entry{repo, words[0], words[2], filepath.Join(folder, path)}
		if size, _ := strconv.Atoi(words[3]); e.mode != submoduleMode && size <= MaxFileBytes {
			entries = append(entries, e)
		} else if _, absent := os.Stat(filepath.Join(s.Root, e.path, ".git")); e.mode == submoduleMode && absent == nil {
			more, err := s.list(ctx, e.path, e.object)
			entries = append(entries, more...)
			if err != nil {
				s.Warnings = append(s.Warnings, fmt.Sprintf("the old version lacks the submodule %s; fetch its commit %.12s there", e.path, e.object))
			}
		}
	}
	return entries, err
}

// create writes under a temporary name, so that no other run can find half a snapshot.
func (s *Snapshot) create(ctx context.Context, cache string, entries []entry) error {
	temporary, err := os.MkdirTemp(cache, "unfinished-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporary)
	root, err := os.OpenRoot(temporary) // which no path or link in the commit can lead out of
	if err != nil {
		return err
	}
	defer root.Close()
	for len(entries) > 0 {
		count := slices.IndexFunc(entries, func(e entry) bool { return e.repo != entries[0].repo })
		if count < 0 {
			count = len(entries)
		}
		if err := s.write(ctx, root, entries[:count]); err != nil {
			return err
		}
		entries = entries[count:]
	}
	err = os.Rename(temporary, s.Folder)
	if _, absent := os.Stat(s.Folder); absent == nil {
		return nil // perhaps made by another run meanwhile
	}
	return err
}

// write copies entries of one repository.
func (s *Snapshot) write(ctx context.Context, root *os.Root, entries []entry) error {
	var objects strings.Builder
	for _, e := range entries {
		objects.WriteString(e.object + "\n")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := entries[0].repo.command("cat-file", "--batch=%(objectsize)").Prepare(ctx)
	cmd.Stdin = strings.NewReader(objects.String())
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer func() { stop(); _ = cmd.Wait() }() // an object that did not arrive is the error
	contents := bufio.NewReader(pipe)
	for _, e := range entries {
		var size int
		if _, err := fmt.Fscanln(contents, &size); err != nil {
			return fmt.Errorf("git did not give %s", e.path)
		}
		data := make([]byte, size+1)
		if _, err := io.ReadFull(contents, data); err != nil {
			return err
		}
		if err := s.writeEntry(root, e, data[:size]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) writeEntry(root *os.Root, e entry, data []byte) error {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil // no source
	}
	if err := root.MkdirAll(filepath.Dir(e.path), 0o700); err != nil {
		return err
	}
	if e.mode != linkMode {
		return root.WriteFile(e.path, data, 0o600)
	}
	// A link within the working tree must lead to the old file, and one out of it to the same place.
	target := string(data)
	if !filepath.IsAbs(target) {
		target = filepath.Join(s.Root, filepath.Dir(e.path), target)
	}
	if inside, err := filepath.Rel(s.Root, target); err == nil && filepath.IsLocal(inside) {
		target = filepath.Join(s.Folder, inside)
	}
	return root.Symlink(target, e.path)
}

// linkIgnored leaves alone any path that the commit has.
func (s *Snapshot) linkIgnored(paths []string) error {
	root, err := os.OpenRoot(s.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		path = filepath.Clean(path)
		if root.MkdirAll(filepath.Dir(path), 0o700) == nil {
			_ = root.Symlink(filepath.Join(s.Root, path), path)
		}
	}
	return nil
}

func evict(cache string) {
	entries, _ := os.ReadDir(cache)
	var folders []os.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, folder := range folders[min(kept, len(folders)):] {
		if time.Since(folder.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(cache, folder.Name()))
		}
	}
}
