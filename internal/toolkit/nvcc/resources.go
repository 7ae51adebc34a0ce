package nvcc

import (
	"strconv"
	"strings"
)

// isResourceUsage recognises the lines that `ptxas -v` adds to a log.
func isResourceUsage(line string) bool {
	return strings.HasPrefix(line, "ptxas info") || strings.Contains(line, " bytes stack frame, ")
}

// parseResourceUsage reads registers, memory and spills from `ptxas -v`, by symbol. Other functions
// are reported after the kernel that calls them, and their spills count as its own.
func parseResourceUsage(log string) map[string]Kernel {
	usage := map[string]Kernel{}
	var symbol string
	for line := range strings.SplitSeq(log, "\n") {
		if !isResourceUsage(line) {
			continue
		}
		if _, rest, ok := strings.Cut(line, "Compiling entry function '"); ok {
			symbol, _, _ = strings.Cut(rest, "'")
		}
		if symbol == "" {
			continue
		}
		k := usage[symbol]
		k.Registers = max(k.Registers, int(numberBefore(line, " registers")))
		k.SharedBytes += numberBefore(line, " bytes smem")
		k.LocalBytes = max(k.LocalBytes, numberBefore(line, " bytes stack frame"), numberBefore(line, " bytes cumulative stack"))
		k.SpillStoreBytes += numberBefore(line, " bytes spill stores")
		k.SpillLoadBytes += numberBefore(line, " bytes spill loads")
		usage[symbol] = k
	}
	return usage
}

// numberBefore returns the number that precedes label in line, or 0.
func numberBefore(line, label string) int64 {
	before, _, found := strings.Cut(line, label)
	if !found {
		return 0
	}
	number, _ := strconv.ParseInt(before[strings.LastIndexByte(before, ' ')+1:], 10, 64)
	return number
}
