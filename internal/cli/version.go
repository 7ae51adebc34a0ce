package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

// The Makefile sets these when it links.
var version, commit string

func buildVersion() string { return cmp.Or(version, "devel") }

// describeTool describes this build. gpu is nil in one without CUDA.
func describeTool(gpu launch.Backend) record.Tool {
	tool := record.Tool{Version: buildVersion(), Commit: cmp.Or(commit, "unknown"), Go: runtime.Version()}
	if gpu != nil {
		runtimeVersion, architectures := gpu.Build()
		tool.CUDARuntime, tool.Architectures = new(runtimeVersion.String()), architectures
	}
	return tool
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and the CUDA and architectures compiled in",
		Example: `  cudakit version --format json`,
		Args:    arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			tool, cuda := describeTool(launch.CUDA()), "no CUDA"
			if tool.CUDARuntime != nil {
				cuda = fmt.Sprintf("CUDA %s for %s", *tool.CUDARuntime, strings.Join(tool.Architectures, " "))
			}
			if a.format == report.Table {
				_, err := fmt.Fprintf(a.stdout, "cudakit %s (commit %s, %s, %s)\n", tool.Version, tool.Commit, tool.Go, cuda)
				return err
			}
			return a.showSheets(tool, report.Sheet{
				Header: []string{"version", "commit", "go", "cuda"}, Rows: [][]string{{tool.Version, tool.Commit, tool.Go, cuda}},
			})
		},
	}
}
