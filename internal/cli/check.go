package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"cudakit/internal/kernels"
	"cudakit/internal/run/runner"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Say whether your kernels are right, without timing them",
		Long: `Give the verdict alone, over a sweep if there is one. Kernels are compared with --expect, with
--reference, or else with the first of them. docs/verdicts.md says what a verdict proves.

` + sourceHelp,
		Example: `  cudakit check softmax.cu --call softmax_v1,softmax_v2 --reference softmax_cpu --arg rows=7 --arg cols=1,31,1024 --n 'rows*cols'
  cudakit check old.cu new.cu --n 1,1000,2^20 --sanitize
  cudakit check ops.py --call fused --reference eager --arg 'x=random:64 x 1000'`,
		Args: filesOrReplay,
	}
	a.addSaveFlag(cmd)
	sanitize := cmd.Flags().Bool("sanitize", false, "also run compute-sanitizer's memcheck, racecheck, initcheck and synccheck, and report the file and line")
	a.addAddFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, file := range args {
			if _, err := kernels.Lookup(file); err == nil {
				return fmt.Errorf("check is for your own files; `cudakit run %s` checks that built-in", file)
			}
		}
		if err := mistakenFile(cmd, args); err != nil {
			return err
		}
		return a.perform(commandLine(cmd), runner.Request{Job: a.jobOf(cmd), CheckOnly: true, Sanitize: *sanitize}, nil)
	}
	return cmd
}
