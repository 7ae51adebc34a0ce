package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/command/tune"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

type tuneFlags struct {
	tune.Options
	resume bool
}

func (a *app) tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune KERNEL|FILE",
		Short: "Find the fastest correct settings of a kernel",
		Long: fmt.Sprintf(`Search the values that you give to macros, constants, template arguments, integer arguments, blocks
and grids, with and without each --try-flag. For a built-in, search its variants, blocks and grids.
A setting that does not compile, cannot launch, faults, hangs or is wrong is passed over. Up to %d
settings are all tried; among more, a model chooses %d. docs/tuning.md walks through a search.

`, tune.MaxExhaustive, tune.DefaultBudget) + sourceHelp,
		Example: `  cudakit tune saxpy.cu --n 2^24 --arg a=2 --block 32..1024
  cudakit tune matmul.cu -D BX=16,32,64 -D BY=1..32 -D TY=1..8 --where 'BX == BY*TY' \
      --block 'BX x BY' --grid '4096/BX x 4096/BY/TY' --n 2^24
  cudakit tune transpose --rows 4096 --cols 4096`,
		Args: cobra.ArbitraryArgs,
	}
	f, flags := &tuneFlags{}, cmd.PersistentFlags()
	a.addSaveFlag(cmd)
	top := func(text string) (int, error) {
		count, err := quantity.Within(expr.Count, 1, 50, "1 to 50")(text)
		return int(count), err
	}
	flags.Var(parsed(&f.Budget, "", "limit", tune.ParseBudget), "budget", "try this many settings, such as 200, or for this long, such as 60s, or all")
	flags.Var(parsed(&f.Top, "5", "count", top), "top", "how many leaders to time again and show")
	flags.Var(parsed(&f.Shard, "", "i/n", sweep.ParseShard), "shard", "try one part of the settings, such as 2/8; report merges the records")
	flags.BoolVar(&f.resume, "resume", false, "go on from the record that --save names")
	cmd.Flags().StringArrayVar(&f.SizeArgs, "size-arg", nil, "the `name` of an --arg whose values are sizes to try each setting on")
	cmd.Flags().StringArrayVar(&f.TunedArgs, "tune-arg", nil, "the `name` of an --arg to choose a value for, though it looks like a size")
	run := func(cmd *cobra.Command, _ []string) error {
		return a.tune(newRecord(commandLine(cmd)), a.jobOf(cmd), f)
	}
	cmd.RunE = onFiles(run, "kernel", "tune needs a kernel; give a .cu or .py file, --replay, or a built-in from `cudakit list`")
	addBuiltins(cmd, run)
	return cmd
}

func (a *app) tune(r *record.Record, j job.Job, f *tuneFlags) error {
	var search *tune.Search
	run := runner.Runner{Output: a.stderr, Notice: a.notice, Read: func(paths ...string) {
		a.files.readLate(paths...)
		search.Read(paths...)
	}}
	trials, err := run.NewTrials(j, r)
	if err != nil {
		return err
	}
	search, err = tune.New(j, f.Options, r)
	if err != nil {
		return err
	}
	if err := a.files.read("the job", j.Paths()...); err != nil {
		return err
	}
	saver, err := a.newSaver()
	if err != nil {
		return err
	}
	search.Checkpoint = saver.checkpoint
	if f.resume {
		if err := a.loadEarlier(search, saver, r); err != nil {
			return err
		}
	}
	progress := a.startProgress()
	search.Progress = progress.set
	failed := search.Run(a.ctx, trials)
	progress.stop()
	trials.Close()
	if len(r.Results) == 0 && failed != nil {
		return failed
	}
	if search.IsWorthSaving() {
		failed = saver.finish(r, failed)
	} else if failed != nil && a.format == report.Table {
		return failed // the error says all that a table would
	}
	return failure.Worst(failed, a.show(r))
}

// loadEarlier does --resume. A search that was cut short may lie beside the file that --save names.
func (a *app) loadEarlier(search *tune.Search, saver *saver, r *record.Record) (err error) {
	if a.save == "" {
		return errors.New("--resume goes on from a saved record; name it with --save")
	}
	if _, err := os.Stat(a.save); errors.Is(err, fs.ErrNotExist) {
		a.notice("there is no " + a.save + " yet, so the search starts from the beginning")
		return nil
	}
	search.Earlier, err = record.Load(saver.unfinished)
	if err != nil || !search.Earlier.SameJob(r) {
		search.Earlier, err = record.Load(a.save)
	}
	if err == nil {
		err = search.CheckEarlier()
	}
	return failure.InFlag("--resume", err)
}
