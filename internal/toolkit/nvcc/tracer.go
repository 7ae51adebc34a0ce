package nvcc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"cudakit/internal/base/failure"
)

const cuptiHeader, cuptiLibrary = "cupti_activity.h", "libcupti.so"

// FindCUPTI returns the toolkit's library, for hostcall.OpenTracer. If it is not installed, the error has
// the command that installs it.
func (c *Compiler) FindCUPTI(ctx context.Context) (path string, err error) {
	if folder := folderWith(append(cuptiLibraryFolders(c.Path), "/usr/lib/x86_64-linux-gnu"), cuptiLibrary); folder != "" {
		return filepath.Join(folder, cuptiLibrary), nil
	}
	b, err := c.newBuilder(&job{Product: productTracer, shownAs: "timing a host function"})
	if err != nil {
		return "", err
	}
	defer b.remove()
	return "", b.lacksCUPTI(ctx)
}

func (b *builder) lacksCUPTI(ctx context.Context) error {
	cupti, _ := findComponent(cuptiHeader, func(c component) string { return c.headers })
	return failure.Machine.Errorf("%s needs CUPTI, which the toolkit of %s lacks; run %s", b.shownAs, b.nvcc, b.installCommand(ctx, cupti))
}

// CompileWithCUPTI builds a source in the folder cxx as a library, against the toolkit's own CUPTI and
// the driver, or finds it in the cache. If CUPTI is not installed, the error says that purpose needs
// it, and has the command that installs it.
func (c *Compiler) CompileWithCUPTI(ctx context.Context, source, purpose string) (path string, err error) {
	j := &job{Product: productTracer, Source: source, NVCC: c.Path, shownAs: purpose}
	built, _, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return "", err
	}
	return built.libraryPath, nil
}

// cuptiFolder holds CUPTI's headers, or is "".
func cuptiFolder(nvcc string) string {
	return folderWith(append(toolkitFolders(nvcc, "include"), "/usr/include"), cuptiHeader)
}

// cuptiLibraryFolders starts with those beside the headers, which describe that version's records.
func cuptiLibraryFolders(nvcc string) (folders []string) {
	if headers := cuptiFolder(nvcc); headers != "" {
		folders = []string{filepath.Join(headers, "..", "lib64"), filepath.Join(headers, "..", "lib")}
	}
	return append(folders, toolkitFolders(nvcc, "lib64", "lib")...)
}

// prepareTracer writes the host compiler's arguments, and returns nvcc's.
func (b *builder) prepareTracer(ctx context.Context) ([]string, error) {
	headers := cuptiFolder(b.nvcc)
	header, err := os.ReadFile(filepath.Join(headers, cuptiHeader))
	if headers == "" || err != nil {
		return nil, b.lacksCUPTI(ctx)
	}
	options := []string{"-fPIC", "-I" + headers}
	for macro, record := range map[string]string{
		"KERNEL_RECORD": "Kernel", "MEMCPY_RECORD": "Memcpy", "PEER_MEMCPY_RECORD": "MemcpyPtoP", "MEMSET_RECORD": "Memset",
		"DEVICE_RECORD": "Device",
	} {
		options = append(options, "-D"+macro+"="+newestRecord(header, "CUpti_Activity"+record))
	}
	slices.Sort(options) // the cache compares them
	if folder := folderWith(cuptiLibraryFolders(b.nvcc), cuptiLibrary); folder != "" {
		// Unlike the newer kind of rpath, this one wins over another CUPTI in LD_LIBRARY_PATH.
		options = append(options, "-L"+folder, "-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", folder)
	}
	libraries := []string{"-lcupti", "-ldl", "-lpthread"}
	drivers := append(toolkitFolders(b.nvcc, "lib64/stubs", "lib/stubs"), "/usr/lib/x86_64-linux-gnu/stubs", "/usr/lib/x86_64-linux-gnu")
	if folder := folderWith(drivers, "libcuda.so"); folder != "" {
		options = append(options, "-Wl,--as-needed", "-L"+folder)
		libraries = append(libraries, "-lcuda")
	}
	// The driver says nothing about a library that it cannot load. CUPTI calls ours until the process ends.
	options = append(options, "-Wl,--no-undefined", "-Wl,-z,nodelete")
	if err := b.writeArguments(responseName, options); err != nil {
		return nil, err
	}
	return append([]string{
		"-shared", "--no-device-link", "--cudart=none", "-w", "-O1", "-std=c++17", "-o", b.path(libraryName),
		b.path(sourcesFolder, b.Source), "-Xcompiler", "@" + b.path(responseName),
	}, libraries...), nil
}

func (b *builder) buildTracer(ctx context.Context) (*result, error) {
	args, err := b.prepareTracer(ctx)
	if err != nil {
		return nil, err
	}
	output, err := b.runStep(ctx, linkStep, args)
	if err != nil {
		return nil, err
	}
	if output.Failed {
		return nil, failure.Machine.Errorf("the library for %s does not build with the CUPTI in %s; "+
			"install the one that belongs to this toolkit:\n%s", b.shownAs, cuptiFolder(b.nvcc), b.cleanLog(output.Log()))
	}
	built := &result{}
	built.Inputs.add(filepath.Join(cuptiFolder(b.nvcc), cuptiHeader))
	built.library, err = os.ReadFile(b.path(libraryName))
	return built, err
}

// newestRecord returns the last version of a struct in a header, such as CUpti_ActivityKernel9.
func newestRecord(header []byte, name string) string {
	newest := 0
	for _, match := range regexp.MustCompile(`\}\s*`+name+`(\d+);`).FindAllSubmatch(header, -1) {
		version, _ := strconv.Atoi(string(match[1]))
		newest = max(newest, version)
	}
	return fmt.Sprint(name, newest)
}
