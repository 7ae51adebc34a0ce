package nvcc

import (
	"slices"
	"strings"
)

// declaration is a __global__ function seen in the source. A template that is never instantiated
// leaves no other trace. The scan is no C++ parser, so it only informs lists and messages.
type declaration struct {
	Name           string // qualified
	TemplateParams string // "<class T, int N>", or empty
	Library        bool
}

// scanNamespace reads declarations up to the brace that closes the scope.
func (s *scanner) scanNamespace(scope []string) {
	var statement []string
	for token := s.next(); token != "" && token != "}"; token = s.next() {
		if token != ";" && token != "{" {
			statement = append(statement, token)
			continue
		}
		keyword := slices.Index(statement, "namespace")
		switch {
		case token == "{" && keyword >= 0:
			names := slices.DeleteFunc(withoutAttributes(statement[keyword+1:]), func(name string) bool {
				return name == "inline" || !isIdentifier(name)
			})
			s.scanNamespace(slices.Concat(scope, names))
		case token == "{" && len(statement) == 2 && statement[0] == "extern":
			s.scanNamespace(scope)
		default:
			s.declare(scope, statement)
			if token == "{" {
				s.skipBlock()
			}
		}
		statement = statement[:0]
	}
}

func (s *scanner) skipBlock() {
	for depth := 1; depth > 0; {
		switch s.next() {
		case "{":
			depth++
		case "}":
			depth--
		case "":
			return
		}
	}
}

// declare records a statement if it declares a kernel.
func (s *scanner) declare(scope, statement []string) {
	if !slices.Contains(statement, "global") || !strings.Contains(spell(statement), "__attribute__((global))") {
		return
	}
	var d declaration
	text := spell(withoutAttributes(statement))
	if rest, ok := strings.CutPrefix(text, "template"); ok && strings.HasPrefix(rest, "<") {
		end := bracketEnd(rest)
		d.TemplateParams, text = rest[:end], rest[end:]
	}
	name := declaredName(text)
	if name == "" { // an explicit instantiation or specialisation, of a template seen before
		return
	}
	d.Name = strings.Join(append(slices.Clone(scope), strings.TrimPrefix(name, "::")), "::")
	// People often keep their own copy of these two, which then counts as no system header.
	d.Library = s.library[s.file] || strings.HasPrefix(d.Name, "cub::") || strings.HasPrefix(d.Name, "thrust::")
	repeats := func(o declaration) bool {
		return o.Name == d.Name && o.Library == d.Library && (o.TemplateParams == "") == (d.TemplateParams == "")
	}
	instantiates := d.TemplateParams == "<>" || strings.HasPrefix(text, "template ") || strings.HasPrefix(text, "extern template ")
	if !instantiates && !slices.ContainsFunc(s.declarations, repeats) {
		s.declarations = append(s.declarations, d)
	}
}

// declaredName returns the name before the parameter list of a function's declaration.
func declaredName(text string) string {
	for {
		i := strings.IndexAny(text, "<(")
		if i < 0 {
			return ""
		}
		if text[i] == '(' {
			return text[strings.LastIndexByte(text[:i], ' ')+1 : i]
		}
		text = text[i+max(1, bracketEnd(text[i:])):] // as in enable_if_t<…>
	}
}

func withoutAttributes(tokens []string) []string {
	var kept []string
	for i := 0; i < len(tokens); i++ {
		if tokens[i] != "__attribute__" {
			kept = append(kept, tokens[i])
			continue
		}
		for depth := 0; i+1 < len(tokens); {
			i++
			switch tokens[i] {
			case "(":
				depth++
			case ")":
				depth--
			}
			if depth == 0 {
				break
			}
		}
	}
	return kept
}

// spell joins tokens, with a space after commas and between words.
func spell(tokens []string) string {
	var text strings.Builder
	for i, token := range tokens {
		if i > 0 && (tokens[i-1] == "," || isWordByte(token[0]) && (isWordByte(tokens[i-1][0]) || tokens[i-1] == ".")) {
			text.WriteByte(' ')
		}
		text.WriteString(token)
	}
	return text.String()
}
