package cli

import (
	"time"

	"github.com/spf13/cobra"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/run/runner"
)

func (a *app) infoCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Show each GPU's properties, peak bandwidth and NVML readings",
		Example: `  cudakit info
  cudakit info --device 0 --format json`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			saver, err := a.newSaver()
			if err != nil {
				return err
			}
			r := newRecord(commandLine(cmd))
			notice, err := runner.Describe(a.ctx, a.job.Options, timeout, r)
			if err != nil {
				return err
			}
			a.notice(notice)
			return failure.Worst(saver.finish(r, nil), a.show(r))
		},
	}
	cmd.Flags().Var(parsed(&timeout, "1m", "duration", quantity.Duration), "timeout", "how long to wait for the driver, 10s at least; 0 is no limit")
	a.addSaveFlag(cmd)
	return cmd
}
