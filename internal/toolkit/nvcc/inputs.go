package nvcc

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// inputs records the files behind a result, to tell later whether a compile would see the same.
type inputs struct {
	Read []string // by the preprocessor, in order
	// Shadowing are the paths at which a new file would hide one of the user's headers.
	Shadowing []string
	Hashes    []string // of Read, then of Shadowing
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// hashTexts hashes values that are made of strings and booleans.
func hashTexts(values ...any) string { return hash(fmt.Appendf(nil, "%q", values)) }

// captureInputs takes the folders, each ending in a slash, in the order in which they are searched.
func captureInputs(read []string, system map[string]bool, folders []string) inputs {
	in := inputs{Read: read}
	for _, path := range read {
		for i, folder := range folders {
			if name, ok := strings.CutPrefix(path, folder); ok && !system[path] {
				for _, earlier := range folders[:i] {
					in.Shadowing = append(in.Shadowing, earlier+name)
				}
			}
		}
	}
	in.Hashes = in.hashFiles()
	return in
}

// current reports whether the files still have the same contents.
func (in inputs) current() bool { return slices.Equal(in.Hashes, in.hashFiles()) }

func (in inputs) hashFiles() []string {
	var hashes []string
	for _, path := range slices.Concat(in.Read, in.Shadowing) {
		hashes = append(hashes, hashFile(path))
	}
	return hashes
}

// fileHashes spares a search or a suite from reading the toolkit's headers again for each build.
var fileHashes sync.Map // of strings, by fileVersion

type fileVersion struct {
	device, inode uint64
	size          int64
	changed       unix.Timespec
}

func hashFile(path string) string {
	const settled = 2 * time.Second // after which no further change can get the same time
	var stat unix.Stat_t
	mayKeep := unix.Stat(path, &stat) == nil && time.Since(time.Unix(stat.Ctim.Unix())) > settled
	version := fileVersion{stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	if known, found := fileHashes.Load(version); found {
		return known.(string)
	}
	text, err := readRegular(path)
	if err != nil {
		return "unreadable"
	}
	sum := hash(text)
	if mayKeep {
		fileHashes.Store(version, sum)
	}
	return sum
}

// touchedSince reports whether a file may have changed after a build started.
func (in inputs) touchedSince(start time.Time) bool {
	return slices.ContainsFunc(in.Read, func(path string) bool {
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
