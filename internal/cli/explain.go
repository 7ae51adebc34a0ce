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

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain KERNEL|FILE.cu...",
		Short: "Say how far a kernel is from its limit, why, and on which line",
		Long: `Check and time a kernel as bench does, then read the GPU's counters with Nsight Compute (ncu).
It shows the bytes and operations, the limit that binds, and up to three findings, worst first.
Given several kernels, it shows what changed between them. Without ncu, or where the counters
are locked, it says what the timing, the launch and the machine code show. docs/explain.md has the rest.

` + sourceHelp,
		Example: `  cudakit explain transpose --rows 1024 --cols 1024 --variant all
  cudakit explain old.cu new.cu --n 2^24
  cudakit explain softmax.cu --call softmax --arg rows=4096 --arg cols=1024 --n 'rows*cols' --format html > softmax.html`,
		Args: cobra.ArbitraryArgs,
	}
	f := &jobFlags{depth: verify.Sample}
	addCheckFlags(cmd, &f.options, f.depth)
	addTimingFlags(cmd, &f.options)
	addSaveFlag(cmd.PersistentFlags(), &f.save)
	addSourceFlags(cmd, &f.source)
	addTrafficFlags(cmd, &f.source)
	explain := func(cmd *cobra.Command, j job.Job) error {
		return a.perform(commandLine(cmd), runner.Request{Job: j, Explain: true}, f.save, nil)
	}
	makeJob := a.makesJob(cmd, func(files []string) job.Job { return a.sourceJob(f, files) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New("explain needs a kernel; give a .cu file, or a built-in from `cudakit list`")
		case looksLikeFile(args[0]):
			return explain(cmd, makeJob(args))
		}
		return unknownName(cmd, "kernel", args[0], "`cudakit list` shows them")
	}
	for _, spec := range kernels.Builtins() {
		child := kernelCommand(spec, fmt.Sprintf("  cudakit explain %s %s", spec.Name, spec.Example))
		values := addParamFlags(child, spec.Flags(), true)
		makeJob := a.makesJob(child, func([]string) job.Job { return a.builtinJob(f, spec, spec.WithDefaultSize(values())) })
		child.RunE = func(cmd *cobra.Command, args []string) error { return explain(cmd, makeJob(args)) }
		cmd.AddCommand(child)
	}
	return cmd
}
