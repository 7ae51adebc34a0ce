package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/kernels"
)

// This file has what the commands share that take either the user's files or a built-in.

const sourceHelp = `A .cu or .py file is code that will run. Name a kernel with --kernel, or a C++ or Python function
with --call. Its parameters, and the file's __constant__ and __device__ variables, take --arg NAME=VALUE:
  a number    2, 0.5, true, or an expression over the integers, such as 'w*h'; p.rows=4 sets a member
  a pointer   random, 'random(LOW,HIGH)', zeros, 'const(V)', ramp, out or scratch, each with an
              optional :LENGTH; @FILE for an array file; null; or 'host(V)' for one number
              that a function reads on the host
With --n, pointers get n random elements, a lone integer named like a size gets n, and the grid
covers n. Every guess is printed. docs/your-kernels.md and docs/python.md have the rest.`

// action is what a command does.
type action = func(cmd *cobra.Command, args []string) error

// looksLikeFile tells a path from the name of a built-in or an experiment.
func looksLikeFile(word string) bool { return strings.ContainsAny(word, "./") }

// filesOrReplay requires a file, unless --replay gives the code.
func filesOrReplay(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("replay") {
		return nil
	}
	return arguments(1, -1)(cmd, args)
}

// onFiles does an action on files or a capture. Any other word is a mistyped subcommand, which
// is of the kind that what names. With no argument, the error is ifNone.
func onFiles(do action, what, ifNone string) action {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("replay"):
		case len(args) == 0:
			return errors.New(ifNone)
		case !looksLikeFile(args[0]):
			return unknownName(cmd, what, args[0], "`cudakit list` shows them")
		}
		if err := mistakenFile(cmd, args); err != nil {
			return err
		}
		return do(cmd, args)
	}
}

// addBuiltins gives a command a subcommand for each built-in, with the built-in's own flags.
func addBuiltins(parent *cobra.Command, do action) {
	for _, spec := range kernels.Builtins() {
		cmd := kernelCommand(spec, fmt.Sprintf("  cudakit %s %s %s", parent.Name(), spec.Name, spec.Example))
		cmd.RunE = do
		if parent.ContainsGroup(kernelGroup) {
			cmd.GroupID = kernelGroup
			cmd.Example += " --variant all"
		}
		if parent.Name() == "tune" && len(spec.Variants) == 1 { // which leaves nothing to choose by default
			cmd.Example += " --block 32,64"
		}
		addParamFlags(cmd, spec.Flags(), parent.Name() != "run")
		parent.AddCommand(cmd)
	}
}

func kernelCommand(spec *kernels.Spec, example string) *cobra.Command {
	long := spec.Summary + ".\n\nVariants:"
	for _, variant := range spec.Variants {
		long += fmt.Sprintf("\n  %-12s %s", variant.Name, variant.Idea)
	}
	return &cobra.Command{
		Use: spec.Name, Short: spec.Summary, Long: long, Example: example,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
}
