package cli

import (
	"github.com/spf13/cobra"

	"cudakit/bench"
	"cudakit/internal/kernels"
	"cudakit/internal/run/runner"
)

const (
	experimentGroup = "experiments"
	kernelGroup     = "kernels"
	allExperiments  = "all"
)

func (a *app) benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench EXPERIMENT|KERNEL|FILE...",
		Short: "Time checked variants side by side",
		Long: `Time checked variants side by side: an experiment, a sweep of a kernel, or your own
kernels, of which several get the same inputs and are compared with the first.

A sweep is a comma list, or a doubling range such as 2^10..2^28. Any numeric flag may be one,
and so may --dtype, --variant (or all), --block, --grid and --device.

` + sourceHelp,
		Example: `  cudakit bench grid-stride
  cudakit bench add --n 2^16..2^20 --variant all --save old.json
  cudakit bench saxpy.cu --n 2^20..2^28 --arg a=2
  cudakit bench old.cu new.cu --n 2^24 --block new.cu=512
  cudakit bench --from old.json --save new.json`,
		Args: cobra.ArbitraryArgs,
	}
	from := cmd.Flags().StringArray("from", nil, "run the cases of this saved `record` again")
	a.addSaveFlag(cmd)
	a.addAddFlag(cmd)
	benchFiles := onFiles(a.bench, "experiment or kernel", "bench needs an experiment or a kernel; try `cudakit bench grid-stride`, or see `cudakit list`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(*from) > 0 {
			return a.repeat(cmd, *from)
		}
		return benchFiles(cmd, args)
	}
	cmd.AddGroup(&cobra.Group{ID: experimentGroup, Title: "Experiments:"}, &cobra.Group{ID: kernelGroup, Title: "Kernels:"})
	for _, e := range bench.All() {
		cmd.AddCommand(a.experimentCommand(e.Name, e.Question, e.Flags))
	}
	cmd.AddCommand(a.experimentCommand(allExperiments, "Every experiment, with its defaults", nil))
	addBuiltins(cmd, a.bench)
	return cmd
}

func (a *app) bench(cmd *cobra.Command, _ []string) error {
	return a.perform(commandLine(cmd), runner.Request{Job: a.jobOf(cmd)}, nil)
}

func (a *app) experimentCommand(name, short string, params []kernels.Param) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, GroupID: experimentGroup, Example: "  cudakit bench " + name,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions, RunE: a.bench,
	}
	addParamFlags(cmd, params, true)
	return cmd
}
