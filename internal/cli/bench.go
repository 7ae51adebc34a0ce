package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cudakit/bench"
	"cudakit/internal/engine/verify"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

const (
	experimentGroup = "experiments"
	kernelGroup     = "kernels"
)

func (a *app) benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench EXPERIMENT|KERNEL|FILE.cu...",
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
	f := addJobFlags(cmd, verify.Sample)
	from := cmd.Flags().StringArray("from", nil, "run the cases of this saved `record` again")
	a.addAddFlag(cmd)
	makeJob := a.makesJob(cmd, func(files []string) job.Job { return a.sourceJob(f, files) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(*from) > 0:
			return a.repeat(cmd, f, *from)
		case len(args) == 0:
			return errors.New("bench needs an experiment or a kernel; try `cudakit bench grid-stride`, or see `cudakit list`")
		case looksLikeFile(args[0]):
			return a.bench(cmd, f, makeJob(args))
		}
		return unknownName(cmd, "experiment or kernel", args[0], "`cudakit list` shows them")
	}
	cmd.AddGroup(&cobra.Group{ID: experimentGroup, Title: "Experiments:"}, &cobra.Group{ID: kernelGroup, Title: "Kernels:"})
	var all []string
	for _, e := range bench.All() {
		all = append(all, e.Name)
		cmd.AddCommand(a.experimentCommand(e.Name, e.Question, e.Flags, f, e.Name))
	}
	cmd.AddCommand(a.experimentCommand("all", "Every experiment, with its defaults", nil, f, all...))
	for _, spec := range kernels.Builtins() {
		cmd.AddCommand(a.benchKernelCommand(spec, f))
	}
	return cmd
}

func (a *app) bench(cmd *cobra.Command, f *jobFlags, j job.Job) error {
	return a.perform(commandLine(cmd), runner.Request{Job: j}, f.save, nil)
}

func (a *app) experimentCommand(name, short string, params []kernels.Param, f *jobFlags, experiments ...string) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, GroupID: experimentGroup, Example: "  cudakit bench " + name,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	values := addParamFlags(cmd, params, true)
	makeJob := a.makesJob(cmd, func([]string) job.Job {
		j := a.newJob(f)
		j.Experiments, j.Params = experiments, values()
		return j
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.bench(cmd, f, makeJob(args)) }
	return cmd
}

func (a *app) benchKernelCommand(spec *kernels.Spec, f *jobFlags) *cobra.Command {
	cmd := kernelCommand(spec, fmt.Sprintf("  cudakit bench %s %s --variant all", spec.Name, spec.Example))
	cmd.GroupID = kernelGroup
	values := addParamFlags(cmd, spec.Flags(), true)
	makeJob := a.makesJob(cmd, func([]string) job.Job { return a.builtinJob(f, spec, spec.WithDefaultSize(values())) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.bench(cmd, f, makeJob(args)) }
	return cmd
}
