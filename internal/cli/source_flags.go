package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/frontend"
	"cudakit/internal/run/runner"
)

const sourceHelp = `A .cu file is code that will run. Name a kernel with --kernel, or a host function that launches the
work with --call. Its parameters, and the file's __constant__ and __device__ variables, take --arg NAME=VALUE:
  a number    2, 0.5, true, or an expression over the integers, such as 'w*h'; p.rows=4 sets a member
  a pointer   random, 'random(LOW,HIGH)', zeros, 'const(V)', ramp, out or scratch, each with an
              optional :LENGTH; @FILE for an array file; null; or 'host(V)' for one number
              that a function reads on the host
With --n, pointers get n random elements, a lone integer named like a size gets n, and the grid
covers n. Every guess is printed. docs/your-kernels.md has the rest.`

// looksLikeFile tells a path from the name of a built-in or an experiment.
func looksLikeFile(word string) bool { return strings.ContainsAny(word, "./") }

// callFlag is --call, which also notes whether it came before any --kernel.
type callFlag struct {
	pflag.Value
	pflag.SliceValue
	build *frontend.Build
}

func (f callFlag) Set(text string) error {
	f.build.CallsFirst = f.build.CallsFirst || len(f.build.Kernels) == 0
	return f.Value.Set(text)
}

func addBuildFlags(flags *pflag.FlagSet, b *frontend.Build) {
	flags.StringArrayVar(&b.Kernels, "kernel", nil, "the kernel's `name`, such as 'blur<float,16>'; FILE=NAME is for that file alone")
	flags.StringArrayVarP(&b.Includes, "include", "I", nil, "search this `folder` for headers")
	flags.StringArrayVarP(&b.Defines, "define", "D", nil, "define a macro, as `NAME=VALUE`; TILE=8,16,32 is a sweep")
	flags.StringArrayVar(&b.NVCCFlags, "nvcc-flag", nil, "give nvcc one more `argument`, such as --use_fast_math")
	flags.StringArrayVar(&b.With, "with", nil, "build this source `file` too")
	flags.StringVar(&b.Std, "std", "", "the C++ `standard`, such as c++20 (default: nvcc's, or C++20 if the file needs it)")
}

func addSourceFlags(cmd *cobra.Command, s *frontend.Source) {
	flags := cmd.Flags()
	addBuildFlags(flags, &s.Build)
	flags.StringArrayVar(&s.Calls, "call", nil, "the `name` of a host function that launches the work")
	call := flags.Lookup("call")
	call.Value, call.DefValue = callFlag{call.Value, call.Value.(pflag.SliceValue), &s.Build}, ""
	flags.StringArrayVar(&s.Setups, "setup", nil, "the `name` of a host function to call once, untimed, before anything else")
	flags.StringArrayVar(&s.Links, "link", nil, "link this `library` too; NVIDIA's are linked when they are used")
	flags.StringVar(&s.Arch, "arch", "", "compile for this `architecture`, such as sm_90a (default: the GPU's)")
	flags.StringArrayVarP(&s.Sizes, "n", "n", nil, "the size for a .cu file: a `count`, or an expression such as 'w*h'")
	flags.StringArrayVar(&s.Args, "arg", nil, "a parameter or a variable, as `NAME=VALUE`")
	flags.StringArrayVar(&s.Seeds, "seed", nil, "`seed` of the random inputs (default 42)")
	flags.StringArrayVar(&s.Blocks, "block", nil, "threads per block, as `dims` such as 16x16; FILE=DIMS or KERNEL=DIMS is for that one alone (default 256)")
	flags.StringArrayVar(&s.Grids, "grid", nil, "blocks, as `dims` such as 'w/16 x h/16' (default: a thread for each of n)")
	flags.StringArrayVar(&s.Shareds, "shared", nil, "dynamic shared memory, in `bytes` such as 'block*4'")
	flags.StringArrayVar(&s.Where, "where", nil, "run only the settings that meet a `condition`, such as 'BX*BY <= 1024'")
	flags.StringArrayVar(&s.Expect, "expect", nil, "compare a buffer with a file, as `NAME=FILE`")
	flags.StringVar(&s.Reference, "reference", "", "compare with a `function` for the CPU: NAME, FILE:NAME, or FILE.py:NAME in Python")
	flags.Var(textFlag{&s.ReferenceTimeout, strings.TrimSuffix(runner.ReferenceTimeout.String(), "0s"), "duration"}, "reference-timeout", "limit for one call of the reference; 0 is none")
	flags.Var(textFlag{&s.RTol, "", "number"}, "rtol", "relative tolerance (default: by the narrowest type, 1e-4 for float)")
	flags.Var(textFlag{&s.ATol, "", "number"}, "atol", "absolute tolerance (default: each element's own, by its sensitivity to the inputs)")
	flags.BoolVar(&s.EqualNaN, "equal-nan", false, "let a NaN agree with a NaN in the reference")
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
}

func addTrafficFlags(cmd *cobra.Command, s *frontend.Source) {
	cmd.Flags().StringVar(&s.Bytes, "bytes", "", "bytes that a launch moves, as an `expression` (default: found by trial)")
	cmd.Flags().StringVar(&s.Flops, "flops", "", "floating-point operations in a launch, as an `expression`")
}
