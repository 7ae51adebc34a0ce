package nvcc

import (
	"regexp"
	"slices"
	"strings"
)

// side says where a function runs.
type side int

const (
	onHost side = iota // also __host__ __device__
	onDevice
	asKernel
)

// declaration is a function in the user's own code. The compiler's output tells nothing of a template
// that is never instantiated, nor of default arguments. The scan is not a C++ parser, so it only
// suggests names, which the compiler then checks.
type declaration struct {
	Name           string   // qualified
	TemplateParams string   // "<class T, int N>", or empty
	Params         []string // without their defaults: "const float* x"
	Defaults       int      // how many of them have one
	Side           side
	HasBody        bool

	// The cache does not keep these.
	head, body string   // head is the result and the name
	values     []string // the default of each parameter, or ""
}

func (d declaration) paramList() string { return "(" + strings.Join(d.Params, ", ") + ")" }

var (
	literal       = regexp.MustCompile(`R"\w*\((?s:.*?)\)\w*"|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'`)
	namespaceHead = regexp.MustCompile(`^(?:inline )?namespace\b ?([\w:]*)$|^extern ?""$`)
	// functionHead matches a return type, in which template arguments may hold anything, and a name.
	functionHead = regexp.MustCompile(`^(?:[^<(=]|<.*?>)*?[ *&>]([\w:]+) ?\(`)
	// ignoredCall matches the start of what looks like a function's head, and is none.
	ignoredCall = regexp.MustCompile(`\b(__attribute__|requires|decltype|alignas)\s*\(`)
)

// scanDeclarations finds the functions that preprocessed code declares outside classes.
func scanDeclarations(code string) []declaration {
	var found []declaration
	var scope []string               // a name, which may be empty, for each open namespace
	start, braces, parens := 0, 0, 0 // other braces are skipped with their contents
	bodyStart := 0                   // of the function that is open, if any
	code = literal.ReplaceAllString(code, `""`)
	for i, c := range code {
		switch {
		case c == '(' && braces == 0:
			parens++
		case c == ')' && braces == 0:
			parens = max(0, parens-1)
		}
		if parens > 0 || c != ';' && c != '{' && c != '}' {
			continue
		}
		statement := code[start:i]
		start = i + 1
		switch {
		case c == '}' && braces > 0:
			braces--
			if braces == 0 && bodyStart > 0 {
				found[len(found)-1].body = code[bodyStart:i]
				bodyStart = 0
			}
		case c == '}':
			scope = scope[:max(0, len(scope)-1)]
		case braces == 0:
			text := withoutAttributes(statement)
			if namespace := namespaceHead.FindStringSubmatch(text); namespace != nil && c == '{' {
				scope = append(scope, namespace[1])
				continue
			}
			if d, ok := parseDeclaration(scope, text); ok {
				d.Side, d.HasBody = sideOf(statement), c == '{'
				found = append(found, d)
				if d.HasBody {
					bodyStart = i
				}
			}
		}
		if c == '{' {
			braces++
		}
	}
	return found
}

func sideOf(statement string) side {
	has := func(attribute string) bool { return strings.Contains(statement, "__attribute__(("+attribute+"))") }
	switch {
	case has("global"):
		return asKernel
	case has("device") && !has("host"):
		return onDevice
	}
	return onHost
}

// parseDeclaration reports false for anything but a function or a primary template.
func parseDeclaration(scope []string, text string) (d declaration, ok bool) {
	if rest, found := strings.CutPrefix(strings.TrimPrefix(text, "extern "), "template"); found && wordEnd(rest) == 0 {
		rest = strings.TrimSpace(rest)
		end := bracketEnd(rest)
		if end <= len("<>") { // a specialisation or an instantiation
			return d, false
		}
		d.TemplateParams, text = rest[:end], rest[end:]
	}
	head := functionHead.FindStringSubmatch(text)
	if head == nil {
		return d, false
	}
	path := strings.Join(scope, ":") + ":" + head[1]
	d.Name = strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == ':' }), "::")
	d.head = head[0]
	list := text[len(head[0])-1:]
	for _, param := range splitList(list[1:max(1, bracketEnd(list)-1)]) {
		param, value, hasDefault := strings.Cut(param, "=")
		if hasDefault {
			d.Defaults++
		}
		if param != "void" {
			d.Params = append(d.Params, strings.TrimSpace(param))
			d.values = append(d.values, strings.TrimSpace(value))
		}
	}
	return d, true
}

// withoutAttributes also reduces white space to single spaces.
func withoutAttributes(text string) string {
	for at := ignoredCall.FindStringIndex(text); at != nil; at = ignoredCall.FindStringIndex(text) {
		rest := text[at[1]-1:]
		text = text[:at[0]] + " " + rest[bracketEnd(rest):]
	}
	return strings.Join(strings.Fields(text), " ")
}

func declaredOn(where side, all []declaration) []declaration {
	return slices.DeleteFunc(slices.Clone(all), func(d declaration) bool { return d.Side != where })
}

// declaredAs returns the declarations that a typed name may mean.
func declaredAs(typed string, all []declaration) []declaration {
	return bestMatches(typed, all, func(d declaration) (string, bool) { return d.Name, false })
}

// declarationNames lists each name once, with the parameters of a template.
func declarationNames(declarations []declaration) []string {
	var names []string
	seen := map[string]bool{}
	for _, d := range declarations {
		if !seen[d.Name] {
			seen[d.Name] = true
			names = append(names, d.Name+d.TemplateParams)
		}
	}
	return names
}

// withBodies leaves out prototypes, unless there is nothing else.
func withBodies(all []declaration) []declaration {
	if defined := slices.DeleteFunc(slices.Clone(all), func(d declaration) bool { return !d.HasBody }); len(defined) > 0 {
		return defined
	}
	return all
}

// defaultCount is the most defaults that any declaration gives a function with so many parameters.
func defaultCount(all []declaration, name string, params int) (count int) {
	for _, d := range all {
		if d.Name == name && len(d.Params) == params && d.Side == onHost {
			count = max(count, d.Defaults)
		}
	}
	return count
}
