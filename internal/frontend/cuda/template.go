package cuda

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/frontend/bind"
)

// This file lets a -D name stand in a template's arguments, as in --kernel 'k<BM,8>' -D BM=64,128.

var identifier = regexp.MustCompile(`\b[A-Za-z_]\w*`)

// withValues replaces the macros among a name's template arguments, and adds their names to used.
func withValues(name string, defines []string, used *[]string) string {
	function, arguments, isTemplate := strings.Cut(name, "<")
	if !isTemplate {
		return name
	}
	return function + "<" + identifier.ReplaceAllStringFunc(arguments, func(word string) string {
		for _, define := range defines {
			if value, found := strings.CutPrefix(define, word+"="); found {
				*used = append(*used, word)
				return asCPP(value, defines)
			}
		}
		return word
	})
}

// asCPP works out an expression, since C++ would read 2^6 as 4, and a macro A+B without its brackets.
func asCPP(value string, defines []string) string {
	if number, err := expr.Eval(value, bind.MacroValues(defines)); err == nil && strings.ContainsAny(value, "^+-*/%") {
		return fmt.Sprint(number)
	}
	return value
}

// templateParameters returns those of the names that a file declares as a template's parameter.
func templateParameters(path string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	text, _ := os.ReadFile(path) // the compiler reports a file that cannot be read
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !regexp.MustCompile(`\btemplate\s*<[^{};]*?\w\s+` + name + `\s*[,=>]`).Match(text)
	})
}

func without(defines, names []string) []string {
	return slices.DeleteFunc(slices.Clone(defines), func(define string) bool {
		name, _, _ := strings.Cut(define, "=")
		return slices.Contains(names, name)
	})
}
