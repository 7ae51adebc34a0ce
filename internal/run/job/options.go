package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
)

// ReferenceTimeout is the default limit for one call of a reference.
const ReferenceTimeout = 5 * time.Minute

// The commands that take an option. The root command, "cudakit", passes its options to all others.
var (
	root      = []string{"cudakit"}
	withFiles = []string{"run", "check", "bench", "tune", "explain"}
	compiling = []string{"run", "check", "bench", "tune", "explain", "inspect"}
	launching = []string{"run", "check", "bench", "tune", "explain", "test"}
	timing    = []string{"run", "bench", "tune", "explain", "test"}
)

// DefaultVerify is the --verify of a command that is given none.
func DefaultVerify(command string) string {
	if command == "run" {
		return string(verify.Full)
	}
	return string(verify.Sample)
}

// List declares every option, and binds each to its field of j. The flags, their help and completion,
// the keys of a suite file and a job's command line all come from here, in this order.
// A job with no source has only the options that are marked Builtins.
func (j *Job) List() []Option {
	s, defaults := cmp.Or(j.Source, &frontend.Source{}), measure.DefaultOptions()
	all := []Option{
		{Name: "kernel", Value: &s.Kernels, Kind: "name", Group: WhatToRun, Commands: compiling, Table: true, PerFile: true,
			Help: "the kernel's name, such as 'blur<float,16>'; FILE=NAME is for that file alone"},
		{Name: "call", Value: &s.Calls, Kind: "name", Group: WhatToRun, Commands: withFiles, Table: true, PerFile: true,
			Help: "the name of a function that launches the work, in C++ or Python"},
		{Name: "setup", Value: &s.Setups, Kind: "name", Group: WhatToRun, Commands: withFiles, Table: true, PerFile: true,
			Help: "the name of a host function to call once, untimed, before anything else"},
		{Name: "replay", Value: &s.Replay, Kind: "file", Group: WhatToRun, Commands: withFiles, Paths: wholeValue,
			Help: "run the launch that cudakit capture saved in this file, or give its arguments to a .cu file's kernel"},

		{Name: "include", Short: "I", Value: &s.Includes, Kind: "folder", Group: Compiling, Commands: compiling, Paths: wholeValue,
			Help: "search this folder for headers"},
		{Name: "with", Value: &s.With, Kind: "file", Group: Compiling, Commands: compiling, Paths: wholeValue,
			Help: "build this source file too"},
		{Name: "link", Value: &s.Links, Kind: "library", Group: Compiling, Commands: withFiles, Paths: libraryFile,
			Help: "link this library too; NVIDIA's are linked when they are used"},
		{Name: "arch", Value: &s.Arch, Kind: "architecture", Group: Compiling, Commands: withFiles, Number: true, MayBeEmpty: true,
			Help: "compile for this architecture, such as sm_90a (default: the GPU's)"},
		{Name: "std", Value: &s.Std, Kind: "standard", Group: Compiling, Commands: compiling, Number: true, MayBeEmpty: true,
			Help: "the C++ standard, such as c++20 (default: nvcc's, or C++20 if the file needs it)"},
		{Name: "nvcc-flag", Value: &s.NVCCFlags, Kind: "argument", Group: Compiling, Commands: compiling, Paths: compilerFlags,
			Help: "give nvcc one more argument, such as --use_fast_math"},
		{Name: "try-flag", Value: &s.TryFlags, Kind: "flag", Group: Compiling, Commands: compiling,
			Help: "build both with and without this flag of nvcc's"},

		{Name: "n", Short: "n", Value: &s.Sizes, Kind: "count", Group: WhatToRun, Commands: withFiles, Number: true,
			Help: "the size for your own code: a count, or an expression such as 'w*h'"},
		{Name: "arg", Value: &s.Args, Kind: Pair, Group: WhatToRun, Commands: withFiles, Table: true, PerFile: true, Paths: arrayAfter("=@", ")+@"),
			Help: "a parameter or a variable, as NAME=VALUE"},
		{Name: "dtype", Value: &s.DTypes, Kind: "type", Group: WhatToRun, Commands: withFiles, Table: true,
			Help: "the element type of buffers that no signature gives one; NAME=TYPE is for that one alone (default f32)"},
		{Name: "inputs", Value: &s.Inputs, Kind: "function", Group: WhatToRun, Commands: withFiles, MayBeEmpty: true, Paths: functionFile,
			Help: "a Python function that returns the arguments, as NAME or FILE.py:NAME; --arg sets its parameters"},
		{Name: "seed", Value: &s.Seeds, Kind: "seed", Group: WhatToRun, Commands: withFiles, Number: true,
			Help: "seed of the random inputs (default 42)"},
		{Name: "block", Value: &s.Blocks, Kind: "dims", Group: WhatToRun, Commands: withFiles, Number: true, Table: true, PerFile: true,
			Help: "threads per block, as dims such as 16x16; FILE=DIMS or KERNEL=DIMS is for that one alone (default 256)"},
		{Name: "grid", Value: &s.Grids, Kind: "dims", Group: WhatToRun, Commands: withFiles, Number: true, Table: true, PerFile: true,
			Help: "blocks, as dims such as 'w/16 x h/16' (default: a thread for each of n)"},
		{Name: "shared", Value: &s.Shareds, Kind: "bytes", Group: WhatToRun, Commands: withFiles, Number: true, Table: true, PerFile: true,
			Help: "dynamic shared memory, in bytes such as 'block*4'"},
		{Name: "define", Short: "D", Value: &s.Defines, Kind: Pair, Group: WhatToRun, Commands: compiling, Table: true,
			Help: "define a macro, as NAME=VALUE; TILE=8,16,32 is a sweep"},
		{Name: "const", Value: &s.Constants, Kind: Pair, Group: WhatToRun, Commands: compiling, Table: true,
			Help: "set a constexpr, const or #define of the file, in a copy, as NAME=VALUE; TILE=8,16,32 is a sweep"},
		{Name: "where", Value: &s.Where, Kind: "condition", Group: WhatToRun, Commands: withFiles,
			Help: "run only the settings that meet a condition, such as 'BX*BY <= 1024'"},

		{Name: "reference", Value: &s.Reference, Kind: "function", Group: Checking, Commands: withFiles, MayBeEmpty: true, Paths: functionFile,
			Help: "compare with a function in Python, or in C++ for the CPU: NAME or FILE:NAME"},
		{Name: "expect", Value: &s.Expect, Kind: "NAME=FILE", Group: Checking, Commands: withFiles, Table: true, PerFile: true, Paths: arrayAfter("="),
			Help: "compare a buffer with a file, as NAME=FILE"},
		{Name: "rtol", Value: &s.RTol, Kind: "number", Group: Checking, Commands: withFiles, Number: true,
			Help: "relative tolerance (default: by the narrowest type, 1e-4 for float)"},
		{Name: "atol", Value: &s.ATol, Kind: "number", Group: Checking, Commands: withFiles, Number: true,
			Help: "absolute tolerance (default: each element's own, by its sensitivity to the inputs)"},
		{Name: "equal-nan", Value: &s.EqualNaN, Group: Checking, Commands: withFiles,
			Help: "let a NaN agree with a NaN in the reference"},
		{Name: "ignore", Value: &s.Ignore, Kind: "name", Group: Checking, Commands: withFiles,
			Help: "do not compare this buffer, such as an input that serves as work space"},
		{Name: "unordered", Value: &s.Unordered, Kind: "name", Group: Checking, Commands: withFiles,
			Help: "let this buffer's elements come in any order"},
		{Name: "strict", Value: &j.Strict, Group: Checking, Commands: withFiles, Builtins: true,
			Help: "fail a kernel that has an assumption, such as aligned pointers or a round size"},
		{Name: "allow-inconclusive", Value: &j.AllowInconclusive, Group: Checking, Commands: withFiles, Builtins: true,
			Help: "exit 0 in place of 6 when a comparison could prove nothing"},
		{Name: "verify", Value: &j.Verify, Kind: "name", Group: Checking, Commands: launching, Builtins: true,
			Help:    "how much of a built-in's output is checked: full, sample or off; yours is checked in full unless off",
			Choices: []string{"full", "sample", "off"}},
		{Name: "guard", Value: &j.Guard, Kind: "bytes", Group: Checking, Commands: launching, Builtins: true, Number: true,
			Help:    "guard band at each end of a buffer; 0 lets compute-sanitizer see the ends",
			Default: strings.ReplaceAll(quantity.FormatBytes(workload.DefaultGuardBytes), " ", "")},
		{Name: "timeout", Value: &j.Timeout, Kind: "duration", Group: Checking, Commands: launching, Builtins: true, Number: true,
			Help: "limit for one launch, and for a case's rounds together; 0 is none (default 1m for your own code, else none)"},
		{Name: "reference-timeout", Value: &s.ReferenceTimeout, Kind: "duration", Group: Checking, Commands: withFiles, Number: true,
			Help: "limit for one call of the reference; 0 is none", Default: fmt.Sprint(ReferenceTimeout.Minutes(), "m")},

		{Name: "cache", Value: &j.Cache, Kind: "name", Group: Timing, Commands: timing, Builtins: true,
			Help: "whether a launch finds its data in L2: cold or hot", Default: "cold", Choices: []string{"cold", "hot"}},
		{Name: "max-time", Value: &j.MaxTime, Kind: "duration", Group: Timing, Commands: timing, Builtins: true, Number: true,
			Help: "budget for timing one case", Default: defaults.MaxTime.String()},
		{Name: "precision", Value: &j.Precision, Kind: "share", Group: Timing, Commands: timing, Builtins: true, Number: true,
			Help: "stop once the median is known this closely", Default: fmt.Sprint(100*defaults.Precision, "%")},
		{Name: "rounds", Value: &j.Rounds, Kind: "count", Group: Timing, Commands: timing, Builtins: true, Number: true,
			Help: "take exactly this many rounds"},
		// `check` takes the next two so that a `bench` command works there as it stands.
		{Name: "bytes", Value: &s.Bytes, Kind: "expression", Group: Timing, Commands: withFiles, Number: true, MayBeEmpty: true,
			Help: "bytes that a launch moves, as an expression (default: found by trial)"},
		{Name: "flops", Value: &s.Flops, Kind: "expression", Group: Timing, Commands: withFiles, Number: true, MayBeEmpty: true,
			Help: "floating-point operations in a launch, as an expression"},
		{Name: "energy", Value: &j.Energy, Group: Timing, Commands: []string{"run", "bench"}, Builtins: true,
			Help: "also measure joules per launch, which takes over a second a case"},
		{Name: "profile", Value: &j.Profile, Group: Timing, Commands: []string{"run", "bench"}, Builtins: true, NoKey: true,
			Help: "launch once, with no graph or holding kernel, and time nothing: for ncu and compute-sanitizer"},

		{Name: "backend", Value: &j.Backend, Kind: "string", Group: Device, Commands: root, Builtins: true, NoKey: true, MayBeEmpty: true,
			Help: "auto, cuda or cpu", Default: "auto", Choices: []string{"auto", "cuda", "cpu"}},
		{Name: "device", Value: &j.Device, Kind: "string", Group: Device, Commands: root, Builtins: true, NoKey: true, MayBeEmpty: true,
			Help: "CUDA ordinals, UUIDs or all (default 0; for info and smoke, all)"},
	}
	return slices.DeleteFunc(all, func(o Option) bool { return j.Source == nil && !o.Builtins })
}
