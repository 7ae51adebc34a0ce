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

const cuptiHeader = "cupti_activity.h"

// CompileTracer builds the library for hostcall.OpenTracer against the toolkit's own CUPTI, or finds
// it in the cache. If CUPTI is not installed, the error has the command that installs it.
func (c *Compiler) CompileTracer(ctx context.Context) (path string, err error) {
	j := &job{Product: productTracer, NVCC: c.Path, shownAs: "the tracer for host functions"}
	built, _, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return "", err
	}
	return built.libraryPath, nil
}

// cuptiFolder holds CUPTI's headers, or is "".
func (b *builder) cuptiFolder() string {
	return folderWith(append(toolkitFolders(b.nvcc, "include"), "/usr/include"), cuptiHeader)
}

// prepareTracer writes the host compiler's arguments, and returns nvcc's.
func (b *builder) prepareTracer(ctx context.Context) ([]string, error) {
	headers := b.cuptiFolder()
	header, err := os.ReadFile(filepath.Join(headers, cuptiHeader))
	if headers == "" || err != nil {
		cupti, _ := findComponent(cuptiHeader, func(c component) string { return c.headers })
		return nil, failure.Machine.Errorf("timing a host function needs CUPTI, which the toolkit of %s lacks; run %s",
			b.nvcc, b.installCommand(ctx, cupti))
	}
	options := []string{"-fPIC", "-I" + headers}
	for macro, record := range map[string]string{
		"KERNEL_RECORD": "Kernel", "MEMCPY_RECORD": "Memcpy", "PEER_MEMCPY_RECORD": "MemcpyPtoP", "MEMSET_RECORD": "Memset",
	} {
		options = append(options, "-D"+macro+"="+newestRecord(header, "CUpti_Activity"+record))
	}
	slices.Sort(options) // the cache compares them
	// Take the library beside the header, since the records' layout differs between versions.
	beside := []string{filepath.Join(headers, "..", "lib64"), filepath.Join(headers, "..", "lib")}
	if folder := folderWith(append(beside, toolkitFolders(b.nvcc, "lib64", "lib")...), "libcupti.so"); folder != "" {
		// Unlike the newer kind of rpath, this one wins over another CUPTI in LD_LIBRARY_PATH.
		options = append(options, "-L"+folder, "-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", folder)
	}
	if err := b.writeArguments(responseName, options); err != nil {
		return nil, err
	}
	return []string{
		"-shared", "--no-device-link", "--cudart=none", "-w", "-o", b.path(libraryName), b.path(sourcesFolder, "tracer.cpp"),
		"-Xcompiler", "@" + b.path(responseName), "-lcupti",
	}, nil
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
		return nil, failure.Machine.Errorf("the tracer for host functions does not build with the CUPTI in %s; "+
			"install the one that belongs to this toolkit:\n%s", b.cuptiFolder(), b.cleanLog(output.Log()))
	}
	built := &result{}
	built.Inputs.add(filepath.Join(b.cuptiFolder(), cuptiHeader))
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
