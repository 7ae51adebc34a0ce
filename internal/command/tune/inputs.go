package tune

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"cudakit/internal/base/npy"
	"cudakit/internal/result/record"
)

// inputs are the files on which a search's results depend: sources, headers, arrays and the reference.
// Hashes tell whether one has changed by the time of a --resume. During the search a file is hashed again only
// if its size or times change, as an array may be gigabytes.
type inputs struct {
	hashes map[string]string
	seen   map[string]os.FileInfo
}

func newInputs() inputs { return inputs{map[string]string{}, map[string]os.FileInfo{}} }

// add passes over folders, and files that cannot be read: whatever needs one says so better.
func (in inputs) add(paths ...string) {
	here, _ := os.Getwd()
	for _, path := range paths {
		// A project's files keep their names when it is checked out elsewhere.
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
		if info := statArray(path); info != nil && info.Mode().IsRegular() && in.seen[path] == nil {
			in.seen[path] = info
			in.hashes[path] = hashOf(path)
		}
	}
}

// statArray takes FILE or FILE:NAME, and returns nil if there is no such file.
func statArray(path string) os.FileInfo {
	file, _ := npy.SplitName(path)
	info, _ := os.Stat(file)
	return info
}

// changed returns a file that no longer holds what it did, or else "".
func (in inputs) changed() string {
	for path, was := range in.seen {
		now := statArray(path)
		if now != nil && os.SameFile(was, now) && changeTime(was).Equal(changeTime(now)) && was.Size() == now.Size() {
			continue
		}
		if now == nil || hashOf(path) != in.hashes[path] {
			return path
		}
		in.seen[path] = now // it was only touched
	}
	return ""
}

// changedSince returns a file that is not as it was for an earlier record, or else "".
func (in inputs) changedSince(old *record.Record, sources []string) string {
	if old.Tuning.InputsSHA256 != nil {
		paths := slices.Sorted(maps.Keys(old.Tuning.InputsSHA256))
		in.add(paths...)
		for _, path := range paths {
			if in.hashes[path] != old.Tuning.InputsSHA256[path] {
				return path
			}
		}
		return ""
	}
	// An earlier release hashed only the sources, so any other file must be older than its record.
	created, _ := time.Parse(time.RFC3339, old.Created)
	for _, path := range slices.Sorted(maps.Keys(in.seen)) {
		if !slices.Contains(sources, path) && changeTime(in.seen[path]).Truncate(time.Second).After(created) {
			return path
		}
	}
	return ""
}

// changeTime, unlike the time of modification, is not carried over by `cp -p` or `mv`.
func changeTime(info os.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// hashOf returns "" for what cannot be read. Of FILE:NAME it reads only that array, which may be a small
// part of a model.
func hashOf(path string) string {
	hash, read := sha256.New(), copyFile
	if _, name := npy.SplitName(path); name != "" {
		read = copyArray
	}
	if read(hash, path) != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func copyArray(w io.Writer, path string) error {
	const piece = 1 << 16 // elements
	array, err := npy.Open(path)
	if err != nil {
		return err
	}
	defer array.Close()
	fmt.Fprint(w, array.Type, array.Shape)
	buffer := make([]byte, piece*array.Type.Size())
	for first := int64(0); first < array.Count(); first += piece {
		elements := buffer[:min(piece, array.Count()-first)*int64(array.Type.Size())]
		if err := array.ReadAs(array.Type, first, elements); err != nil {
			return err
		}
		if _, err := w.Write(elements); err != nil {
			return err
		}
	}
	return nil
}
