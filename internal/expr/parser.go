package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/quantity"
)

// maxDepth bounds the recursion on nested parentheses, signs and powers.
const maxDepth = 64

// parser evaluates as it reads, by recursive descent.
type parser struct {
	rest   string
	vars   map[string]int64
	joined bool // an x here may separate dimensions
	depth  int
}

func (p *parser) sum() (int64, error) { return p.chain(p.product, "+", "-") }

func (p *parser) product() (int64, error) { return p.chain(p.signed, "*", "/", "%") }

// chain reads operands joined by operators of one precedence, from the left.
func (p *parser) chain(operand func() (int64, error), operators ...string) (int64, error) {
	value, err := operand()
	for err == nil {
		operator := p.next(operators...)
		if operator == "" {
			break
		}
		value, err = applyTo(value, operator, operand)
	}
	return value, err
}

func applyTo(left int64, operator string, operand func() (int64, error)) (int64, error) {
	right, err := operand()
	if err != nil {
		return 0, err
	}
	return apply(left, operator, right)
}

// signed reads a power with any signs before it. All recursion passes through here.
func (p *parser) signed() (int64, error) {
	if p.depth++; p.depth > maxDepth {
		return 0, fmt.Errorf("the nesting is past the limit of %d levels; simplify it", maxDepth)
	}
	defer func() { p.depth-- }()
	if sign := p.next("-", "+"); sign != "" {
		return applyTo(0, sign, p.signed)
	}
	base, err := p.operand()
	if err != nil || !p.take("^", "**") {
		return base, err
	}
	return applyTo(base, "^", p.signed)
}

func (p *parser) operand() (int64, error) {
	if p.take("(") {
		values, err := p.parenthesised(false)
		if err != nil {
			return 0, err
		}
		return values[0], nil
	}
	if number := leadingNumber(p.rest, !p.joined); number != "" {
		p.rest = p.rest[len(number):]
		return p.literal(number)
	}
	name, err := p.name()
	if err != nil {
		return 0, err
	}
	if p.take("(") {
		arguments, err := p.parenthesised(true)
		if err != nil {
			return 0, err
		}
		return call(name, arguments)
	}
	if value, known := p.vars[name]; known {
		return value, nil
	}
	if len(p.vars) == 0 {
		return 0, fmt.Errorf("the name %q is unknown, and none has a value here; use a number", name)
	}
	return 0, fmt.Errorf("the name %q is unknown; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(p.vars)), ", "))
}

// literal refuses 2n, and also 2k where k is a variable: that could be 2000 or twice k.
func (p *parser) literal(number string) (int64, error) {
	suffix := strings.TrimLeft(number, digits+"._")
	if _, known := p.vars[suffix]; known && suffix != "" {
		return 0, fmt.Errorf("%q is ambiguous, as %s is a variable; write %s*%s to multiply, or the number in digits",
			number, suffix, strings.TrimSuffix(number, suffix), suffix)
	}
	return quantity.Count(number)
}

// parenthesised reads up to the closing parenthesis: one value, or one or more if it is a list.
func (p *parser) parenthesised(list bool) ([]int64, error) {
	defer func(joined bool) { p.joined = joined }(p.joined)
	p.joined = false
	var values []int64
	for more := true; more; more = list && p.take(",") {
		value, err := p.sum()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	if !p.take(")") {
		return nil, p.expected("a closing parenthesis")
	}
	return values, nil
}

// name reads a name. Among dimensions, an unknown one such as wxh ends after a variable that is
// followed by an x, if there is just one.
func (p *parser) name() (string, error) {
	name := leadingName(p.rest)
	if name == "" {
		return "", p.expected("a number or a name")
	}
	_, known := p.vars[name]
	if p.joined && !known && function(name) == "" {
		var heads []string
		for head := range p.vars {
			if tail, found := strings.CutPrefix(name, head); found && len(tail) > 1 && startsWithAny(tail, "xX") {
				heads = append(heads, head)
			}
		}
		if slices.Sort(heads); len(heads) > 1 {
			return "", fmt.Errorf("%q is ambiguous, as it may start with %s; put spaces around the x between dimensions",
				name, strings.Join(heads, " or "))
		}
		if len(heads) == 1 {
			name = heads[0]
		}
	}
	p.rest = p.rest[len(name):]
	return name, nil
}
