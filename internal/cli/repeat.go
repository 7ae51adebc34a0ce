package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// repeat is `bench --from`: it runs a record's job again, with this command's options in place of its own.
func (a *app) repeat(cmd *cobra.Command, f *jobFlags, paths []string) (err error) {
	path := paths[len(paths)-1]
	if len(cmd.Flags().Args()) > 0 {
		return errors.New("--from takes its cases from the record; leave out the kernel or file")
	}
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "from" {
			err = fmt.Errorf("--from takes its cases from the record; leave out --%s", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	if sameFile(path, f.save) {
		return fmt.Errorf("--save would replace %s, the record that --from repeats; save to another file", path)
	}
	if len(paths) > 1 { // even under --quiet, lest the results be taken for the other record's
		fmt.Fprintf(a.stderr, "cudakit: note: --from was given %d times, and only the last, %s, is repeated\n", len(paths), path)
	}
	old, err := record.Load(path)
	if err != nil {
		return err
	}
	request := runner.Request{Only: map[string]bool{}}
	var command []string
	if request.Job, command, err = recordedJob(old); err != nil {
		return fmt.Errorf("%s cannot be repeated: %w", path, err)
	}
	for _, r := range old.Results {
		request.Only[runner.KeyOf(r)] = true
	}
	a.overrideOptions(cmd, &request.Job.Options, f.options)
	for _, notice := range request.Job.Source.Notices("the record") {
		a.notice(notice)
	}
	return a.perform(append(command, givenFlags(cmd, "from")...), request, f.save, nil)
}

func (a *app) overrideOptions(cmd *cobra.Command, o *job.Options, given job.Options) {
	for flag, pair := range map[string][2]*string{
		"backend": {&o.Backend, &a.backend}, "device": {&o.Device, &a.device}, "verify": {&o.Verify, &given.Verify},
		"guard": {&o.Guard, &given.Guard}, "timeout": {&o.Timeout, &given.Timeout}, "cache": {&o.Cache, &given.Cache},
		"max-time": {&o.MaxTime, &given.MaxTime}, "precision": {&o.Precision, &given.Precision}, "rounds": {&o.Rounds, &given.Rounds},
	} {
		if cmd.Flags().Changed(flag) {
			*pair[0] = *pair[1]
		}
	}
	for flag, pair := range map[string][2]*bool{"energy": {&o.Energy, &given.Energy}, "profile": {&o.Profile, &given.Profile}} {
		if cmd.Flags().Changed(flag) {
			*pair[0] = *pair[1]
		}
	}
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// recordedJob returns a record's job, which one from before jobs has only as its command. It also
// returns that command as a `bench`, without the flags that say where its output went.
func recordedJob(r *record.Record) (j job.Job, command []string, err error) {
	reader := &app{stdout: io.Discard, stderr: io.Discard}
	cmd, rest, err := reader.rootCommand().Find(r.Command)
	makeJob := reader.jobMakers[cmd]
	if makeJob == nil && r.Job == nil {
		return j, nil, errors.New("it does not record a `run` or a `bench`; give one that does")
	}
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if command = []string{"bench"}; makeJob != nil && err == nil {
		j, command = makeJob(cmd.Flags().Args()), append(command, commandLine(cmd, "save", "out", "print", "format", "quiet", "from", "sanitize", "add")[1:]...)
	}
	switch {
	case r.Job != nil:
		j, err = job.Decode(r.Job)
	case err != nil:
		err = fmt.Errorf("%w; use the cudakit that made it, or a newer one", err)
	case j.Source != nil && len(j.Source.Files) == 0:
		err = errors.New("its command names nothing to run; restore the file")
	}
	return j, command, err
}

// makesJob says how a command's arguments and flags become a job, and returns that function.
func (a *app) makesJob(cmd *cobra.Command, makeJob func(args []string) job.Job) func(args []string) job.Job {
	if a.jobMakers == nil {
		a.jobMakers = map[*cobra.Command]func([]string) job.Job{}
	}
	a.jobMakers[cmd] = makeJob
	return makeJob
}
