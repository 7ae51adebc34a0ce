package suite

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/unicode/runenames"
)

// syntaxError gives advice only where the text shows what was meant.
func syntaxError(data []byte, err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	bad, hasPlace := errors.AsType[*toml.DecodeError](err)
	if !hasPlace {
		return fmt.Errorf("this is not valid TOML: %s", cause)
	}
	line, column := bad.Position()
	lines := strings.Split(string(data), "\n")
	whole := lines[min(line, len(lines))-1]
	at := min(column-1, len(whole)) // the parser counts bytes
	before, rest := whole[:at], whole[at:]
	c, size := utf8.DecodeRuneInString(rest)
	word := unquotedValueAt(whole, at)
	switch {
	case c == utf8.RuneError && size == 1:
		cause = fmt.Sprintf("the byte 0x%02X is not UTF-8; save the file as UTF-8", rest[0])
	case c > unicode.MaxASCII && size > 0:
		// The parser would name the character's first byte, which for a no-break space reads as Â.
		cause = fmt.Sprintf("it has %U (%s) outside a string; %s", c, strings.ToLower(runenames.Name(c)), remedyForCharacter(c))
	case strings.HasPrefix(rest, `\`) || strings.HasSuffix(before, `\`):
		cause += "; write a backslash twice, or put the text in 'single quotes'"
	case strings.EqualFold(word, "true") || strings.EqualFold(word, "false"):
		cause = fmt.Sprintf("%s has a capital; write %s", word, strings.ToLower(word))
	case word != "":
		cause = fmt.Sprintf("%.40s is no number; put it in quotes", word)
	}
	return lineError{line, fmt.Errorf("this is not valid TOML: %s", cause)}
}

func remedyForCharacter(c rune) string {
	switch {
	case unicode.IsSpace(c):
		return "type a plain space in its place"
	case unicode.Is(unicode.Quotation_Mark, c):
		return "type a straight quote in its place"
	case !unicode.IsPrint(c):
		return "delete it"
	}
	return "put the text in quotes"
}

// bareValue matches a string or a comment, so as to pass over it, or else a value that has no quotes.
var bareValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|'[^']*'?|#.*|(?:^|[=\[,])\s*((?:\([^)]*\)|[^"'#=,\[\]{}])+)`)

var oneNumberLike = regexp.MustCompile(`^\d\S*$`)

// unquotedValueAt returns the text around a place in a line, if that is a value such as 2^20 or k.cu,
// which TOML takes only in quotes.
func unquotedValueAt(line string, at int) string {
	for _, match := range bareValue.FindAllStringSubmatchIndex(line, -1) {
		start, end := match[2], match[3]
		if start < 0 || at < start || at > end || strings.HasPrefix(line[end:], "=") || strings.HasPrefix(strings.TrimSpace(line), "[") {
			continue
		}
		word := strings.TrimSpace(line[start:end])
		// A line with no = is stray text, unless it looks like a line of an array.
		isStray := !strings.ContainsAny(line, "=,") && !oneNumberLike.MatchString(word)
		// Values that lack only their commas need no quotes.
		if list := "key = [" + strings.Join(strings.Fields(word), ",") + "]"; !isStray && toml.Unmarshal([]byte(list), new(map[string]any)) != nil {
			return word
		}
	}
	return ""
}
