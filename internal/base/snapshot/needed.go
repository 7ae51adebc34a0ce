package snapshot

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// A file that is costly to check out is checked out only if a build may read it. That is so if its name is
// in the build's flags, or in a preprocessor line of another such file. No folder is looked at, so this takes
// too many rather than too few.

var (
	// namePart is what can be a file's name, or its last word.
	namePart = regexp.MustCompile(`[^\s/\\"'<>()=,:;#]+`)
	// namingLine is a line of source that can name another file.
	namingLine = regexp.MustCompile(`(?m)^[\s\x{feff}]*#(?:.*\\\r?\n)*.*|\.incbin.*`)
	// libraryFlag names a library without its prefix and suffix.
	libraryFlag = regexp.MustCompile(`^(?:-l)?([\w+-]+)$`)
)

// needed returns the files that the mentions lead to. A file that is not checked out yet is read in the
// working tree, where it probably names the same headers, so that one fetch gets them all.
func (s *Snapshot) needed(mentions []string) map[*file]bool {
	byName, needed := map[string][]*file{}, map[*file]bool{}
	for _, f := range s.files {
		if words := namePart.FindAllString(f.name, -1); words != nil {
			last := words[len(words)-1]
			byName[last] = append(byName[last], f)
		}
		needed[f] = f.isLink
	}
	names := []string{".gitattributes", ".lfsconfig"}
	for _, mention := range mentions {
		names = append(names, namePart.FindAllString(mention, -1)...)
		if library := libraryFlag.FindStringSubmatch(mention); library != nil {
			names = append(names, "lib"+library[1]+".a", "lib"+library[1]+".so")
		}
	}
	for i := 0; i < len(names); i++ {
		for _, f := range byName[names[i]] {
			needed[f] = true
			names = append(names, s.namesIn(f)...)
		}
		delete(byName, names[i])
	}
	return needed
}

func (s *Snapshot) namesIn(f *file) (names []string) {
	paths := []string{filepath.Join(s.Folder, f.path)}
	if !f.checkedOut {
		paths = s.presentPaths(f.path)
	}
	for _, path := range paths {
		if target, err := os.Readlink(path); err == nil {
			names = append(names, namePart.FindAllString(filepath.Base(target), -1)...)
			continue
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSourceBytes {
			continue
		}
		text, _ := os.ReadFile(path)
		if bytes.IndexByte(text, 0) < 0 {
			lines := bytes.Join(namingLine.FindAll(text, -1), []byte("\n"))
			names = append(names, namePart.FindAllString(string(lines), -1)...)
		}
	}
	return slices.Compact(names)
}

// presentPaths are where the working tree may have a file of the commit.
func (s *Snapshot) presentPaths(path string) []string {
	paths := []string{filepath.Join(s.Root, path)}
	for present, old := range s.moves {
		if rest, inside := Within(old, path); inside {
			paths = append(paths, filepath.Join(s.Root, present, rest))
		}
	}
	return paths
}
