package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/trace"
)

func (a *app) traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace -- PROGRAM [ARG...]",
		Short: "Run a program, and rank its kernels by total time",
		Long: `Run a program, native or Python, and rank the kernels, copies and fills of all its processes.
The program keeps its input, output, signals and exit code. With any --format but table, its
output goes to standard error. docs/capture.md has the rest.`,
		Example: `  cudakit trace -- ./app input.mtx
  cudakit trace --format json -- python3 train.py > trace.json`,
		Args: cobra.ArbitraryArgs, DisableFlagsInUseLine: true,
		RunE: a.runTrace,
	}
	cmd.Flags().SetInterspersed(false) // the program's flags are its own, even with no --
	a.addSaveFlag(cmd)
	return cmd
}

func (a *app) runTrace(cmd *cobra.Command, args []string) error {
	program := a.program(args)
	if err := program.Validate(); err != nil {
		return err
	}
	if err := a.files.read("the program", args...); err != nil {
		return err
	}
	saver, err := a.newSaver()
	if err != nil {
		return err
	}
	r := newRecord(slices.Concat([]string{cmd.Name()}, givenFlags(cmd), []string{"--"}, args))
	exit, err := trace.Run(a.ctx, program, r)
	if err != nil && exit.Code != 0 {
		return fmt.Errorf("%w, and %w", exit.Err(), err)
	}
	if err != nil {
		return err
	}
	return cmp.Or(failure.Worst(saver.finish(r, nil), a.show(r)), exit.Err())
}
