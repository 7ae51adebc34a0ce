package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"cudakit/internal/base/quantity"
	"cudakit/internal/frontend"
	"cudakit/internal/result/report"
)

func (a *app) rootCommand() *cobra.Command {
	a.job.Source = &frontend.Source{}
	root := &cobra.Command{
		Use:   "cudakit",
		Short: "Run, check and benchmark CUDA kernels",
		Long: `cudakit checks, times, explains and tunes CUDA kernels: its own, or those in your .cu file,
Python function or program. Every result is checked before it is timed. With no GPU it runs its own
kernels on the CPU.

Exit codes: 0 success, 1 wrong result or kernel fault, 2 bad flag or file, 3 trouble with
the machine, 4 regression or missed threshold, 5 timed out, 6 inconclusive, 70 internal error,
130 interrupted, 141 the output's reader went away.`,
		Example: `  cudakit run mat-gen --rows 4 --cols 8 --print
  cudakit bench grid-stride`,
		Version:       buildVersion(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return unknownName(cmd, "command", args[0], "see `cudakit --help`")
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(flagError)

	root.PersistentFlags().BoolVarP(&a.quiet, "quiet", "q", false, "no progress and no notices")
	root.PersistentFlags().BoolVar(&a.verbose, "verbose", false, "also show how each case was checked, and all of a long message")
	a.addFormatFlag(root, report.Formats())

	root.AddCommand(
		a.runCommand(), a.checkCommand(), a.benchCommand(), a.tuneCommand(), a.explainCommand(), a.testCommand(),
		a.traceCommand(), a.captureCommand(), a.compareCommand(), a.reportCommand(), a.smokeCommand(),
		a.infoCommand(), a.inspectCommand(), a.listCommand(), a.versionCommand(),
	)
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		a.addJobFlags(cmd)
	}
	subcommand(root, "check").Flag("verify").Hidden = true // the user's output is always checked in full
	for _, name := range []string{"compare", "inspect", "list", "version"} {
		a.addFormatFlag(subcommand(root, name), report.PlainFormats())
	}
	a.refuseUnknownTopics(root)
	completeNoFiles(root)
	groupFlagsInHelp(root)
	return root
}

// addFormatFlag gives cmd a --format that takes, lists and completes only these. It hides the root's.
func (a *app) addFormatFlag(cmd *cobra.Command, formats []report.Format) {
	var names []string
	for _, format := range formats {
		names = append(names, string(format))
	}
	parse := func(name string) (report.Format, error) { return report.ParseFormatAmong(name, formats) }
	cmd.PersistentFlags().Var(parsed(&a.format, "table", "name", parse), "format", quantity.Alternatives(names))
	completeWith(cmd, "format", names...)
}

// arguments accepts from least to most positional arguments; a negative most is any number.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; the usage is `%s`", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q; the usage is `%s`", args[most], cmd.UseLine())
		}
		return nil
	}
}

func subcommand(parent *cobra.Command, name string) *cobra.Command {
	all := parent.Commands()
	return all[slices.IndexFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == name })]
}
