package nvcc

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ptxModule is PTX cut into its functions.
type ptxModule struct {
	header        string // the .version, .target and .address_size lines
	functions     map[string]ptxFunction
	variables     map[string]ptxVariable
	dynamicShared []string // the extern __shared__ arrays
}

type ptxFunction struct {
	text    string
	isEntry bool
}

func parsePTX(text string) ptxModule {
	module := ptxModule{functions: map[string]ptxFunction{}, variables: map[string]ptxVariable{}}
	var name string // of the function being read
	var isEntry bool
	start, end, depth := 0, 0, 0
	for whole := range strings.Lines(text) {
		end += len(whole)
		line, _, _ := strings.Cut(whole, "//")
		line = strings.TrimSpace(line)
		if name == "" {
			name, isEntry = functionName(line)
			start = end - len(whole)
		}
		if name == "" {
			module.readDirective(line)
			continue
		}
		depth += strings.Count(line, "{") - strings.Count(line, "}")
		switch {
		case depth > 0:
		case strings.HasSuffix(line, "}"):
			module.functions[name] = ptxFunction{strings.TrimSpace(text[start:end]) + "\n", isEntry}
			name = ""
		case strings.HasSuffix(line, ";") && !strings.HasPrefix(line, ".pragma"): // only a prototype
			name = ""
		}
	}
	return module
}

func (m *ptxModule) readDirective(line string) {
	switch directive, _, _ := strings.Cut(line, " "); {
	case directive == ".version", directive == ".target", directive == ".address_size":
		m.header += line + "\n"
	case strings.HasPrefix(line, ".extern .shared"):
		name, _, _ := strings.Cut(line[strings.LastIndexAny(line, " \t")+1:], "[")
		m.dynamicShared = append(m.dynamicShared, strings.TrimSuffix(name, ";"))
	default:
		m.readVariable(line)
	}
}

// functionName returns the name in a line such as ".visible .entry name(" or ".func (result) name(".
func functionName(line string) (name string, isEntry bool) {
	if !strings.HasPrefix(line, ".") || strings.HasPrefix(line, ".file") {
		return "", false
	}
	_, rest, isEntry := strings.Cut(line, ".entry ")
	if !isEntry {
		_, rest, _ = strings.Cut(line, ".func ")
	}
	rest = strings.TrimSpace(rest)
	if strings.HasPrefix(rest, "(") {
		rest = strings.TrimSpace(rest[bracketEnd(rest):])
	}
	return rest[:wordEnd(rest)], isEntry
}

// wordsIn lists the identifiers and numbers in a text.
func wordsIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}

// reachableFrom lists a kernel and then all that it may use: the functions it calls, the kernels it
// launches, variables, and whatever those point to.
func (m ptxModule) reachableFrom(kernel string) []string {
	return reachable(kernel, func(name string) []string {
		return slices.DeleteFunc(append(wordsIn(m.functions[name].text), m.variables[name].addresses...), func(word string) bool {
			return m.functions[word].text == "" && m.variables[word].size == 0
		})
	})
}

// withCallees is a kernel and the functions that may run in its threads.
func (m ptxModule) withCallees(kernel string) []string {
	return reachable(kernel, func(name string) []string {
		return slices.DeleteFunc(wordsIn(m.functions[name].text), func(word string) bool {
			return m.functions[word].text == "" || m.functions[word].isEntry
		})
	})
}

// mentions reports whether one of functions has one of words.
func (m ptxModule) mentions(functions []string, words ...string) bool {
	return slices.ContainsFunc(functions, func(name string) bool {
		return slices.ContainsFunc(wordsIn(m.functions[name].text), func(word string) bool { return slices.Contains(words, word) })
	})
}

func (m ptxModule) usesDynamicShared(kernel string) bool {
	return len(m.dynamicShared) > 0 && m.mentions(m.withCallees(kernel), m.dynamicShared...)
}

// syncsGrid looks for an atomic, and for the register in which a cooperative launch passes the
// address of the grid's barrier.
func (m ptxModule) syncsGrid(kernel string) bool {
	functions := m.withCallees(kernel)
	return m.mentions(functions, "envreg2") && m.mentions(functions, "atom", "red")
}

var clusterDirective = regexp.MustCompile(`\.reqnctapercluster (\d+)(?:, (\d+))?(?:, (\d+))?`)

func (m ptxModule) cluster(kernel string) (size [3]int64) {
	if found := clusterDirective.FindStringSubmatch(m.functions[kernel].text); found != nil {
		for i, number := range found[1:] {
			size[i], _ = strconv.ParseInt(cmp.Or(number, "1"), 10, 64)
		}
	}
	return size
}

// excerpt is a kernel and its callees, for reading; it lacks the module's variables.
func (m ptxModule) excerpt(symbol string) string {
	parts := []string{m.header}
	for _, name := range m.withCallees(symbol) {
		parts = append(parts, m.functions[name].text)
	}
	return lineDirective.ReplaceAllString(strings.Join(parts, "\n"), "")
}

var lineDirective = regexp.MustCompile(`(?m)^[ \t]*\.loc\s.*\n`)
