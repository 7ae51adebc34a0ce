package nvcc

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"cudakit/internal/base/failure"
)

// SASS disassembles one kernel of a cubin or an executable. An empty arch means each that it has.
func SASS(ctx context.Context, path, symbol, arch string) (string, error) {
	disassembler, err := FindTool("nvdisasm")
	if err != nil {
		return "", err
	}
	args := []string{"-sass", "-fun", symbol}
	if arch != "" {
		args = append(args, "-arch", arch)
	}
	dir := filepath.Dir(disassembler)
	dump, err := objectDump(ctx, path, args, "NVDISASM_PATH="+dir, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	if err != nil {
		return "", err
	}
	code := cutSASS(dump, symbol, arch)
	if code == "" {
		return "", failure.Input.Errorf("%s has no %s for %s; choose a kernel and an architecture that it was built with",
			path, strings.TrimSpace(arch+" machine code"), KernelName(symbol))
	}
	return code, nil
}

// EmbeddedPTX returns the PTX of one kernel in an executable, and of the functions that it calls.
// Of several architectures it takes the last, which is the newest in the usual order.
func EmbeddedPTX(ctx context.Context, binaryPath, symbol string) (string, error) {
	dump, err := objectDump(ctx, binaryPath, []string{"-ptx"})
	if err != nil {
		return "", err
	}
	var code string
	for text := range strings.SplitSeq(dump, "Fatbin ptx code:") {
		if module := parsePTX(text); module.functions[symbol].isEntry {
			code = module.excerpt(symbol)
		}
	}
	if code == "" {
		return "", failure.Input.Errorf("%s holds no PTX for %s; ask for its SASS, or build it with a compute_* target",
			binaryPath, KernelName(symbol))
	}
	return code, nil
}

func objectDump(ctx context.Context, path string, args []string, env ...string) (string, error) {
	program, err := FindTool("cuobjdump")
	if err != nil {
		return "", err
	}
	target, err := absolute(path)
	if err != nil {
		return "", err
	}
	space, err := newWorkspace()
	if err != nil {
		return "", err
	}
	defer space.remove()
	// Through a link, no character of the path can mean anything to the tool.
	link := space.path("binary")
	if err := os.Symlink(target, link); err != nil {
		return "", failure.Machine.Errorf("preparing for cuobjdump: %w; set TMPDIR to a local folder", err)
	}
	output, err := space.run(ctx, program, append(args, link), env...)
	if err == nil && output.Failed {
		err = failure.Input.Errorf("cuobjdump cannot read %s (%s); give a CUDA binary no newer than that tool",
			path, strings.ReplaceAll(strings.Join(strings.Fields(output.Stderr), " "), link, path))
	}
	return output.Stdout, err
}

// cutSASS keeps one function of cuobjdump's listing, under the line that names its architecture.
// The tool's own -arch does not apply to a lone cubin.
func cutSASS(dump, symbol, arch string) string {
	var code strings.Builder
	var listed string
	inside := false
	for line := range strings.Lines(dump) {
		trimmed := strings.TrimSpace(line)
		if name, ok := strings.CutPrefix(trimmed, "code for "); ok {
			listed = name
		}
		if name, ok := strings.CutPrefix(trimmed, "Function : "); ok {
			inside = name == symbol && (arch == "" || strings.TrimRight(arch, "af") == strings.TrimRight(listed, "af"))
			if inside {
				code.WriteString("\tcode for " + listed + "\n")
			}
		}
		if strings.HasPrefix(trimmed, ".....") { // the end of a function
			inside = false
		}
		if inside {
			code.WriteString(line)
		}
	}
	return code.String()
}
