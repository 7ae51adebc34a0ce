package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Condition is a parsed test on some variables. It is safe for concurrent use.
type Condition struct {
	text  string
	tree  *node
	names []string
}

// ParseCondition reads expressions joined by == != < <= > >=, &&, || and !.
//
// Precedence, short-circuiting and truth are as in C, so "PAD || BX > 32" works. Where C and
// mathematics would disagree, C never wins: 32 <= x <= 1024 and a == b == c test each neighbouring
// pair, and any other chain of comparisons, such as a < b == c, is refused.
func ParseCondition(text string) (*Condition, error) {
	p := parser{rest: text, logical: true}
	tree, err := p.condition()
	if err == nil {
		err = p.end()
	}
	if err != nil {
		return nil, within(text, err)
	}
	return &Condition{text, tree, p.names}, nil
}

// Names returns the variables that the condition mentions, once each, in order. Check them before
// use: Holds does not notice an unknown name in a part that it skips.
func (c *Condition) Names() []string { return slices.Clone(c.names) }

// Holds says whether the condition is true of these values.
func (c *Condition) Holds(vars map[string]int64) (bool, error) {
	value, err := c.tree.eval(vars)
	if err != nil {
		return false, within(c.text, err)
	}
	return value != 0, nil
}

func (p *parser) condition() (*node, error) { return p.chain(p.conjunction, "||") }

func (p *parser) conjunction() (*node, error) { return p.chain(p.comparison, "&&") }

// comparison reads a sum and any comparisons after it. a < b < c becomes a < b && b < c.
func (p *parser) comparison() (*node, error) {
	tree, err := p.sum()
	var last *node // the latest comparison
	middle := 0    // the operands on its right, which a chain evaluates twice and so counts twice
	for err == nil && !p.atMistake() {
		operator := p.next("==", "!=", "<=", ">=", "<", ">")
		if operator == "" {
			break
		}
		p.operands += middle
		before := p.operands
		switch {
		case last == nil:
			last, err = join(tree, operator, p.sum)
			tree = last
		case operator[0] != last.operator[0] || operator == "!=":
			return nil, fmt.Errorf("a chain of %s and then %s is ambiguous; join the comparisons with &&, or use parentheses", last.operator, operator)
		default:
			last, err = join(last.right, operator, p.sum)
			tree = &node{operator: "&&", left: tree, right: last}
		}
		middle = p.operands - before
	}
	return tree, err
}

var errNot = errors.New(`"not" is not an operator; write !( ) around what must be false`)

// mistakes are operators of other languages, with what to do instead. Longer ones come first.
var mistakes = [][2]string{
	{"<<", "multiply by 2^n"}, {">>", "divide by 2^n"}, {"<>", "write !="}, {"=<", "write <="}, {"=>", "write >="},
	{"===", "write =="}, {"!==", "write !="}, {"==", ""}, {"=", "write == to compare"},
	{"&&", ""}, {"&", "write && for and, or % to test low bits"}, {"||", ""}, {"|", "write || for or"},
	{"and", "write &&"}, {"or", "write ||"}, {",", "join conditions with &&, and write 1_000 for a thousand"},
}

// mistakenOperator explains what comes next, if that is one of the mistakes.
func (p *parser) mistakenOperator() error {
	next := p.skipSpace()
	word := leadingName(next)
	for _, mistake := range mistakes {
		if strings.EqualFold(word, mistake[0]) || (word == "" && strings.HasPrefix(next, mistake[0])) {
			if mistake[1] == "" {
				return nil
			}
			return fmt.Errorf("%q is not an operator; %s", next[:len(mistake[0])], mistake[1])
		}
	}
	return nil
}

// atMistake keeps a comparison from taking the first half of an operator such as <<.
func (p *parser) atMistake() bool { return p.mistakenOperator() != nil }
