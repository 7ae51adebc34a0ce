package nvcc

import (
	"math"
	"regexp"
	"strings"
)

// arithmeticOpcode matches sums and products of floats, and every product on the tensor cores.
var arithmeticOpcode = regexp.MustCompile(`^((add|sub|mul|mad|fma)\.[\w.]*f(16|32|64)(x2)?$|mma\.|(wmma|wgmma|tcgen05)\.mma)`)

// arithmetic weighs the arithmetic instructions of a kernel and its callees, by opcode. How often a
// loop runs is not known here, so an instruction counts 32 times more for each loop around it.
func (m ptxModule) arithmetic(kernel string) map[string]float64 {
	const assumedIterations, maxDepth = 32, 8
	weights := map[string]float64{}
	for _, name := range m.withCallees(kernel) {
		opcodes, loops := readInstructions(m.functions[name].text)
		depthChange := make([]int, len(opcodes)+1)
		for first, last := range loops {
			depthChange[first]++
			depthChange[last]--
		}
		depth := 0
		for i, opcode := range opcodes {
			depth += depthChange[i]
			if arithmeticOpcode.MatchString(opcode) {
				weights[opcode] += math.Pow(assumedIterations, float64(min(depth, maxDepth)))
			}
		}
	}
	if len(weights) == 0 {
		return nil
	}
	return weights
}

// readInstructions returns a function's opcodes. loops maps the index at which a loop starts to that of
// its backward branch.
func readInstructions(function string) (opcodes []string, loops map[int]int) {
	labels, loops := map[string]int{}, map[int]int{}
	for line := range strings.Lines(function) {
		line, _, _ = strings.Cut(line, "//")
		for statement := range strings.SplitSeq(line, ";") { // inline assembly may have several in a line
			words := strings.FieldsFunc(statement, func(r rune) bool { return r <= ' ' || r == '{' || r == '}' })
			for len(words) > 0 && (words[0][0] == '@' || strings.HasSuffix(words[0], ":")) {
				if label, isLabel := strings.CutSuffix(words[0], ":"); isLabel {
					labels[label] = len(opcodes)
				}
				words = words[1:]
			}
			if len(words) == 0 {
				continue
			}
			if first, backwards := labels[words[len(words)-1]]; backwards && strings.HasPrefix(words[0], "bra") {
				loops[first] = len(opcodes)
			}
			opcodes = append(opcodes, words[0])
		}
	}
	return opcodes, loops
}
