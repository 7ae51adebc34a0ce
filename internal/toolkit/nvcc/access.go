package nvcc

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/abi"
)

// access is a set of the ways in which code may use a variable.
type access int

const (
	reads access = 1 << iota
	writes
)

// instruction is a PTX statement, such as "st.global.f32 [%rd1+4], %f2".
type instruction struct {
	opcode    string
	addresses [][]string // the names within each pair of square brackets
	results   []string   // the names in the first operand, unless that is an address
	values    []string   // all other names
}

var (
	notCode     = regexp.MustCompile(`//.*|(?m)^\s*\.loc\b.*|[\w$]+:\s|@!?%?\w+`) // also labels and predicates
	operandText = regexp.MustCompile(`\[[^\]]*\]|\{[^}]*\}|[^,\s]+`)
	operandName = regexp.MustCompile(`[%\w$.]+`)
)

// instructions also returns the registers that inline assembly declares, which may hide variables.
func (f ptxFunction) instructions() (all []instruction, registers []string) {
	_, body, _ := strings.Cut(notCode.ReplaceAllString(f.text, " "), "{")
	for statement := range strings.SplitSeq(body, ";") {
		statement = strings.TrimLeft(statement, "{} \t\n")
		end := strings.IndexAny(statement+" ", " \t\n")
		in := instruction{opcode: statement[:end]}
		if strings.HasPrefix(in.opcode, ".reg") {
			registers = append(registers, operandName.FindAllString(statement, -1)...)
			continue
		}
		for i, operand := range operandText.FindAllString(statement[end:], -1) {
			switch names := operandName.FindAllString(operand, -1); {
			case operand[0] == '[':
				in.addresses = append(in.addresses, names)
			case i == 0:
				in.results = names
			default:
				in.values = append(in.values, names...)
			}
		}
		all = append(all, in)
	}
	return all, registers
}

// accessTo says what the instruction does at its i-th address.
func (in instruction) accessTo(i int) access {
	switch operation, _, _ := strings.Cut(in.opcode, "."); {
	case operation == "cp" && i == 1, strings.HasPrefix(in.opcode, "wmma.load"), strings.Contains(in.opcode, "prefetch"),
		slices.Contains([]string{"ld", "ldu", "tex", "tld4"}, operation):
		return reads
	case operation == "st", operation == "cp", strings.HasPrefix(in.opcode, "wmma.store"):
		return writes
	}
	return reads | writes
}

// accesses says how one function, without its callees, may use the module's variables. It follows
// each address from register to register, whatever the order of the instructions. An address that is
// stored or passed to a function cannot be followed, and so counts as both read and written.
func (m ptxModule) accesses(f ptxFunction) map[string]access {
	code, registers := f.instructions()
	derived := map[string][]string{} // for each name, the registers that are computed from it
	direct := map[string]access{}
	for _, in := range code {
		for i, names := range in.addresses {
			for _, name := range names {
				direct[name] |= in.accessTo(i)
			}
		}
		for _, name := range in.values {
			if len(in.addresses) > 0 {
				direct[name] |= reads | writes
			} else if !strings.HasPrefix(in.opcode, "setp") {
				derived[name] = append(derived[name], in.results...)
			}
		}
	}
	found := map[string]access{}
	for symbol := range m.variables {
		if slices.Contains(registers, symbol) {
			continue
		}
		for _, name := range reachable(symbol, func(name string) []string { return derived[name] }) {
			found[symbol] |= direct[name]
		}
	}
	return found
}

// variablesUsed returns those of variables that a kernel, or anything it calls, may read and write.
func (m ptxModule) variablesUsed(kernel string, variables []abi.Variable) (read, written []string) {
	used := map[string]access{}
	for _, name := range m.reachableFrom(kernel) {
		mentions := func(v abi.Variable) bool { return strings.Contains(m.functions[name].text, v.Symbol) }
		if slices.ContainsFunc(variables, mentions) {
			for symbol, how := range m.accesses(m.functions[name]) {
				used[symbol] |= how
			}
		}
	}
	for _, pointer := range slices.Collect(maps.Keys(used)) {
		for _, target := range m.variables[pointer].addresses {
			if used[pointer]&reads != 0 {
				used[target] = reads | writes
			}
		}
	}
	for _, v := range variables {
		if used[v.Symbol]&reads != 0 {
			read = append(read, v.Symbol)
		}
		if used[v.Symbol]&writes != 0 && !v.Constant {
			written = append(written, v.Symbol)
		}
	}
	return read, written
}

// reachable lists start and then all that next leads to, directly or not, each once.
func reachable(start string, next func(string) []string) []string {
	names, seen := []string{start}, map[string]bool{start: true}
	for i := 0; i < len(names); i++ {
		for _, name := range next(names[i]) {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}
