package nvcc

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// preprocessed is what the preprocessor's output tells of a file.
type preprocessed struct {
	// files are all that were read. nvcc's -MD lists the same, but garbles unusual paths and
	// preprocesses a second time.
	files  []string
	system map[string]bool // which of them belong to the system or the toolkit
	code   string          // the text that came from the others
}

// lineMarker matches `# 12 "file" flags`, where flag 1 enters a file, 2 returns to one,
// and 3 marks a system header.
var lineMarker = regexp.MustCompile(`^# \d+ "(.*)"([ \d]*)\n?$`)

func readPreprocessed(text string) preprocessed {
	unit := preprocessed{system: map[string]bool{}}
	var code strings.Builder
	var toolkit string          // the folder of the toolkit's headers
	depth, inSystem := 0, false // at depth 0 is the wrapper
	for line := range strings.Lines(text) {
		if line[0] != '#' {
			if depth > 0 && !inSystem {
				code.WriteString(line)
			}
			continue
		}
		marker := lineMarker.FindStringSubmatch(line)
		if marker == nil {
			continue
		}
		file, flags := unescapePath(marker[1]), marker[2]
		if _, seen := unit.system[file]; !seen && strings.Contains(flags, "1") && !strings.HasPrefix(file, "<") {
			if toolkit == "" && strings.HasPrefix(filepath.Base(file), "cuda_runtime") {
				toolkit = filepath.Dir(file) + "/"
			}
			unit.files = append(unit.files, file)
			unit.system[file] = strings.Contains(flags, "3") || toolkit != "" && strings.HasPrefix(filepath.Clean(file), toolkit)
		}
		depth += strings.Count(flags, "1") - strings.Count(flags, "2")
		inSystem = unit.system[file]
	}
	unit.code = code.String()
	return unit
}

// add takes the files of other that are new, and its code if p has none.
func (p *preprocessed) add(other preprocessed) {
	if p.system == nil {
		p.system = map[string]bool{}
	}
	for _, path := range other.files {
		if _, seen := p.system[path]; !seen {
			p.files = append(p.files, path)
			p.system[path] = other.system[path]
		}
	}
	p.code = cmp.Or(p.code, other.code)
}

// ownFiles are the user's own sources and headers.
func (p preprocessed) ownFiles() []string {
	return slices.DeleteFunc(slices.Clone(p.files), func(path string) bool { return p.system[path] })
}

// ownContents joins the user's own files, as they are on disk.
func (p preprocessed) ownContents() (contents []byte) {
	for _, path := range p.ownFiles() {
		text, _ := readRegular(path) // a file that is gone shows in touchedSince
		contents = append(contents, text...)
	}
	return contents
}

// unescapePath undoes C escapes byte by byte, since a path need not be UTF-8.
func unescapePath(text string) string {
	var path []byte
	for text != "" {
		c, rest := text[0], text[1:]
		if c == '\\' {
			if value, _, tail, err := strconv.UnquoteChar(text, '"'); err == nil {
				c, rest = byte(value), tail
			}
		}
		path, text = append(path, c), rest
	}
	return string(path)
}
