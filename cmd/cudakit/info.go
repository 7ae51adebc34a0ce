package main

import (
	"github.com/spf13/cobra"

	"cudakit/internal/failure"
	"cudakit/internal/measure"
	"cudakit/internal/report"
)

func (a *app) infoCommand() *cobra.Command {
	var save string
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Show each GPU's properties, peak bandwidth and NVML readings",
		Example: `  cudakit info
  cudakit info --device 0 --format json`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, notice, err := a.selectBackend(a.backend)
			if err != nil {
				return err
			}
			saved, err := a.createFile("save", save)
			if err != nil {
				return err
			}
			machine := measure.NewMachine(backend)
			devices, err := a.chooseDevices(backend, "all")
			if err != nil {
				return err
			}
			a.notice(notice)
			r := newRecord(cmd, backend.Name())
			for _, p := range devices {
				device, warnings := machine.Describe(p, false)
				r.Devices, r.Warnings = append(r.Devices, device), append(r.Warnings, warnings...)
			}
			return failure.Worst(saveAs(saved, report.JSON, r), a.show(r))
		},
	}
	addSaveFlag(cmd.Flags(), &save)
	return cmd
}
