package cli

import (
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/run/job"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 100

// otherFlags are the flags that help shows in a group although they are no options of a job.
var otherFlags = map[job.Group][]string{
	job.Checking: {"sanitize"},
	job.Output:   {"format", "save", "junit", "out", "print", "add", "quiet", "verbose"},
}

// flagsIn returns the names of a group's flags, in the order in which help shows them.
func flagsIn(group job.Group) (names []string) {
	everything := job.Job{Source: &frontend.Source{}}
	for _, o := range everything.List() {
		if o.Group == group {
			names = append(names, o.Name)
		}
	}
	return append(names, otherFlags[group]...)
}

// groupFlagsInHelp replaces cobra's two alphabetical lists, in cmd and all below it.
func groupFlagsInHelp(cmd *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	before, rest, _ := strings.Cut(cmd.UsageTemplate(), "{{if .HasAvailableLocalFlags}}")
	_, after, _ := strings.Cut(rest, "{{if .HasHelpSubCommands}}")
	cmd.SetUsageTemplate(before + "{{groupedFlags .}}{{if .HasHelpSubCommands}}" + after)
}

func groupedFlags(cmd *cobra.Command) string {
	var all []*pflag.Flag
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { all = append(all, flag) })
	}
	all = slices.DeleteFunc(all, func(flag *pflag.Flag) bool { return flag.Name == "help" })
	var grouped string
	for _, group := range []job.Group{job.WhatToRun, job.Compiling, job.Checking, job.Timing, job.Output, job.Device} {
		if group == job.WhatToRun && cmd.Flag("kernel") == nil {
			continue // a built-in's sizes and seed belong with the rest of its parameters
		}
		var members []*pflag.Flag
		for _, name := range flagsIn(group) {
			if i := slices.IndexFunc(all, func(flag *pflag.Flag) bool { return flag.Name == name }); i >= 0 {
				members = append(members, all[i])
				all = slices.Delete(all, i, i+1)
			}
		}
		grouped += flagSection(string(group), members)
	}
	return flagSection("Flags", all) + grouped
}

func flagSection(title string, flags []*pflag.Flag) string {
	var set pflag.FlagSet
	for _, flag := range flags {
		set.AddFlag(flag)
	}
	if !set.HasAvailableFlags() {
		return ""
	}
	return "\n\n" + title + ":\n" + strings.TrimRight(set.FlagUsagesWrapped(helpWidth), "\n")
}
