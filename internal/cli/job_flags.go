package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/bench"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
)

// optionFlag is the flag of a job's option. It stores its text as typed, for the runner to read.
type optionFlag struct {
	job.Option
	source *frontend.Source // nil unless the flag is a job's
}

// textFlag is a flag of the command itself that takes any text but an empty one.
func textFlag(target *string, kind string) optionFlag {
	return optionFlag{Option: job.Option{Value: target, Kind: kind}}
}

func (f optionFlag) String() string { return cmp.Or(strings.Join(f.Texts(), ","), f.Default) }
func (f optionFlag) Type() string   { return f.Kind }

func (f optionFlag) Set(text string) error {
	if f.Name == "call" && len(f.source.Kernels) == 0 {
		f.source.CallsFirst = true
	}
	switch {
	case f.Repeats():
		f.Option.Set(append(f.Texts(), text)...)
	case strings.TrimSpace(text) == "" && !f.MayBeEmpty:
		return errors.New("its value is empty; give one, or leave the flag out")
	default:
		f.Option.Set(text)
	}
	return nil
}

// addJobFlags gives a command the flags of the options that name it. They fill in a.job.
func (a *app) addJobFlags(cmd *cobra.Command) {
	for _, o := range a.job.List() {
		if !slices.Contains(o.Commands, cmd.Name()) {
			continue
		}
		if o.Name == "verify" {
			o.Default = job.DefaultVerify(cmd.Name())
		}
		flags := cmd.Flags()
		if o.Builtins {
			flags = cmd.PersistentFlags() // the built-ins are subcommands
		}
		if on, isSwitch := o.Value.(*bool); isSwitch {
			flags.BoolVarP(on, o.Name, o.Short, false, o.Help)
		} else {
			flags.VarP(optionFlag{o, a.job.Source}, o.Name, o.Short, o.Help)
		}
		if !o.Builtins { // the command takes files, which a shell should offer beside its subcommands
			cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
		}
		if o.Choices != nil {
			completeWith(cmd, o.Name, o.Choices...)
		}
	}
}

// jobOf returns the job that a command's arguments and flags describe.
func (a *app) jobOf(cmd *cobra.Command) job.Job {
	j := job.Job{Options: a.job.Options}
	verb := strings.Fields(cmd.CommandPath())[1]
	j.Verify = cmp.Or(j.Verify, job.DefaultVerify(verb))
	if j.Backend == "auto" {
		j.Backend = ""
	}
	spec, _ := kernels.Lookup(cmd.Name())
	switch {
	case cmd.Name() == verb:
		j.Source = new(*a.job.Source)
		j.Source.Files = cmd.Flags().Args()
	case cmd.Name() == allExperiments:
		for _, e := range bench.All() {
			j.Experiments = append(j.Experiments, e.Name)
		}
	case cmd.GroupID == experimentGroup:
		j.Experiments, j.Params = []string{cmd.Name()}, givenParams(cmd)
	case verb == "run":
		j.Builtin, j.Params = spec.Name, givenParams(cmd)
	default:
		j.Builtin, j.Params = spec.Name, spec.WithDefaultSize(givenParams(cmd))
	}
	return j
}

// override puts the options that this command was given in place of those of a saved job.
func override(cmd *cobra.Command, options *job.Options) {
	j := job.Job{Options: *options}
	for _, o := range j.List() {
		if cmd.Flags().Changed(o.Name) {
			o.Set(textsOf(cmd.Flag(o.Name))...)
		}
	}
	*options = j.Options
}

// textsOf returns the values that a flag was given.
func textsOf(flag *pflag.Flag) []string {
	switch value := flag.Value.(type) {
	case optionFlag:
		return value.Texts()
	case pflag.SliceValue:
		return value.GetSlice()
	}
	return []string{flag.Value.String()}
}

// givenFlags returns the flags that were set, as arguments, without those that skip names.
func givenFlags(cmd *cobra.Command, skip ...string) (args []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, text := range textsOf(flag) {
			switch {
			case slices.Contains(skip, flag.Name):
			case flag.NoOptDefVal == "":
				args = append(args, "--"+flag.Name, text)
			case text == flag.NoOptDefVal:
				args = append(args, "--"+flag.Name)
			default:
				args = append(args, "--"+flag.Name+"="+text)
			}
		}
	})
	return args
}

// commandLine returns the command as a record keeps it: its name, its arguments, then its flags.
func commandLine(cmd *cobra.Command) []string {
	return slices.Concat(strings.Fields(cmd.CommandPath())[1:], job.FileArguments(cmd.Flags().Args()), givenFlags(cmd))
}
