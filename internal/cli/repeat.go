package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// repeat is `bench --from`: it runs a record's job again, with this command's options in place of its own.
func (a *app) repeat(cmd *cobra.Command, paths []string) (err error) {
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
	if err := a.files.read("--from", paths...); err != nil {
		return err
	}
	if len(paths) > 1 { // even under --quiet, lest the results be taken for the other record's
		fmt.Fprintf(a.stderr, "cudakit: note: --from was given %d times, and only the last, %s, is repeated\n", len(paths), path)
	}
	old, err := record.Load(path)
	if err != nil {
		return err
	}
	j, err := recordedJob(old)
	if err != nil {
		return fmt.Errorf("%s cannot be repeated: %w", path, err)
	}
	request := runner.Request{Job: j, Only: map[string]bool{}}
	for _, r := range old.Results {
		request.Only[runner.KeyOf(r)] = true
	}
	override(cmd, &request.Job.Options)
	for _, notice := range request.Job.Source.Notices("the record") {
		a.notice(notice)
	}
	return a.perform(append(j.CommandLine("bench"), givenFlags(cmd, "from")...), request, nil)
}

// recordedJob returns a record's job. The first release saved only the command, which is parsed again.
func recordedJob(r *record.Record) (job.Job, error) {
	if r.Job != nil {
		return job.Decode(r.Job)
	}
	if len(r.Command) == 0 || r.Command[0] != "run" && r.Command[0] != "bench" {
		return job.Job{}, errors.New("it does not record a `run` or a `bench`; give one that does")
	}
	reader := &app{}
	cmd, rest, err := reader.rootCommand().Find(r.Command)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		return job.Job{}, fmt.Errorf("%w; use the cudakit that made it, or a newer one", err)
	}
	j := reader.jobOf(cmd)
	if j.Source != nil && len(j.Source.Files) == 0 {
		return j, errors.New("its command names nothing to run; restore the file")
	}
	return j, nil
}
