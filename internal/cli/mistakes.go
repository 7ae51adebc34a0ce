package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/bench"
	"cudakit/internal/base/quantity"
)

// unknownName is the error for a word that should have been one of cmd's subcommands.
func unknownName(cmd *cobra.Command, what, name, otherwise string) error {
	if slices.ContainsFunc(bench.All(), func(e *bench.Experiment) bool { return e.Name == name }) {
		return fmt.Errorf("%s is an experiment; use `cudakit bench %[1]s`", name)
	}
	var names []string
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			names = append(names, child.Name())
		}
	}
	if similar := quantity.Nearest(name, names); len(similar) > 0 {
		return fmt.Errorf("there is no %s %q; did you mean %s?", what, name, quantity.Alternatives(similar))
	}
	return fmt.Errorf("there is no %s %q; %s", what, name, otherwise)
}

// unknownSubcommand is the error for the first of words, if cmd would take it for a subcommand.
func unknownSubcommand(cmd *cobra.Command, words []string) error {
	if !cmd.HasSubCommands() || len(words) == 0 || looksLikeFile(words[0]) {
		return nil
	}
	return unknownName(cmd, "command or kernel", words[0], seeHelp(cmd))
}

func seeHelp(cmd *cobra.Command) string { return fmt.Sprintf("see `%s --help`", cmd.CommandPath()) }

// refuseUnknownTopics corrects cobra's own commands, which answer any mistake with help and exit code 0.
func (a *app) refuseUnknownTopics(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		a.helpErr = unknownSubcommand(cmd, cmd.Flags().Args())
		if a.helpErr == nil {
			help(cmd, args)
		}
	})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	subcommand(root, "help").Args = func(_ *cobra.Command, args []string) error {
		cmd, rest, err := root.Find(args)
		return cmp.Or(err, unknownSubcommand(cmd, rest))
	}
	completion := subcommand(root, "completion")
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return unknownName(cmd, "shell", args[0], seeHelp(cmd))
	}
}

func flagError(cmd *cobra.Command, err error) error {
	// A mistyped subcommand makes its flags unknown too, and is the real cause.
	if cause := cmp.Or(unknownSubcommand(cmd, cmd.Flags().Args()), asBadValue(err), asMistakenFlag(cmd, err)); cause != nil {
		return cause
	}
	return fmt.Errorf("%w; %s", err, seeHelp(cmd))
}

// asMistakenFlag rewords pflag's error for an unknown flag whose meaning can be guessed, or returns nil.
func asMistakenFlag(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return nil
	}
	name, dashes := unknown.GetSpecifiedName(), "--"
	if letters, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "="); letters != "" {
		name, dashes = letters, "-"
	}
	if name == "from" && cmd.HasParent() && cmd.Parent().Flags().Lookup(name) != nil {
		return fmt.Errorf("--from takes its cases from the record; leave out %s", cmd.Name())
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	similar := quantity.Nearest(name, names)
	if len(similar) == 0 {
		return nil
	}
	for i := range similar {
		similar[i] = "--" + similar[i]
	}
	return fmt.Errorf("there is no flag %s%s; did you mean %s?", dashes, name, quantity.Alternatives(similar))
}
