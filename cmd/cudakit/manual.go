package main

import (
	"cmp"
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
			_, err := io.WriteString(cmd.OutOrStdout(), format.title()+manualSection(format, cmd.Root(), 0))
			return err
		},
	}
}

// manualSection describes cmd and the commands below it.
func manualSection(m markup, cmd *cobra.Command, depth int) string {
	text := m.heading(depth, cmd.CommandPath()) + m.verbatim(cmd.UseLine())
	for block := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
		if strings.Contains("\n"+block, "\n  ") {
			text += m.verbatim(block) // laid out in columns
		} else {
			text += m.paragraph(block)
		}
	}
	if cmd.HasExample() {
		text += m.verbatim(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
	}
	if flags := flagEntries(cmd); len(flags) > 0 {
		text += m.list("Flag", flags)
	}
	if depth > 1 {
		text += m.paragraph(fmt.Sprintf("It also takes the flags of `%s`.", cmd.Parent().CommandPath()))
	}

	var children []manualEntry
	var sections string
	for _, child := range cmd.Commands() {
		if !child.IsAvailableCommand() {
			continue
		}
		children = append(children, manualEntry{child.Name(), child.Short})
		if cmd.Name() != "completion" { // cobra's pages for each shell have a markup of their own
			sections += manualSection(m, child, depth+1)
		}
	}
	if len(children) > 0 {
		text += m.list("Command", children)
	}
	return text + sections
}

func flagEntries(cmd *cobra.Command) (entries []manualEntry) {
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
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
