package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cudakit/internal/engine/verify"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run KERNEL|FILE.cu",
		Short: "Run one kernel, check its whole output, and time it",
		Long:  "Run one kernel, check its whole output, and time it: a built-in, or one in your .cu file.\n\n" + sourceHelp,
		Example: `  cudakit run mat-gen --rows 4 --cols 8 --print
  cudakit run add --n 2^20 --dtype bf16 --out sum.npy
  cudakit run scale --rows 1000 --cols 999 --alpha 0.5 --in-place
  cudakit run saxpy.cu --n 2^20 --arg a=2
  cudakit run k.cu --arg x=@in.npy --arg y=out:4096 --expect y=ref.npy --out y=y.npy`,
		Args: cobra.ArbitraryArgs,
	}
	f, arrays := addJobFlags(cmd, verify.Full), addArrayFlags(cmd)
	run := func(cmd *cobra.Command, j job.Job) error {
		return a.perform(commandLine(cmd), runner.Request{Job: j, One: true}, f.save, arrays)
	}
	makeJob := a.makesJob(cmd, func(files []string) job.Job { return a.sourceJob(f, files) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("run needs a kernel; try `cudakit run mat-gen --rows 4 --cols 8`, or see `cudakit list`")
		}
		if looksLikeFile(args[0]) {
			return run(cmd, makeJob(args))
		}
		return unknownName(cmd, "kernel", args[0], "`cudakit list` shows them")
	}
	for _, spec := range kernels.Builtins() {
		child := kernelCommand(spec, fmt.Sprintf("  cudakit run %s %s", spec.Name, spec.Example))
		values := addParamFlags(child, spec.Flags(), false)
		makeJob := a.makesJob(child, func([]string) job.Job { return a.builtinJob(f, spec, values()) })
		child.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, makeJob(args)) }
		cmd.AddCommand(child)
	}
	return cmd
}

// kernelCommand is what a kernel's `run`, `bench` and `inspect` have in common.
func kernelCommand(spec *kernels.Spec, example string) *cobra.Command {
	long := spec.Summary + ".\n\nVariants:"
	for _, variant := range spec.Variants {
		long += fmt.Sprintf("\n  %-12s %s", variant.Name, variant.Idea)
	}
	return &cobra.Command{
		Use: spec.Name, Short: spec.Summary, Long: long, Example: example,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
}
