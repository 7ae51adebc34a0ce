package cli

import (
	"github.com/spf13/cobra"

	"cudakit/internal/command/explain"
	"cudakit/internal/run/runner"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain KERNEL|FILE...",
		Short: "Say how far a kernel is from its limit, why, and on which line",
		Long: `Check and time a kernel as bench does, then read the GPU's counters with Nsight Compute (ncu).
It shows the bytes and operations, the limit that binds, and up to three findings, worst first.
It also checks and times the remedies that need no edit, such as fast math or another block.
Given several kernels, it shows what changed between them. Without ncu, or where the counters
are locked, it says what the timing, the launch and the machine code show. docs/explain.md has the rest.

` + sourceHelp,
		Example: `  cudakit explain transpose --rows 1024 --cols 1024 --variant all
  cudakit explain old.cu new.cu --n 2^24
  cudakit explain softmax.cu --call softmax --arg rows=4096 --arg cols=1024 --n 'rows*cols' --format html > softmax.html`,
		Args: cobra.ArbitraryArgs,
	}
	a.addSaveFlag(cmd)
	run := func(cmd *cobra.Command, _ []string) error {
		return a.performWith(explain.Run, commandLine(cmd), runner.Request{Job: a.jobOf(cmd)}, nil)
	}
	cmd.RunE = onFiles(run, "kernel", "explain needs a kernel; give a .cu or .py file, --replay, or a built-in from `cudakit list`")
	addBuiltins(cmd, run)
	return cmd
}
