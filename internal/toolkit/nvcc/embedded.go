package nvcc

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/abi"
)

// Embedded is a kernel's machine code in an executable. Its parameters have types but no names, and
// its spills are not known.
type Embedded struct {
	Kernel
	Arch string
}

// EmbeddedKernels lists the kernels of an executable, once for each architecture.
func EmbeddedKernels(ctx context.Context, binaryPath string) ([]Embedded, error) {
	dump, err := objectDump(ctx, binaryPath, []string{"-res-usage"})
	return parseEmbedded(dump), err
}

func parseEmbedded(dump string) (all []Embedded) {
	var arch, symbol string
	for line := range strings.Lines(dump) {
		line = strings.TrimSpace(line)
		if name, ok := strings.CutPrefix(line, "arch = "); ok {
			arch = name
		} else if name, ok := strings.CutPrefix(line, "Function "); ok {
			symbol = strings.TrimSuffix(name, ":")
		} else if strings.HasPrefix(line, "REG:") {
			k := embeddedKernel(symbol, strings.Fields(line))
			k.SharedBytes = max(0, k.SharedBytes-reservedSharedBytes(arch))
			all = append(all, Embedded{k, arch})
		}
	}
	return all
}

// reservedSharedBytes is the system's share of a block, which from sm_90 on cuobjdump counts as the
// kernel's own, and ptxas and the driver do not.
func reservedSharedBytes(arch string) int64 {
	if number, _ := strconv.Atoi(strings.Trim(arch, "sm_af")); number >= 90 {
		return 1024
	}
	return 0
}

func embeddedKernel(symbol string, usage []string) Kernel {
	amount := func(label string) (n int64) {
		if i := slices.IndexFunc(usage, func(word string) bool { return strings.HasPrefix(word, label) }); i >= 0 {
			n, _ = strconv.ParseInt(usage[i][len(label):], 10, 64)
		}
		return n
	}
	k := Kernel{
		Name: KernelName(symbol), Symbol: symbol,
		Registers: int(amount("REG:")), SharedBytes: amount("SHARED:"), LocalBytes: amount("STACK:") + amount("LOCAL:"),
	}
	for i, t := range mangledTypes(symbol) {
		k.Params = append(k.Params, abi.Param{Name: "arg" + strconv.Itoa(i), Type: t})
	}
	return k
}
