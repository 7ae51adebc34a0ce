package cli

import (
	"github.com/spf13/cobra"

	"cudakit/internal/run/runner"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run KERNEL|FILE",
		Short: "Run one kernel, check its whole output, and time it",
		Long:  "Run one kernel, check its whole output, and time it: a built-in, or one of yours.\n\n" + sourceHelp,
		Example: `  cudakit run mat-gen --rows 4 --cols 8 --print
  cudakit run add --n 2^20 --dtype bf16 --out sum.npy
  cudakit run scale --rows 1000 --cols 999 --alpha 0.5 --in-place
  cudakit run saxpy.cu --n 2^20 --arg a=2
  cudakit run k.cu --arg x=@in.npy --arg y=out:4096 --expect y=ref.npy --out y=y.npy`,
		Args: cobra.ArbitraryArgs,
	}
	arrays := addArrayFlags(cmd)
	a.addSaveFlag(cmd)
	run := func(cmd *cobra.Command, _ []string) error {
		return a.perform(commandLine(cmd), runner.Request{Job: a.jobOf(cmd), One: true}, arrays)
	}
	cmd.RunE = onFiles(run, "kernel", "run needs a kernel; try `cudakit run mat-gen --rows 4 --cols 8`, or see `cudakit list`")
	addBuiltins(cmd, run)
	return cmd
}
