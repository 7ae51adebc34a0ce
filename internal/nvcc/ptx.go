package nvcc

import (
	"slices"
	"strings"
)

// ptxModule is PTX cut into its functions.
type ptxModule struct {
	header        string // the .version, .target and .address_size lines
	functions     map[string]ptxFunction
	dynamicShared []string // the extern __shared__ arrays
}

type ptxFunction struct {
	text    string
	isEntry bool
}

func parsePTX(text string) ptxModule {
	module := ptxModule{functions: map[string]ptxFunction{}}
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
	if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, "(") {
		rest = strings.TrimSpace(rest[bracketEnd(rest):])
	}
	return rest[:wordEnd(rest)], isEntry
}

// words lists the identifiers and numbers in a function.
func (f ptxFunction) words() []string {
	return strings.FieldsFunc(f.text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}

// withCallees lists a function and then all that it names, directly or not, other than kernels.
func (m ptxModule) withCallees(symbol string) []string {
	names := []string{symbol}
	for i := 0; i < len(names); i++ {
		for _, word := range m.functions[names[i]].words() {
			if callee, ok := m.functions[word]; ok && !callee.isEntry && !slices.Contains(names, word) {
				names = append(names, word)
			}
		}
	}
	return names
}

func (m ptxModule) usesDynamicShared(symbol string) bool {
	isDynamic := func(word string) bool { return slices.Contains(m.dynamicShared, word) }
	return len(m.dynamicShared) > 0 && slices.ContainsFunc(m.withCallees(symbol), func(name string) bool {
		return slices.ContainsFunc(m.functions[name].words(), isDynamic)
	})
}

// excerpt is a kernel and its callees, for reading; it lacks the module's variables.
func (m ptxModule) excerpt(symbol string) string {
	parts := []string{m.header}
	for _, name := range m.withCallees(symbol) {
		parts = append(parts, m.functions[name].text)
	}
	return strings.Join(parts, "\n")
}
