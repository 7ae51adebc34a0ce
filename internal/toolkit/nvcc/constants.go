package nvcc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file gives a source's constants other values, in a copy that passes for the source.

// definition is where a constant gets its value. One with no name marks an #else, #elif or #endif: the line
// number must be set again there, as the branch before it may have been skipped with our #line in it.
type definition struct {
	name       string
	start, end int    // of the text to replace
	format     string // of what replaces it, with a %s for the value
}

// cppToken matches a comment, a directive, a literal, a word or any other character.
var cppToken = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|#(?:\\\r?\n|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\n])*"|[^\n])*|` +
	`R"\w*\(.*?\)\w*"|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*'|\d[\w']*|\w+|[=!<>]=|->|\S`)

// macroHead matches the start of a macro that has a value, and no parameters.
var macroHead = regexp.MustCompile(`^#\s*define\s+(\w+)\s`)

var branchEnd = regexp.MustCompile(`^#\s*(el|endif)`)

type sourceToken struct {
	text       string
	start, end int
}

// sourceTokens are those of a source, without its comments and directives.
type sourceTokens []sourceToken

// text returns "" before the first token and after the last.
func (t sourceTokens) text(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i].text
}

// definitionsIn finds the macros of a source, and the variables that are const or constexpr. One may lie
// within another, as in a lambda.
func definitionsIn(source string) (all []definition) {
	var tokens sourceTokens
	for _, at := range cppToken.FindAllStringIndex(source, -1) {
		text := source[at[0]:at[1]]
		if head := macroHead.FindStringSubmatch(text); head != nil {
			all = append(all, definition{head[1], at[0], at[1], "#define " + head[1] + " %s"})
		} else if branchEnd.MatchString(text) {
			all = append(all, definition{start: at[0], end: at[1]})
		} else if text[0] != '#' && !strings.HasPrefix(text, "//") && !strings.HasPrefix(text, "/*") {
			tokens = append(tokens, sourceToken{text, at[0], at[1]})
		}
	}
	for i := range tokens {
		if tokens.startsConstant(i) {
			all = append(all, tokens.declaredAfter(i)...)
		}
	}
	slices.SortFunc(all, func(a, b definition) int { return a.start - b.start })
	return all
}

// startsConstant tells the const of a variable from that of a parameter or a cast.
func (t sourceTokens) startsConstant(i int) bool {
	if t.text(i) != "constexpr" && t.text(i) != "const" {
		return false
	}
	for isIdentifier(t.text(i)) || t.text(i) == ":" { // back past the type, as in "std::size_t const"
		i--
	}
	return !slices.Contains([]string{"(", ",", "<", "*"}, t.text(i))
}

// declaredAfter returns the variables that get a value in the declaration whose const is token i.
func (t sourceTokens) declaredAfter(i int) (all []definition) {
	hasValue := func(i int) bool { return isIdentifier(t.text(i)) && (t.text(i+1) == "=" || t.text(i+1) == "{") }
	for ; !hasValue(i); i++ {
		if slices.Contains([]string{";", "=", "{", "(", ")", "->", ""}, t.text(i)) { // a function, an array, or no value
			return nil
		}
	}
	for {
		name := i
		for i++; !slices.Contains([]string{";", ")", ""}, t.text(i)) && (t.text(i) != "," || !hasValue(i+1)); {
			i = t.after(i)
		}
		if t.text(i) == ";" || t.text(i) == "," { // and not a parameter's default
			all = append(all, definition{t.text(name), t[name+1].start, t[i-1].end, "= %s"})
		}
		if t.text(i) != "," {
			return all
		}
		i++
	}
}

// after returns the token after i, or after the brackets that i opens.
func (t sourceTokens) after(i int) int {
	for depth := 0; i < len(t); i++ {
		switch t.text(i) {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth <= 0 {
			break
		}
	}
	return i + 1
}

// Constants returns the names to which a source gives a value that Request.Constants can change.
func Constants(path string) (names []string) {
	text, _ := readRegular(path) // the compile says why it cannot be read
	for _, d := range definitionsIn(string(text)) {
		if d.name != "" {
			names = append(names, d.name)
		}
	}
	return names
}

// withConstants keeps every line's number. Each new value is followed by a macro, for requireConstants.
func withConstants(source string, constants []string) (edited string, changed []string) {
	var text strings.Builder
	done := 0
	for _, d := range definitionsIn(source) {
		i := slices.IndexFunc(constants, func(constant string) bool { return macroName(constant) == d.name })
		switch {
		case d.start < done || i < 0 && d.name != "":
			continue
		case i < 0:
			text.WriteString(source[done:d.end])
		default:
			text.WriteString(source[done:d.start])
			fmt.Fprintf(&text, d.format, constants[i][len(d.name+"="):])
			text.WriteString("\n#define " + setMark + d.name)
			changed = append(changed, d.name)
		}
		fmt.Fprintf(&text, "\n#line %d\n", 1+strings.Count(source[:d.end], "\n"))
		done = d.end
	}
	return text.String() + source[done:], changed
}

const setMark = "cudakit_constant_"

// requireConstants fails a compile in which the value has no effect, as when a header has answered its #ifndef.
// CUDA's pass for the host is exempt, as it skips whatever needs __CUDA_ARCH__.
func requireConstants(names []string) (text string) {
	const check = `
#if !defined(` + setMark + `%s) && (defined(__CUDA_ARCH__) || !defined(__CUDACC__))
#error "--const %[1]s would do nothing, as an #if skips its definition; set it where it is defined"
#endif
`
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		text += fmt.Sprintf(check, name)
	}
	return text
}

var quotedHeader = regexp.MustCompile(`(?m)(^[ \t]*#[ \t]*include[ \t]*|__has_include\s*\(\s*)"([^"\n]+)"`)

// asSource makes the text of a copy find the headers beside its source, and name the source in messages.
func asSource(text, source string) string {
	text = quotedHeader.ReplaceAllStringFunc(strings.TrimPrefix(text, "\uFEFF"), func(whole string) string {
		parts := quotedHeader.FindStringSubmatch(whole)
		header := folderOf(source) + parts[2]
		directive, ok := includeDirective(header)
		if !ok || !isRegular(header) {
			return whole
		}
		return parts[1] + strings.TrimSpace(strings.TrimPrefix(directive, "#include"))
	})
	return `#line 1 "` + escapeQuoted(source) + "\"\n" + text
}

// escapeQuoted prepares text to stand between double quotes.
var escapeQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace

// included is the file that the compiler reads.
func (u *unit) included() string { return cmp.Or(u.edited, u.source) }

// copySources points each unit whose constants change at an edited copy.
func (b *builder) copySources() error {
	if len(b.Constants) == 0 {
		return nil
	}
	for _, u := range b.units {
		text, _ := readRegular(u.source) // the compiler reports a file that is gone
		edited, changed := withConstants(string(text), b.Constants)
		if len(changed) == 0 {
			continue
		}
		u.edited = b.path(u.folder+"-edited", "cudakit_source"+filepath.Ext(u.source)) // alone, so it finds no header of ours
		err := errors.Join(os.Mkdir(filepath.Dir(u.edited), 0o700), os.WriteFile(u.edited, []byte(asSource(edited+requireConstants(changed), u.source)), 0o600))
		if err != nil {
			return err
		}
	}
	return nil
}
