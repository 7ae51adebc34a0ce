package delay

import (
	"iter"
	"regexp"
	"strings"
)

// A statement is an instruction, a directive, a label or a brace. Inline assembly puts several on a line.
type statement struct {
	text       string // without its semicolon
	start, end int    // in the module's text; end is past the semicolon
}

var (
	commentOrString = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)
	label           = regexp.MustCompile(`^[\w$%]+\s*:(?:[^:]|$)`)
	// These directives end with their line, and have no semicolon.
	lineDirective = regexp.MustCompile(`^\.(?:version|target|address_size|file|loc)\s`)
)

func withoutComments(ptx string) string {
	return commentOrString.ReplaceAllStringFunc(ptx, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return " "
	})
}

// statements splits PTX that has no comments.
func statements(ptx string) iter.Seq[statement] {
	return func(yield func(statement) bool) {
		const space = " \t\r\n"
		for rest := strings.TrimLeft(ptx, space); rest != ""; rest = strings.TrimLeft(rest, space) {
			start := len(ptx) - len(rest)
			length := statementLength(rest)
			text := strings.TrimSpace(strings.TrimSuffix(rest[:length], ";"))
			if !yield(statement{text, start, start + length}) {
				return
			}
			rest = rest[length:]
		}
	}
}

// statementLength measures the statement with which text starts.
func statementLength(text string) int {
	through := func(end string) int {
		if i := strings.Index(text, end); i >= 0 {
			return i + len(end)
		}
		return len(text)
	}
	line := text[:through("\n")]
	switch {
	case text[0] == '{', text[0] == '}':
		return 1
	case lineDirective.MatchString(line):
		return len(line)
	case strings.HasPrefix(text, ".section"): // debug information
		return through("}")
	case label.MatchString(line):
		return through(":")
	}
	whole := text[:through(";")]
	if brace := strings.IndexByte(whole, '{'); brace >= 0 && functionHeader.MatchString(whole[:brace]) {
		return brace
	}
	return len(whole)
}

// opcode returns "bar.sync" for "@!%p1 bar.sync 0".
func (s statement) opcode() string {
	for word := range strings.FieldsSeq(s.text) {
		if word[0] != '@' {
			return word
		}
	}
	return ""
}

// words lists the names and numbers in the statement.
func (s statement) words() iter.Seq[string] {
	return strings.FieldsFuncSeq(s.text, func(r rune) bool { return strings.ContainsRune(" \t\r\n,()[]{}+-|!", r) })
}
