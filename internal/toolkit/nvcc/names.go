package nvcc

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"cudakit/internal/base/failure"
)

// typedName is a name in its parts, such as "ns::add", "<half,2>" and "(half*, int)".
type typedName struct{ Base, Args, Params string }

func (n typedName) String() string { return n.Base + n.Args + n.Params }

// parseName reads what a user typed. It ends up in the wrapper, so it must be only a name.
func parseName(typed, what string) (typedName, error) {
	text := strings.TrimPrefix(strings.TrimSpace(typed), "::")
	base := baseName(text)
	name, rest := typedName{Base: strings.TrimSpace(base)}, text[len(base):]
	if strings.HasPrefix(rest, "<") {
		end := bracketEnd(rest)
		name.Args, rest = rest[:end], strings.TrimSpace(rest[end:])
	}
	if strings.HasPrefix(rest, "(") {
		end := bracketEnd(rest)
		name.Params, rest = rest[:end], rest[end:]
	}
	badPart := slices.ContainsFunc(strings.Split(name.Base, "::"), func(part string) bool { return !isIdentifier(part) })
	if rest != "" || badPart || strings.ContainsAny(text, "\"\\;{}#\n\r\x00") ||
		strings.Contains(text, "//") || strings.Contains(text, "/*") {
		return name, failure.Input.Errorf(
			"%q is not a %s's name; write it as C++ does, such as saxpy or 'ns::blur<float, 16>'", typed, what)
	}
	return name, nil
}

// baseName drops template arguments and parameters.
func baseName(name string) string { return name[:strings.IndexAny(name+"<", "<(")] }

// bracketEnd returns the length of the <…> or (…) that text starts with, or 0 if it is not closed.
// Within parentheses, < and > may be operators.
func bracketEnd(text string) int {
	angles, parens := 0, 0
	for i, c := range text {
		switch {
		case c == '(':
			parens++
		case c == ')':
			parens--
		case c == '<' && parens == 0:
			angles++
		case c == '>' && parens == 0:
			angles--
		}
		if angles == 0 && parens == 0 {
			return i + 1
		}
	}
	return 0
}

// splitList splits at the commas that are outside brackets.
func splitList(list string) (items []string) {
	for list = strings.TrimSpace(list); list != ""; {
		end, braces := 0, 0
		for end < len(list) && (list[end] != ',' || braces > 0) {
			braces += strings.Count(list[end:end+1], "{") - strings.Count(list[end:end+1], "}")
			end += max(1, bracketEnd(list[end:]))
		}
		items = append(items, strings.TrimSpace(list[:end]))
		list = list[min(end+1, len(list)):]
	}
	return items
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// wordEnd returns the length of the identifier or number that text starts with.
func wordEnd(text string) int {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return end
}

func isIdentifier(text string) bool {
	return text != "" && wordEnd(text) == len(text) && (text[0] < '0' || text[0] > '9')
}

// Parts of a name that a user cannot type. nvcc adds _INTERNAL_ and __nv_static_ to static names, with
// a hash that differs from build to build.
var (
	hiddenNamespace = regexp.MustCompile(`\(anonymous namespace\)::|_INTERNAL_\w+::`)
	staticPrefix    = regexp.MustCompile(`^__nv_static_(\d+)_`)
)

// demangled is a symbol as the user's C++ would write it.
func demangled(symbol string, options ...demangle.Option) string {
	if prefix := staticPrefix.FindStringSubmatch(symbol); prefix != nil {
		hashLength, _ := strconv.Atoi(prefix[1])
		symbol = symbol[min(len(symbol), len(prefix[0])+hashLength+1):]
	}
	return hiddenNamespace.ReplaceAllString(demangle.Filter(symbol, options...), "")
}

// KernelName is a symbol's name in C++, without its parameters.
func KernelName(symbol string) string { return demangled(symbol, demangle.NoParams) }

// bestMatches returns the items that a typed name may mean. An exact name beats one with
// namespaces left out, and then the file's own kernels beat a library's.
func bestMatches[T any](typed string, items []T, describe func(T) (name string, library bool)) []T {
	var exact, own, libraries []T
	for _, item := range items {
		switch name, library := describe(item); {
		case name == typed:
			exact = append(exact, item)
		case !abbreviates(typed, name):
		case library:
			libraries = append(libraries, item)
		default:
			own = append(own, item)
		}
	}
	for _, matches := range [][]T{exact, own} {
		if len(matches) > 0 {
			return matches
		}
	}
	return libraries
}

// abbreviates reports whether typed is name with any of its namespaces left out.
func abbreviates(typed, name string) bool {
	wanted, parts := strings.Split(typed, "::"), strings.Split(name, "::")
	if wanted[len(wanted)-1] != parts[len(parts)-1] {
		return false
	}
	for _, part := range parts {
		if len(wanted) > 0 && part == wanted[0] {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

// ownNames is the set of the words in the user's own code.
type ownNames map[string]bool

func newOwnNames(code string) ownNames {
	own := ownNames{}
	for _, word := range wordsIn(code) {
		own[word] = true
	}
	return own
}

// has reports whether a qualified name comes from the user's code, and not from a library. People
// often keep their own copy of CCCL, which then counts as no system header.
func (own ownNames) has(name string) bool {
	parts := strings.Split(baseName(name), "::")
	if len(parts) > 1 && slices.Contains([]string{"cub", "thrust", "cuda", "cooperative_groups"}, parts[0]) {
		return false
	}
	return own[parts[len(parts)-1]]
}
