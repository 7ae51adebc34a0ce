package expr

import (
	"fmt"
	"strings"
	"unicode"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
)

// leadingName returns the name that text starts with, such as n, p.rows or p.shape[0], or "".
func leadingName(text string) string {
	if !startsWithAny(text, letters) {
		return ""
	}
	for rest := text; ; {
		rest = strings.TrimLeft(rest, letters+digits+".")
		index, opened := strings.CutPrefix(rest, "[")
		after, closed := strings.CutPrefix(strings.TrimLeft(index, digits), "]")
		if !opened || !closed {
			return text[:len(text)-len(rest)]
		}
		rest = after
		if !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
			return text[:len(text)-len(rest)]
		}
	}
}

// leadingNumber returns what is meant as a number at the start of text, or "". It stops at an x,
// which separates dimensions, and leaves it to quantity.Count to judge the rest.
func leadingNumber(text string, hex bool) string {
	if hex && (strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X")) {
		return text[:len(text)-len(strings.TrimLeft(text[2:], digits+"abcdefABCDEF_"))]
	}
	if !startsWithAny(text, digits+".") {
		return ""
	}
	for i := range len(text) {
		rest := text[i:]
		isExponentSign := i > 0 && startsWithAny(rest, "+-") && startsWithAny(text[i-1:], "eE")
		if startsWithAny(rest, "xX") || (!startsWithAny(rest, letters+digits+".") && !isExponentSign) {
			return text[:i]
		}
	}
	return text
}

func startsWithAny(text, set string) bool { return text != "" && strings.IndexByte(set, text[0]) >= 0 }

func (p *parser) skipSpace() string {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	return p.rest
}

// next consumes the first of the tokens that comes next and returns it, or else "".
func (p *parser) next(tokens ...string) string {
	for _, token := range tokens {
		if rest, found := strings.CutPrefix(p.skipSpace(), token); found {
			p.rest = rest
			return token
		}
	}
	return ""
}

func (p *parser) take(tokens ...string) bool { return p.next(tokens...) != "" }

func (p *parser) takeSeparator() bool { return p.take("x", "X", "×") }

func (p *parser) end() error {
	switch {
	case p.skipSpace() == "":
		return nil
	case p.logical:
		return p.expected("an operator")
	case p.rest[0] == ',':
		return fmt.Errorf("the comma at %.20q is ambiguous, as it may group thousands or separate values; write 1_000 for a number, or 16x16 for dimensions", p.rest)
	}
	return p.expected("an operator (+ - * / % ^)")
}

func (p *parser) expected(what string) error {
	place, example := "the end", "an expression such as 2*n + 1 or cdiv(n, 256)"
	if p.logical {
		if err := p.mistakenOperator(); err != nil {
			return err
		}
		example = "a condition such as BX*BY <= 1024 && BX >= BY"
	}
	if p.skipSpace() != "" {
		place = fmt.Sprintf("%.20q", p.rest)
	}
	return fmt.Errorf("%s is missing at %s; write %s", what, place, example)
}
