package nvcc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"cudakit/internal/base/failure"
)

const cuptiHeader = "cupti_activity.h"

// CompileTracer builds the library for hostcall.OpenTracer against the toolkit's own CUPTI, or finds
// it in the cache. If CUPTI is not installed, the error has the command that installs it.
func (c *Compiler) CompileTracer(ctx context.Context) (path string, err error) {
	j := &job{
		Product: productTracer, Content: hash([]byte(supportText("tracer.cpp"))),
		Toolchain: c.fingerprint(options{}), shownAs: "the tracer for host functions",
	}
	built, _, err := c.loadOrBuild(ctx, j)
	if err != nil {
		return "", err
	}
	return built.libraryPath, nil
}

func (b *builder) buildTracer(ctx context.Context) (*result, error) {
	headers := folderWith(append(toolkitFolders(b.nvcc, "include"), "/usr/include"), cuptiHeader)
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
	// Take the library beside the header, since the records' layout differs between versions.
	beside := []string{filepath.Join(headers, "..", "lib64"), filepath.Join(headers, "..", "lib")}
	if folder := folderWith(append(beside, toolkitFolders(b.nvcc, "lib64", "lib")...), "libcupti.so"); folder != "" {
		// Unlike the newer kind of rpath, this one wins over another CUPTI in LD_LIBRARY_PATH.
		options = append(options, "-L"+folder, "-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", folder)
	}
	if err := b.writeArguments(responseName, options); err != nil {
		return nil, err
	}
	output, err := b.run(ctx, b.nvcc, []string{
		"-shared", "--no-device-link", "--cudart=none", "-w", "-o", b.path(libraryName), b.path(sourcesFolder, "tracer.cpp"),
		"-Xcompiler", "@" + b.path(responseName), "-lcupti",
	})
	if err != nil {
		return nil, err
	}
	if output.Failed {
		return nil, failure.Machine.Errorf("the tracer for host functions does not build with the CUPTI in %s; "+
			"install the one that belongs to this toolkit:\n%s", headers, b.cleanLog(output.Log()))
	}
	built := &result{Inputs: captureInputs([]string{filepath.Join(headers, cuptiHeader)}, nil, nil)}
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
