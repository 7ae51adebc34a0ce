package suite

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// kind is the type of a TOML value, as a message names it.
type kind string

const (
	text    kind = "a string"
	number  kind = "a number"
	boolean kind = "true or false"
	date    kind = "a date"
	array   kind = "an array"
	table   kind = "a table"
)

// value keeps what decoding into a map would lose: the order of the keys, and their lines.
type value struct {
	kind kind
	key  string // in its table
	line int
	text string
	// items are those of an array or a table.
	items []*value
}

// lineError is a mistake on one line of a suite file.
type lineError struct {
	line int
	error
}

func (v *value) errorf(format string, args ...any) error {
	return lineError{v.line, fmt.Errorf(format, args...)}
}

// get returns nil for a key that the table lacks.
func (v *value) get(key string) *value {
	if i := slices.IndexFunc(v.items, func(item *value) bool { return item.key == key }); i >= 0 {
		return v.items[i]
	}
	return nil
}

// elements returns the items of an array, or else the value itself.
func (v *value) elements() []*value {
	if v.kind == array {
		return v.items
	}
	return []*value{v}
}

// parseTOML returns the top table.
func parseTOML(data []byte) (*value, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	// The parser alone accepts a key that is given twice.
	if err := toml.Unmarshal(data, new(map[string]any)); err != nil {
		return nil, syntaxError(data, err)
	}
	r := &reader{data: data, line: 1}
	var parser unstable.Parser
	parser.Reset(data)
	top := &value{kind: table, line: 1}
	for current := top; parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.KeyValue:
			r.assign(current, e)
		case unstable.Table:
			current = r.follow(top, e)
		case unstable.ArrayTable:
			list := r.follow(top, e)
			current = &value{kind: table, key: list.key, line: r.line}
			list.kind, list.items = array, append(list.items, current)
		default:
		}
	}
	return top, parser.Error()
}

// reader counts lines as it moves through a document.
type reader struct {
	data         []byte
	offset, line int
}

// reach moves on to a node, and returns its line.
func (r *reader) reach(n *unstable.Node) int {
	if to := int(n.Raw.Offset); to > r.offset {
		r.line += bytes.Count(r.data[r.offset:to], []byte("\n"))
		r.offset = to
	}
	return r.line
}

// follow returns what a dotted key names, and makes tables of the parts that are not there yet.
func (r *reader) follow(from *value, n *unstable.Node) *value {
	for parts := n.Key(); parts.Next(); {
		if from.kind == array {
			from = from.items[len(from.items)-1]
		}
		key, line := string(parts.Node().Data), r.reach(parts.Node())
		if from.get(key) == nil {
			from.items = append(from.items, &value{kind: table, key: key, line: line})
		}
		from = from.get(key)
	}
	return from
}

func (r *reader) assign(to *value, pair *unstable.Node) { r.fill(r.follow(to, pair), pair.Value()) }

func (r *reader) fill(v *value, n *unstable.Node) {
	v.text = string(n.Data)
	switch n.Kind {
	case unstable.String:
		v.kind = text
	case unstable.Bool:
		v.kind = boolean
	case unstable.Integer:
		whole, _ := strconv.ParseInt(v.text, 0, 64) // TOML's integers are Go's
		v.kind, v.text = number, strconv.FormatInt(whole, 10)
	case unstable.Float:
		v.kind, v.text = number, strings.ReplaceAll(v.text, "_", "")
	case unstable.InlineTable:
		v.kind = table
		for pairs := n.Children(); pairs.Next(); {
			r.assign(v, pairs.Node())
		}
	case unstable.Array:
		v.kind = array
		for items := n.Children(); items.Next(); {
			item := &value{key: v.key, line: r.reach(items.Node())}
			r.fill(item, items.Node())
			v.items = append(v.items, item)
		}
	default:
		v.kind = date
	}
}
