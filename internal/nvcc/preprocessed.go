package nvcc

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// preprocessed is what the preprocessor's output tells of a file.
type preprocessed struct {
	// files are all that were read. nvcc's -MD lists the same, but garbles unusual paths and
	// preprocesses a second time.
	files        []string
	library      map[string]bool // which of them belong to the system or the toolkit
	declarations []declaration
}

// scanner splits preprocessed C++ into tokens, following the line markers as it goes.
type scanner struct {
	preprocessed
	text    string // what is left
	file    string // where the last token came from
	toolkit string // the folder of the toolkit's headers
}

func scanPreprocessed(text string) preprocessed {
	s := &scanner{text: text, preprocessed: preprocessed{library: map[string]bool{}}}
	s.scanNamespace(nil)
	for s.next() != "" { // after an unbalanced brace, the files still matter
		continue
	}
	return s.preprocessed
}

// next returns a word, a literal, "::" or one other character; at the end, "".
func (s *scanner) next() string {
	for s.text != "" {
		length := 1
		switch c := s.text[0]; {
		case c <= ' ':
			s.text = s.text[1:]
			continue
		case c == '#':
			var line string
			line, s.text, _ = strings.Cut(s.text, "\n")
			s.lineMarker(line)
			continue
		case c == '"' || c == '\'':
			length = literalEnd(s.text)
		case isWordByte(c):
			length = tokenEnd(s.text)
		case strings.HasPrefix(s.text, "::"):
			length = 2
		}
		token := s.text[:length]
		s.text = s.text[length:]
		return token
	}
	return ""
}

// lineMarker reads `# 12 "file" flags`, where flag 1 enters a file and flag 3 marks a system header.
func (s *scanner) lineMarker(line string) {
	open, end := strings.IndexByte(line, '"'), strings.LastIndexByte(line, '"')
	if !strings.HasPrefix(line, "# ") || open == end {
		return
	}
	s.file = line[open+1 : end]
	if strings.Contains(s.file, `\`) {
		s.file = unescapePath(s.file)
	}
	flags := strings.Fields(line[end+1:])
	if _, seen := s.library[s.file]; seen || !slices.Contains(flags, "1") || strings.HasPrefix(s.file, "<") {
		return
	}
	if s.toolkit == "" && filepath.Base(s.file) == "cuda_runtime.h" {
		s.toolkit = filepath.Dir(s.file) + "/"
	}
	s.files = append(s.files, s.file)
	s.library[s.file] = slices.Contains(flags, "3") || s.toolkit != "" && strings.HasPrefix(filepath.Clean(s.file), s.toolkit)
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

// literalEnd returns the length of the string or character literal that text starts with.
func literalEnd(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0], '\n':
			return i + 1
		}
	}
	return len(text)
}

// tokenEnd is wordEnd, extended over digit separators (1'000) and raw strings (R"x(…)x").
func tokenEnd(text string) int {
	end := wordEnd(text)
	for '0' <= text[0] && text[0] <= '9' && strings.HasPrefix(text[end:], "'") {
		end += 1 + wordEnd(text[end+1:])
	}
	if strings.HasPrefix(text[end:], `"`) && slices.Contains([]string{"R", "LR", "uR", "UR", "u8R"}, text[:end]) {
		delimiter, _, _ := strings.Cut(text[end+1:], "(")
		if i := strings.Index(text[end:], ")"+delimiter+`"`); i >= 0 {
			return end + i + len(delimiter) + 2
		}
	}
	return end
}
