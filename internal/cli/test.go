package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/suite"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/result/report"
	"cudakit/internal/run/job"
)

// testFlags are those of `test`.
type testFlags struct {
	suite.Options
	file string
}

func (a *app) testCommand() *cobra.Command {
	f := &testFlags{}
	cmd := &cobra.Command{
		Use:   "test [NAME...]",
		Short: "Check and time the cases of cudakit.toml, and fail on a regression",
		Long: `Check and time every case of cudakit.toml, or those named. A name may have * and ?. The file is
looked for here and in the folders above, and like a Makefile it is code that will run.

With --against a git ref, each case is also built as it was at that commit, and the two versions
take turns on the same inputs. A slowdown past --max-slowdown is measured again before it fails.
The exit code is 6 if a case could not be judged, or if nothing was compared.
Start a file with ` + "`cudakit bench ... --add NAME`" + `. docs/suites.md has the rest.`,
		Example: `  cudakit test --file examples/cudakit.toml add
  cudakit test --against origin/main --junit kernels.xml  # needs a GPU
  cudakit test --shard 2/8 --save shard-2.json  # needs a GPU`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: f.completeNames,
		RunE:              func(cmd *cobra.Command, names []string) error { return a.test(cmd, f, names) },
	}
	flags := cmd.Flags()
	flags.Var(textFlag(&f.file, "file"), "file", "the suite file (default: the nearest "+suite.FileName+")")
	flags.Var(textFlag(&f.Against, "ref"), "against", "compare with this git commit, or with a saved record")
	flags.Var(parsed(&f.Gate.MaxSlowdown, "5%", "share", suite.ParseSlowdown), "max-slowdown", "the slowdown that still passes; given, it replaces those in the file")
	flags.BoolVar(&f.Gate.Strict, "strict", false, "also fail any assumption, and cases that are inconclusive, were removed, or went from ok to skipped")
	flags.BoolVar(&f.Gate.AllowInconclusive, "allow-inconclusive", false, "pass what could not be judged, in place of exit code 6")
	flags.BoolVar(&f.Gate.AllowChangedOutput, "allow-changed-output", false, "only warn when an output that has no reference changed")
	flags.BoolVar(&f.Gate.AllowDifferentDevices, "allow-different-devices", false, "compare with a record from another backend or GPU model")
	flags.Var(parsed(&f.Shard, "", "i/n", sweep.ParseShard), "shard", "run only this part of the cases, such as 2/8; report merges their records")
	a.addJUnitFlag(cmd)
	a.addSaveFlag(cmd)
	return cmd
}

func (f *testFlags) load() (*suite.File, error) {
	path := cmp.Or(f.file, suite.Find())
	if path == "" {
		return nil, fmt.Errorf("there is no %s here or in a folder above; start one with `cudakit bench ... --add NAME`, or name one with --file", suite.FileName)
	}
	return suite.Load(path)
}

func (f *testFlags) completeNames(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if file, err := f.load(); err == nil {
		for _, c := range file.Cases {
			names = append(names, c.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) test(cmd *cobra.Command, f *testFlags, names []string) error {
	for _, flag := range []string{"max-slowdown", "allow-changed-output", "allow-different-devices"} {
		if cmd.Flags().Changed(flag) && f.Against == "" {
			return fmt.Errorf("--%s is for a comparison; add --against with a git ref or a record", flag)
		}
	}
	for _, name := range names {
		if filepath.Ext(name) == ".toml" && exists(name) {
			return fmt.Errorf("%s is a suite file, not a case; write --file %[1]s", name)
		}
	}
	file, err := f.load()
	if err != nil {
		return err
	}
	// The outputs come before the plan, which changes the working folder.
	junit, err := a.files.create("junit", a.junit)
	if err := cmp.Or(err, a.files.read("--against", f.Against), a.files.read("the suite", file.Paths()...)); err != nil {
		return err
	}
	saver, err := a.newSaver()
	if err != nil {
		return err
	}
	f.Names, f.OwnLimit = names, cmd.Flags().Changed("max-slowdown")
	f.Override = func(o *job.Options) { override(cmd, o) }
	plan, err := suite.NewPlan(a.ctx, file, f.Options)
	if err != nil {
		return err
	}
	r, progress := newRecord(commandLine(cmd)), a.startProgress()
	outcome, failed := plan.Run(a.ctx, a.newRunner(progress, saver), r)
	progress.stop()
	if r.Suite == nil {
		return failed
	}
	if failed == nil {
		a.notice(outcome.BackendNotice)
	}
	failed = saver.finish(r, failed)
	if a.files.checkOutputs() != nil {
		junit = nil
	}
	return failure.Worst(failed, errors.Join(saveAs(junit, report.JUnit, r), a.show(r)))
}
