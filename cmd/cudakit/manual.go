package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// markup is a format for the manual. Each method returns one block of it. In prose, `this` is code.
type markup interface {
	title() string
	heading(depth int, text string) string
	paragraph(prose string) string
	verbatim(text string) string
	list(subject string, entries []manualEntry) string
	contents(sections []manualEntry) string
}

// manualEntry is a flag or a subcommand, and prose on what it does.
type manualEntry struct{ name, meaning string }

// manualCommand serves `make docs` and `make install`. It does without cobra/doc, which writes a file
// for each command and would link a Markdown parser and a YAML library into every run.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manual markdown|man", Short: "Write the reference for all commands", Hidden: true,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			format, known := map[string]markup{"markdown": markdownMarkup{}, "man": manMarkup{}}[args[0]]
			if !known {
				return fmt.Errorf("there is no manual in %q; give markdown or man", args[0])
			}
			_, err := io.WriteString(cmd.OutOrStdout(), writeManual(format, cmd.Root()))
			return err
		},
	}
}

func flagEntries(flags *pflag.FlagSet) (entries []manualEntry) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if flag.NoOptDefVal == "" {
			name += " " + strings.ToUpper(value)
		}
		unset := slices.Contains([]string{"", "false", "[]"}, flag.DefValue) || flag.DefValue == "0" && flag.Value.Type() == "int"
		if !unset {
			meaning += " (default `" + flag.DefValue + "`)"
		}
		entries = append(entries, manualEntry{name, meaning})
	})
	return entries
}
