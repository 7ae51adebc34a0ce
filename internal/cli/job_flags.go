package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
)

// This file has the flags that fill in a job. The runner reads their values.

// textFlag stores its text as typed. Its default is only for help to show.
type textFlag struct {
	target      *string
	shown, kind string
}

func (f textFlag) String() string { return cmp.Or(*f.target, f.shown) }
func (f textFlag) Type() string   { return f.kind }

func (f textFlag) Set(text string) error {
	if *f.target = text; strings.TrimSpace(text) == "" {
		return errors.New("its value is empty; give one, or leave the flag out")
	}
	return nil
}

// addCheckFlags adds the options of every command that launches a kernel.
func addCheckFlags(cmd *cobra.Command, o *job.Options, depth verify.Depth) {
	flags, guard := cmd.PersistentFlags(), strings.ReplaceAll(quantity.FormatBytes(workload.DefaultGuardBytes), " ", "")
	flags.Var(textFlag{&o.Verify, string(depth), "name"}, "verify", "how much of a built-in's output is checked: full, sample or off; yours is checked in full unless off")
	flags.Var(textFlag{&o.Timeout, "", "duration"}, "timeout", "limit for one launch, and for a case's rounds together; 0 is none (default 1m for a .cu file, else none)")
	flags.Var(textFlag{&o.Guard, guard, "bytes"}, "guard", "guard band at each end of a buffer; 0 lets compute-sanitizer see the ends")
	completeWith(cmd, "verify", "full", "sample", "off")
}

func addTimingFlags(cmd *cobra.Command, o *job.Options) {
	flags, defaults := cmd.PersistentFlags(), measure.DefaultOptions()
	flags.Var(textFlag{&o.Cache, "cold", "name"}, "cache", "whether a launch finds its data in L2: cold or hot")
	flags.Var(textFlag{&o.MaxTime, defaults.MaxTime.String(), "duration"}, "max-time", "budget for timing one case")
	flags.Var(textFlag{&o.Precision, fmt.Sprint(100*defaults.Precision, "%"), "share"}, "precision", "stop once the median is known this closely")
	flags.Var(textFlag{&o.Rounds, "", "count"}, "rounds", "take exactly this many rounds")
	completeWith(cmd, "cache", "cold", "hot")
}

// jobFlags are those of a command that makes a job from its flags.
type jobFlags struct {
	options job.Options
	source  frontend.Source
	save    string
	depth   verify.Depth // the command's default
}

// addJobFlags adds the flags that `run` and `bench` share.
func addJobFlags(cmd *cobra.Command, depth verify.Depth) *jobFlags {
	f, flags := &jobFlags{depth: depth}, cmd.PersistentFlags()
	addCheckFlags(cmd, &f.options, depth)
	addTimingFlags(cmd, &f.options)
	flags.BoolVar(&f.options.Energy, "energy", false, "also measure joules per launch, which takes over a second a case")
	flags.BoolVar(&f.options.Profile, "profile", false, "launch once, with no graph or holding kernel, and time nothing: for ncu and compute-sanitizer")
	addSaveFlag(flags, &f.save)
	addSourceFlags(cmd, &f.source)
	addTrafficFlags(cmd, &f.source)
	return f
}

// newJob returns a job with the command's options, and nothing to run yet.
func (a *app) newJob(f *jobFlags) job.Job {
	j := job.Job{Options: f.options}
	j.Verify, j.Device = cmp.Or(j.Verify, string(f.depth)), a.device
	if a.backend != "auto" {
		j.Backend = a.backend
	}
	return j
}

func (a *app) builtinJob(f *jobFlags, spec *kernels.Spec, values kernels.Values) job.Job {
	j := a.newJob(f)
	j.Builtin, j.Params = spec.Name, values
	return j
}

func (a *app) sourceJob(f *jobFlags, files []string) job.Job {
	j, source := a.newJob(f), f.source
	source.Files, j.Source = files, &source
	return j
}
