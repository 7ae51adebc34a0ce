package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/kernels"
)

// manual lays out the reference so that what several commands share is said once.
type manual struct {
	markup
	body     string
	sections []manualEntry
	// What run and bench share has sections of its own.
	timing, source []manualEntry
}

func writeManual(format markup, root *cobra.Command) string {
	run, bench := subcommand(root, "run"), subcommand(root, "bench")
	m := &manual{markup: format, timing: commonFlags(run, bench)}
	inherited := flagEntries(run.PersistentFlags())
	m.source = without(m.timing, inherited)
	m.timing = without(m.timing, m.source)

	for _, cmd := range root.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		m.section(cmd.CommandPath(), cmd.Short)
		switch cmd {
		case run, bench:
			m.body += m.command(cmd, slices.Concat(m.timing, m.source)) +
				m.paragraph("It also takes the timing flags. Flags for a .cu file and for each kernel are further down.")
		default:
			m.body += m.command(cmd, nil) + m.subcommands(cmd)
		}
	}
	m.section("Timing flags", "For `run` and `bench`")
	m.body += m.flags(m.timing)
	m.section("Your own kernels", "The flags of `run FILE.cu` and `bench FILE.cu`")
	m.body += m.prose(sourceHelp) + m.flags(m.source)
	m.kernels(run)
	m.experiments(bench)
	return m.title() + m.contents(m.sections) + m.heading(0, root.Name()) + m.command(root, nil) + m.body
}

func (m *manual) section(title, summary string) {
	m.sections = append(m.sections, manualEntry{title, summary})
	m.body += m.heading(1, title)
}

// command describes cmd, without the flags that are listed elsewhere.
func (m *manual) command(cmd *cobra.Command, elsewhere []manualEntry) string {
	about := strings.Replace(cmp.Or(cmd.Long, cmd.Short+"."), sourceHelp, "", 1)
	text := m.verbatim(cmd.UseLine())
	if cmd.Name() == "completion" { // cobra's own text only points to more help
		about = cmd.Short + "."
	}
	return text + m.prose(about) + m.details(cmd, elsewhere)
}

func (m *manual) details(cmd *cobra.Command, elsewhere []manualEntry) (text string) {
	if cmd.HasExample() {
		text = m.verbatim(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
	}
	return text + m.flags(without(flagEntries(cmd.NonInheritedFlags()), elsewhere))
}

func (m *manual) prose(help string) (text string) {
	for block := range strings.SplitSeq(strings.TrimSpace(help), "\n\n") {
		if strings.Contains("\n"+block, "\n  ") {
			text += m.verbatim(block) // laid out in columns
		} else {
			text += m.paragraph(block)
		}
	}
	return text
}

func (m *manual) flags(entries []manualEntry) string {
	if len(entries) == 0 {
		return ""
	}
	return m.list("Flag", entries)
}

// subcommands covers inspect's kernels, which all take the same flags, and completion's shells.
func (m *manual) subcommands(cmd *cobra.Command) string {
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, "`"+child.Name()+"`")
	}
	if names == nil {
		return ""
	}
	return m.paragraph("With "+strings.Join(names, ", ")+":") + m.flags(commonFlags(cmd.Commands()...))
}

func (m *manual) kernels(run *cobra.Command) {
	m.section("Kernels", "The variants and flags of each built-in")
	common := commonFlags(run.Commands()...)
	m.body += m.paragraph("`run KERNEL` and `bench KERNEL` take the same flags. Every kernel has these:") + m.flags(common)
	for _, spec := range kernels.Builtins() {
		cmd := subcommand(run, spec.Name)
		var variants []manualEntry
		for _, v := range spec.Variants {
			variants = append(variants, manualEntry{v.Name, v.Idea})
		}
		m.body += m.heading(2, spec.Name) + m.paragraph(spec.Summary+".") + m.details(cmd, common) + m.list("Variant", variants)
	}
}

func (m *manual) experiments(bench *cobra.Command) {
	m.section("Experiments", "The question and flags of each `bench EXPERIMENT`")
	var entries []manualEntry
	for _, cmd := range bench.Commands() {
		if cmd.GroupID != experimentGroup {
			continue
		}
		entry := manualEntry{cmd.Name(), cmd.Short}
		for _, flag := range flagEntries(cmd.NonInheritedFlags()) {
			entry.meaning += " `" + flag.name + "`: " + flag.meaning + "."
		}
		entries = append(entries, entry)
	}
	m.body += m.list("Experiment", entries)
}

func subcommand(parent *cobra.Command, name string) *cobra.Command {
	all := parent.Commands()
	return all[slices.IndexFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == name })]
}

// commonFlags are those that all the commands have, with the same meaning and default.
func commonFlags(commands ...*cobra.Command) []manualEntry {
	common := flagEntries(commands[0].NonInheritedFlags())
	for _, cmd := range commands[1:] {
		common = without(common, without(common, flagEntries(cmd.NonInheritedFlags())))
	}
	return common
}

func without(entries, unwanted []manualEntry) []manualEntry {
	return slices.DeleteFunc(slices.Clone(entries), func(e manualEntry) bool { return slices.Contains(unwanted, e) })
}
