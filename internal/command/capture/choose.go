package capture

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/toolkit/nvcc"
)

// match is how well --kernel names a kernel. Only the best matches count, so that "add" can be told from "add_bias".
type match int

const (
	noMatch match = iota
	partOfName
	bareName // without namespaces and template arguments
	wholeName
)

func matchOf(text, symbol string) match {
	unspaced := func(s string) string { return strings.Join(strings.Fields(s), "") }
	name := unspaced(nvcc.KernelName(symbol))
	base, _, _ := strings.Cut(name, "<")
	text = unspaced(text)
	switch {
	case text == symbol || text == name:
		return wholeName
	case text == base || strings.HasSuffix(base, "::"+text):
		return bareName
	case strings.Contains(name, text), strings.HasPrefix(text, "_Z") && strings.Contains(symbol, text):
		return partOfName
	}
	return noMatch
}

// choice follows a program's kernels as they appear, and says which one --kernel means so far.
type choice struct {
	text     string
	isSymbol bool // so that nothing else matches
	best     match
	matches  []string        // the symbols that match that well
	seen     map[string]bool // every symbol
}

// add reports whether the kernel is the one meant, and whether it has just taken that place from another.
func (c *choice) add(symbol string) (meant, isNew bool) {
	if !c.seen[symbol] {
		c.seen[symbol] = true
		switch m := matchOf(c.text, symbol); {
		case c.isSymbol && symbol != c.text:
		case m > c.best:
			c.best = m
			c.matches = []string{symbol}
			isNew = true
		case m == c.best && m != noMatch:
			c.matches = append(c.matches, symbol)
		}
	}
	return slices.Equal(c.matches, []string{symbol}), isNew
}

func (c *choice) ambiguous() error {
	return failure.Input.Errorf("--kernel %s matches %d kernels; give enough to tell one from the rest:%s",
		c.text, len(c.matches), listKernels(c.matches))
}

func (c *choice) absent() error {
	return failure.Input.Errorf("no kernel that the program launched has %q in its name; choose one of:%s", c.text, c.listSeen())
}

func (c *choice) listSeen() string { return listKernels(slices.Collect(maps.Keys(c.seen))) }

// listKernels writes a line for each. Overloads share a name, and so are listed by symbol.
func listKernels(symbols []string) string {
	const most = 20
	uses := map[string]int{}
	for _, symbol := range symbols {
		uses[nvcc.KernelName(symbol)]++
	}
	var lines []string
	for _, symbol := range symbols {
		name := nvcc.KernelName(symbol)
		if uses[name] > 1 {
			name = symbol
		}
		lines = append(lines, "\n  "+name)
	}
	slices.Sort(lines)
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("\n  and %d more, which `cudakit trace` lists", len(lines)-most))
	}
	return strings.Join(lines, "")
}
