package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/report"
)

// globalFlags are taken by every command.
type globalFlags struct {
	backend, device string
	format          report.Format
	quiet           bool
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "cudakit",
		Short: "Run, check and benchmark CUDA kernels",
		Long: `cudakit runs and benchmarks CUDA kernels: its own, or those in your .cu file. Every
result is checked before it is timed. With no GPU it runs the same kernels on the CPU.

Exit codes: 0 success, 1 wrong result or kernel fault, 2 bad flag or file, 3 trouble with
the machine, 4 regression or missed threshold, 5 timed out, 130 interrupted.`,
		Example: `  cudakit run mat-gen --rows 4 --cols 8 --print
  cudakit bench grid-stride`,
		Version:       buildVersion(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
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

	flags := root.PersistentFlags()
	flags.StringVar(&a.backend, "backend", "auto", "auto, cuda or cpu")
	flags.StringVar(&a.device, "device", "", "CUDA ordinals, UUIDs or all (default 0; for info and smoke, all)")
	flags.Var(parsed(&a.format, "table", "name", report.ParseFormat), "format", "table, json, csv, markdown, benchstat, html, prometheus or junit")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "no progress and no notices")
	completeWith(root, "backend", "auto", "cuda", "cpu")
	completeWith(root, "format", formatNames()...)

	root.AddCommand(
		a.runCommand(), a.benchCommand(), a.compareCommand(), a.reportCommand(), a.smokeCommand(),
		a.infoCommand(), a.inspectCommand(), a.listCommand(), a.versionCommand(), manualCommand(),
	)
	completeNoFiles(root)
	return root
}

func formatNames() (names []string) {
	for _, format := range report.Formats() {
		names = append(names, string(format))
	}
	return names
}

// unknownName is the error for a word that should have been one of cmd's subcommands.
func unknownName(cmd *cobra.Command, what, name, otherwise string) error {
	if similar := cmd.SuggestionsFor(name); len(similar) > 0 {
		return fmt.Errorf("there is no %s %q; did you mean %s?", what, name, strings.Join(similar, " or "))
	}
	return fmt.Errorf("there is no %s %q; %s", what, name, otherwise)
}

func flagError(cmd *cobra.Command, err error) error {
	// A mistyped subcommand makes its flags unknown too, and is the real cause.
	if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 && !looksLikeFile(words[0]) {
		return unknownName(cmd, "command or kernel", words[0], fmt.Sprintf("see `%s --help`", cmd.CommandPath()))
	}
	if bad := asBadValue(err); bad != nil {
		return bad
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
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
