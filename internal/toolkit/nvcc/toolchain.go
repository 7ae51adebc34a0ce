package nvcc

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
)

// This file says which toolkit suits a GPU, and how to install one.
// Versions are numbers as CUDA gives them: 1000*major + 10*minor, and 0 for unknown.

const leastToolkit = 12080

// GPU is what the compiled code has to run on. The zero GPU takes any toolkit.
type GPU struct {
	Driver     int // the newest CUDA that the driver runs
	Capability int // such as 75 for sm_75
}

// ParseVersion reads "13.0", and gives 0 for anything else.
func ParseVersion(text string) int {
	first, second, _ := strings.Cut(text, ".")
	major, majorErr := strconv.Atoi(first)
	minor, minorErr := strconv.Atoi(second)
	if majorErr != nil || minorErr != nil {
		return 0
	}
	return 1000*major + 10*minor
}

func versionText(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

// toolkitVersion reads a header, since asking nvcc would start a program on every cache hit.
func toolkitVersion(nvcc string) int {
	const header = "cuda_runtime_api.h"
	folder := folderWith(append(toolkitFolders(nvcc, "include"), filepath.Join(toolkitRoot(nvcc), "include")), header)
	file, err := os.Open(filepath.Join(folder, header))
	if folder == "" || err != nil {
		return 0
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if value, found := strings.CutPrefix(lines.Text(), "#define CUDART_VERSION"); found {
			version, _ := strconv.Atoi(strings.TrimSpace(value))
			return version
		}
	}
	return 0
}

// whyUnsuited says why the GPU cannot run what an nvcc makes, or is "". A driver loads machine code
// from any toolkit of its own major version, and we give it no PTX.
func (g GPU) whyUnsuited(nvcc string) string {
	switch version := toolkitVersion(nvcc); {
	case g.Driver != 0 && version/1000 > g.Driver/1000:
		return fmt.Sprintf("%s is CUDA %s, whose code a driver for CUDA %s cannot load", nvcc, versionText(version), versionText(g.Driver))
	case g.predatesCUDA13() && version >= 13000:
		return fmt.Sprintf("%s is CUDA %s, which no longer compiles for sm_%d", nvcc, versionText(version), g.Capability)
	}
	return ""
}

func (g GPU) predatesCUDA13() bool { return g.Capability != 0 && g.Capability < 75 }

// pinnedVersion is the toolkit to advise for this GPU, of the two that make/cuda.mk knows.
func (g GPU) pinnedVersion() string {
	if g.Driver != 0 && g.Driver < 13000 || g.predatesCUDA13() {
		return "12.9"
	}
	return "13.0"
}

// dataFolder is where a user keeps toolchains for cudakit, or "" if there is no home.
func dataFolder() string {
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "cudakit")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "share", "cudakit")
	}
	return ""
}

// The packages of make/cuda.mk, which says why CUDA 13.0 takes the CUPTI of 13.1.
const (
	toolchainPackages = "cuda-nvcc-impl cuda-cudart-static cuda-cudart-dev libcurand-dev cuda-cuobjdump cuda-nvdisasm " +
		"cuda-cccl cuda-driver-dev cuda-profiler-api libcublas-dev"
	cuptiFor13 = "--no-deps cuda-cupti=13.1 cuda-cupti-dev=13.1"
)

// toolchainCommand installs the pinned toolchain where FindFor looks. It needs no root.
func toolchainCommand(version string) string {
	conda := "micromamba"
	if path, found := firstProgram([]string{"micromamba", "mamba", "conda"}); found {
		conda = filepath.Base(path)
	}
	folder := filepath.Join(cmp.Or(dataFolder(), systemFolder), "cuda-"+version)
	options := "-y -p " + shellquote.Join(folder) + " --override-channels -c conda-forge"
	create := fmt.Sprintf("%s create %s cuda-version=%s %s", conda, options, version, toolchainPackages)
	if version == "13.0" {
		return fmt.Sprintf("%s && %s install %s %s", create, conda, options, cuptiFor13)
	}
	return create + " cuda-cupti-dev"
}
