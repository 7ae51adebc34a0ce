package nvcc

import (
	"debug/elf"
	"regexp"
	"slices"
)

// This file tells what in a build can mislead a sanitizer.

var synchronizingOpcode = regexp.MustCompile(`^(bar|barrier|mbarrier|cp|tensormap|wgmma|tcgen05)\.`)

// synchronization lists the opcodes for barriers and asynchronous work in a kernel and its callees.
func (m ptxModule) synchronization(kernel string) (found []string) {
	for _, name := range m.withCallees(kernel) {
		opcodes, _ := readInstructions(m.functions[name].text)
		for _, opcode := range opcodes {
			if synchronizingOpcode.MatchString(opcode) && !slices.Contains(found, opcode) {
				found = append(found, opcode)
			}
		}
	}
	return found
}

var kernelLibrary = regexp.MustCompile(`^lib(cu(blas|dnn|fft|solver|sparse|tensor)|nccl|torch)`)

// LinksKernels reports whether the Library at a path links one that has kernels of its own, such as cuBLAS.
func LinksKernels(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	libraries, _ := file.ImportedLibraries()
	return slices.ContainsFunc(libraries, kernelLibrary.MatchString)
}
