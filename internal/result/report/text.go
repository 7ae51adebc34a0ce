package report

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"cudakit/internal/result/record"
)

// printable puts text on one line, and spells out the characters that would command a terminal,
// reorder a line or be illegal in XML.
func printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		switch {
		case c == '\n' || c == '\t':
			out.WriteByte(' ')
		case unicode.IsGraphic(c):
			out.WriteRune(c)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}

// printableLines is printable for text that keeps its lines, such as a compiler's message. It leaves
// out blank ones, and returns at least one.
func printableLines(text string) []string {
	lines := mapped(strings.Split(text, "\n"), func(line string) string { return printable(strings.TrimRight(line, " \t\r")) })
	return append(lines[:1:1], filtered(lines[1:], func(line string) bool { return line != "" })...)
}

// displayWidth measures as tablewriter does, so that what is wrapped here fits there.
func displayWidth(text string) int {
	if strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII }) {
		return twwidth.Width(text)
	}
	return len(text)
}

// wrap breaks text at spaces, and within a word only where the word alone is too wide.
func wrap(text string, width int) []string {
	var lines []string
	for {
		end := fittingPrefix(text, width)
		if end == len(text) {
			return append(lines, text)
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		}
		lines = append(lines, strings.TrimRight(text[:end], " "))
		text = strings.TrimLeft(text[end:], " ")
		if text == "" {
			return lines
		}
	}
}

// fittingPrefix is the length of the longest start of text that fits, and at least one character.
func fittingPrefix(text string, width int) int {
	for i, c := range text {
		width -= displayWidth(string(c))
		if width < 0 && i > 0 {
			return i
		}
	}
	return len(text)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(filtered(parts, func(part string) bool { return part != "" }), separator)
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./^-]+$`)

// TypedCommand writes a record's command so that a shell would read the same arguments from it.
func TypedCommand(arguments []string) string {
	return joined(" ", "cudakit", strings.Join(mapped(arguments, func(argument string) string {
		if shellWord.MatchString(argument) {
			return argument
		}
		return "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
	}), " "))
}

// around frames text, unless it is empty.
func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(int64(n)) + " " + noun
}

// someOf lists a few names and counts the rest.
func someOf(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func thousands(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// figure rounds a measurement to about four digits. It is empty for one that is not finite.
func figure(v float64) string {
	switch size := math.Abs(v); {
	case record.Finite(v) == nil:
		return ""
	case size >= 1e12 || size < 0.1:
		return strconv.FormatFloat(v, 'g', 3, 64)
	case size >= 999.95:
		return thousands(int64(math.Round(v)))
	case size >= 99.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case size >= 1:
		return strconv.FormatFloat(v, 'f', 2, 64)
	default:
		return strconv.FormatFloat(v, 'f', 3, 64)
	}
}

// reading is figure without trailing zeros, for values that are often whole, such as a count.
func reading(v float64) string {
	if math.Abs(v) < 999.95 {
		return strconv.FormatFloat(v, 'g', 4, 64)
	}
	return figure(v)
}

func percent(v float64) string {
	if math.Abs(v) < 1000 {
		return strconv.FormatFloat(v, 'f', 1, 64) + "%"
	}
	return around("", figure(v), "%")
}

// ifKnown formats a value that may be unknown, in which case it is empty.
func ifKnown[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func verbatim[T any](value T) string { return fmt.Sprint(value) }

// exact keeps every digit, for programs.
func exact(v float64) string {
	return ifKnown(record.Finite(v), func(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) })
}

func span(i record.Interval) string { return figure(i.Low) + " to " + figure(i.High) }

func factor(v float64) string {
	if v >= 0.1 && v < 1 {
		return strconv.FormatFloat(v, 'f', 2, 64)
	}
	return figure(v)
}

func speedup(r record.Ratio) string {
	bounds := ifKnown(r.Interval, func(i record.Interval) string { return " (" + factor(i.Low) + "-" + factor(i.High) + ")" })
	return factor(r.Ratio) + "x" + bounds
}

// dimensions is empty for a case that launches nothing.
func dimensions(d [3]int64) string {
	sizes := d[:]
	for len(sizes) > 1 && sizes[len(sizes)-1] == 1 {
		sizes = sizes[:len(sizes)-1]
	}
	if sizes[0] == 0 {
		return ""
	}
	return strings.Join(mapped(sizes, verbatim), "x")
}
