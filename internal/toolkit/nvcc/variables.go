package nvcc

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
)

// ptxVariable is any variable of a module, the compiler's own included.
type ptxVariable struct {
	size           int64
	constant, zero bool
	addresses      []string // the variables and functions that its initial value points to
}

// variableLine matches the part of ".const .align 4 .b8 taps[32] = {…};" before the value.
var variableLine = regexp.MustCompile(`^(?:\.visible |\.weak |\.common )?\.(global|const) .*\.[a-z]+(\d+) ([^\s\[]+)(?:\[(\d+)\])?$`)

func (m *ptxModule) readVariable(line string) {
	head, value, _ := strings.Cut(strings.TrimSuffix(line, ";"), " = ")
	parts := variableLine.FindStringSubmatch(head)
	if parts == nil {
		return
	}
	bits, _ := strconv.ParseInt(parts[2], 10, 64)
	count, _ := strconv.ParseInt(cmp.Or(parts[4], "1"), 10, 64)
	v := ptxVariable{size: bits / 8 * count, constant: parts[1] == "const", zero: true}
	for _, word := range wordsIn(value) {
		if isIdentifier(word) {
			v.addresses = append(v.addresses, word)
		}
		digits := strings.TrimPrefix(strings.TrimPrefix(word, "0f"), "0d") // the bits of a float or a double
		v.zero = v.zero && strings.Trim(digits, "0") == ""
	}
	m.variables[parts[3]] = v
}

// ownVariables lists the variables that the user's code declares, by name. types are by name too.
func ownVariables(code ptxModule, types map[string]*abi.Type, own ownNames) []abi.Variable {
	var variables []abi.Variable
	for symbol, v := range code.variables {
		name := demangled(symbol)
		local := strings.HasPrefix(symbol, "_ZZ") // to a function, and so out of the host's reach
		if local || !own.has(name) {
			continue
		}
		t := types[name]
		if t == nil || t.Size != v.size {
			t = &abi.Type{Kind: abi.Opaque, Name: fmt.Sprintf("char[%d]", v.size), Size: v.size}
		}
		if t.Kind != abi.Struct || len(t.Fields) > 0 { // an empty object is a library's tag
			variables = append(variables, abi.Variable{Name: name, Symbol: symbol, Type: t, Size: v.size, Constant: v.constant, Zero: v.zero})
		}
	}
	slices.SortFunc(variables, func(x, y abi.Variable) int { return cmp.Compare(x.Name, y.Name) })
	return variables
}
