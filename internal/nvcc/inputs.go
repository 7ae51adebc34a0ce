package nvcc

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// inputs records the files behind a result, to tell later whether a compile would see the same.
type inputs struct {
	Read    []string // by the preprocessor, in order
	Folders []string // the user's, in which a new file could be found first
	Probed  []string // names in __has_include, which matter even if nothing was found
	// Rivals are the other files in Folders under a name that one of the above may have been sought
	// by. A new one may shadow a header.
	Rivals []string
	Hashes []string // of Read, then of Rivals
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// hashTexts hashes values that are made of strings.
func hashTexts(values ...any) string { return hash(fmt.Appendf(nil, "%q", values)) }

func captureInputs(read []string, library map[string]bool, searched []string) inputs {
	in := inputs{Read: read, Folders: slices.Clone(searched)}
	for _, path := range read {
		if !library[path] {
			in.Folders = append(in.Folders, folderOf(path))
			text, _ := readRegular(path) // a file that is gone shows in touchedSince
			in.Probed = append(in.Probed, probedNames(string(text))...)
		}
	}
	for i, folder := range in.Folders {
		if folder == "" {
			folder = "."
		}
		in.Folders[i] = strings.TrimSuffix(folder, "/") + "/"
	}
	slices.Sort(in.Folders)
	in.Folders = slices.Compact(in.Folders)
	in.Rivals = in.findRivals()
	in.Hashes = in.hashFiles()
	return in
}

// current reports whether the files still have the same contents. Their times play no part.
func (in inputs) current() bool {
	return slices.Equal(in.Rivals, in.findRivals()) && slices.Equal(in.Hashes, in.hashFiles())
}

func (in inputs) hashFiles() []string {
	var hashes []string
	for _, path := range slices.Concat(in.Read, in.Rivals) {
		text, err := readRegular(path)
		if err != nil {
			hashes = append(hashes, "unreadable")
			continue
		}
		hashes = append(hashes, hash(text))
	}
	return hashes
}

func (in inputs) findRivals() []string {
	// How a header was spelled is not known, so try every tail of its path: c.h, b/c.h, a/b/c.h.
	// Grouping them by first element lets one listing of a folder rule out nearly all.
	tails, read := map[string][]string{}, map[string]bool{}
	for _, path := range slices.Concat(in.Read, in.Probed) {
		read[path] = strings.HasPrefix(path, "/")
		for tail, more := path, true; more; {
			var first, rest string
			first, rest, more = strings.Cut(tail, "/")
			tails[first] = append(tails[first], tail)
			tail = rest
		}
	}
	rivals := map[string]bool{}
	for _, folder := range in.Folders {
		entries, _ := os.ReadDir(folder) // one that is missing now may appear later
		names := []string{".."}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		for _, name := range names {
			for _, tail := range tails[name] {
				if path := folder + tail; !read[path] && unix.Access(path, unix.F_OK) == nil {
					rivals[path] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(rivals))
}

// probedNames returns the names in a source's uses of __has_include.
func probedNames(text string) []string {
	var names []string
	for _, use := range strings.Split(text, "__has_include")[1:] {
		use = strings.TrimLeft(use, " \t(")
		if strings.IndexAny(use, `<"`) == 0 {
			names = append(names, use[1:1+strings.IndexAny(use[1:]+"\n", ">\"\n")])
		}
	}
	return names
}

// touchedSince reports whether a file may have changed after a build started.
func (in inputs) touchedSince(start time.Time) bool {
	return slices.ContainsFunc(slices.Concat(in.Read, in.Rivals), func(path string) bool {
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
