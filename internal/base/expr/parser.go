package expr

import (
	"fmt"
	"slices"
	"strings"

	"cudakit/internal/base/quantity"
)

// These bound the recursion, in reading and in evaluating.
const (
	maxDepth    = 64     // of nested parentheses, signs and powers
	maxOperands = 10_000 // numbers, names and parentheses
)

// parser reads text into a tree, by recursive descent.
type parser struct {
	rest     string
	vars     map[string]int64 // only to find where a name ends among dimensions
	joined   bool             // an x here may separate dimensions
	logical  bool             // this is a condition
	names    []string         // the variables read so far, once each
	depth    int
	operands int
}

func (p *parser) sum() (*node, error) { return p.chain(p.product, "+", "-") }

func (p *parser) product() (*node, error) { return p.chain(p.signed, "*", "/", "%") }

// chain reads operands joined by operators of one precedence, from the left.
func (p *parser) chain(operand func() (*node, error), operators ...string) (*node, error) {
	tree, err := operand()
	for err == nil {
		operator := p.next(operators...)
		if operator == "" {
			break
		}
		tree, err = join(tree, operator, operand)
	}
	return tree, err
}

// join reads the right side of an operator.
func join(left *node, operator string, operand func() (*node, error)) (*node, error) {
	right, err := operand()
	return &node{operator: operator, left: left, right: right}, err
}

// signed reads a power with any signs before it. All recursion passes through here.
func (p *parser) signed() (*node, error) {
	p.depth++
	if p.depth > maxDepth {
		return nil, fmt.Errorf("the nesting is past the limit of %d levels; simplify it", maxDepth)
	}
	defer func() { p.depth-- }()
	p.operands++
	if p.operands > maxOperands {
		return nil, fmt.Errorf("the length is past the limit of %d operands; simplify it", maxOperands)
	}
	if sign := p.next("-", "+"); sign != "" {
		return join(&node{}, sign, p.signed)
	}
	if p.logical && p.take("!") {
		return join(&node{}, "==", p.signed)
	}
	base, err := p.operand()
	if err != nil || !p.take("^", "**") {
		return base, err
	}
	return join(base, "^", p.signed)
}

func (p *parser) operand() (*node, error) {
	if p.take("(") {
		trees, err := p.parenthesised(false)
		if err != nil {
			return nil, err
		}
		return trees[0], nil
	}
	if number := leadingNumber(p.rest, !p.joined); number != "" {
		p.rest = p.rest[len(number):]
		return p.literal(number)
	}
	name, err := p.name()
	if err != nil {
		return nil, err
	}
	if p.logical && name == "not" {
		return nil, errNot
	}
	if p.take("(") {
		return p.call(name)
	}
	if !slices.Contains(p.names, name) {
		p.names = append(p.names, name)
	}
	return &node{name: name}, nil
}

// literal reads a number. It keeps a suffix such as the k of 2k, in case a variable has that name.
func (p *parser) literal(number string) (*node, error) {
	value, err := quantity.Count(number)
	suffix := strings.TrimLeft(number, digits+"._")
	// A condition may never evaluate this part, so its errors cannot wait.
	if suffix == "" || leadingName(suffix) != suffix || (err != nil && p.logical) {
		return &node{value: value}, err
	}
	return &node{value: value, suffixed: &suffixed{number, suffix, err}}, nil
}

// call reads a function's arguments. min(a, b, c) becomes min(min(a, b), c).
func (p *parser) call(name string) (*node, error) {
	arguments, err := p.parenthesised(true)
	f := function(name)
	switch {
	case err != nil:
		return nil, err
	case f == "":
		return nil, fmt.Errorf("the function %q is unknown; use cdiv, ceil_div, min or max, or * to multiply", name)
	case len(arguments) < 2, f == "cdiv" && len(arguments) > 2:
		return nil, fmt.Errorf("%s cannot take %d argument(s); write %s(a, b)", name, len(arguments), name)
	}
	tree := arguments[0]
	for _, argument := range arguments[1:] {
		tree = &node{operator: f, left: tree, right: argument}
	}
	return tree, nil
}

// parenthesised reads up to the closing parenthesis: one value, or one or more if it is a list.
func (p *parser) parenthesised(list bool) ([]*node, error) {
	defer func(joined bool) { p.joined = joined }(p.joined)
	p.joined = false
	item := p.sum
	if p.logical {
		item = p.condition
	}
	var trees []*node
	for more := true; more; more = list && p.take(",") {
		tree, err := item()
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	if !p.take(")") {
		return nil, p.expected("a closing parenthesis")
	}
	return trees, nil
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
		slices.Sort(heads)
		if len(heads) > 1 {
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
