package nvcc

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"cudakit/internal/base/tool"
)

// Instruction is one machine instruction.
type Instruction struct {
	Offset uint64 // in bytes, from the start of its kernel
	Text   string // "@P0 LDG.E R3, desc[UR4][R2.64]"
	// File and Line are the user's innermost line that it came from, so that of a call to atomicAdd
	// and not one in the toolkit's header. They are empty without line information.
	File string
	Line int
}

// Listing has the machine code of each kernel, by symbol.
type Listing map[string][]Instruction

// Disassemble lists a cubin, or every cubin in a shared library.
func Disassemble(ctx context.Context, path string) (Listing, error) {
	program, err := FindTool("nvdisasm")
	if err != nil {
		return nil, err
	}
	space, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	defer space.remove()
	cubins := []string{path}
	if filepath.Ext(path) == ".so" {
		if cubins, err = space.extractCubins(ctx, path); err != nil {
			return nil, err
		}
	}
	listing := Listing{}
	for _, cubin := range cubins {
		output, err := space.run(ctx, program, []string{"--print-code", "--print-line-info-inline", cubin})
		if err != nil {
			return nil, err
		}
		if output.Failed {
			return nil, fmt.Errorf("nvdisasm cannot read the compiled code (%s); use the one of nvcc's own toolkit", strings.TrimSpace(output.Stderr))
		}
		maps.Copy(listing, ParseListing(output.Stdout, isUsersFile))
	}
	return listing, nil
}

// DisassembleLines lists a cubin that is in memory. It returns nil if that has no line information.
func DisassembleLines(ctx context.Context, cubin []byte) (Listing, error) {
	if file, err := elf.NewFile(bytes.NewReader(cubin)); err == nil && file.Section(".debug_line") == nil {
		return nil, nil
	}
	space, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	defer space.remove()
	path := space.path("code.cubin")
	if err := os.WriteFile(path, cubin, 0o600); err != nil {
		return nil, err
	}
	return Disassemble(ctx, path)
}

func (w workspace) extractCubins(ctx context.Context, library string) ([]string, error) {
	program, err := FindTool("cuobjdump")
	if err != nil {
		return nil, err
	}
	// A library with no device code of its own fails here, and rightly gives no cubins.
	extract := tool.Command{Path: program, Args: []string{"--extract-elf", "all", library}, Dir: w.path()}
	if _, err := w.runCommand(ctx, extract); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(w.path())
	var cubins []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".cubin" {
			cubins = append(cubins, w.path(entry.Name()))
		}
	}
	return cubins, err
}

var libraryFile = regexp.MustCompile(`^/usr/(include|lib)/|-packages/(torch|triton)/`)

// isUsersFile reports whether a file exists, and is not the system's, PyTorch's, Triton's or some CUDA toolkit's.
func isUsersFile(file string) bool {
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil || libraryFile.MatchString(resolved) {
		return false
	}
	for dir := filepath.Dir(resolved); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if folderWith([]string{dir}, "cuda_runtime_api.h") != "" {
			return false
		}
	}
	return true
}

var (
	instructionLine = regexp.MustCompile(`^/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;`)
	sourceLine      = regexp.MustCompile(`^//## File "(.*?)", line (\d+)`)
)

// ParseListing reads nvdisasm's output, in which a run of comments gives the lines of the instructions that
// follow, from the innermost inlined function outwards.
func ParseListing(text string, isOwn func(file string) bool) Listing {
	l, own := Listing{}, map[string]bool{}
	var symbol string
	var next Instruction
	inComments := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		place := sourceLine.FindStringSubmatch(line)
		if place != nil {
			place[1] = filepath.Clean(place[1])
			if _, asked := own[place[1]]; !asked {
				own[place[1]] = isOwn(place[1])
			}
		}
		// The compiler's own subroutines, such as division's, start at a label and have no lines.
		if place != nil && !inComments || strings.HasPrefix(line, "$") {
			next = Instruction{}
		}
		inComments = place != nil
		// Triton gives only the innermost line, so one in its own library is better than none.
		if inComments && !own[next.File] && (own[place[1]] || strings.HasSuffix(place[1], ".py")) {
			next.File = place[1]
			next.Line, _ = strconv.Atoi(place[2])
		} else if name, starts := strings.CutPrefix(line, ".text."); starts {
			symbol, next = strings.TrimSuffix(name, ":"), Instruction{}
			l[symbol] = nil
		} else if match := instructionLine.FindStringSubmatch(line); match != nil {
			next.Offset, _ = strconv.ParseUint(match[1], 16, 64)
			next.Text = match[2]
			l[symbol] = append(l[symbol], next)
		}
	}
	return l
}
