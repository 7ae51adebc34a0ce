package cli

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/command/tune"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report RECORD.json...",
		Short: "Show saved records in any format, or many machines side by side",
		Long: `Show saved records in any format, or many machines side by side. A file holds one record or an
array of them. If some cannot be read, the rest are shown and the exit code is 2.
The shards of one run are merged. If one is missing, it is named and the exit code is 2.`,
		Example: `  cudakit report old.json --format html > old.html
  cudakit report node-*.json`,
		Args: arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error { return a.report(args) },
	}
}

func (a *app) report(paths []string) (err error) {
	records, files, unreadable := loadRecords(paths)
	if slices.ContainsFunc(records, func(r *record.Record) bool { return r.Shard != nil }) {
		return a.reportShards(records, unreadable)
	}
	if len(records) > 0 {
		options := a.reportOptions()
		options.Files, options.Unreadable = files, unreadable
		err = report.Write(a.stdout, records, options)
	}
	for i, u := range unreadable {
		if err == nil && i == len(unreadable)-1 {
			return failure.Input.Errorf("%v", u) // printed as the others were
		}
		fmt.Fprintln(a.stderr, "cudakit:", u)
	}
	return err
}

// reportShards shows the shards of a run as one record, even if some are missing.
func (a *app) reportShards(shards []*record.Record, unreadable []record.Unreadable) error {
	for _, u := range unreadable {
		fmt.Fprintln(a.stderr, "cudakit:", u)
	}
	merged, err := record.MergeShards(shards)
	if merged == nil {
		return err
	}
	if merged.Tuning != nil {
		tune.Merge(merged, shards)
	}
	if err == nil && len(unreadable) > 0 {
		err = errors.New("every shard is there, but some other file could not be read; leave it out")
	}
	return failure.Worst(err, report.Write(a.stdout, []*record.Record{merged}, a.reportOptions()))
}

// loadRecords reads on all cores, and keeps the order given. It also returns each record's file.
func loadRecords(paths []string) ([]*record.Record, []string, []record.Unreadable) {
	// The heap only grows here, so collecting at each doubling is wasted work.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	records, unreadable := make([][]*record.Record, len(paths)), make([][]record.Unreadable, len(paths))
	var loaders errgroup.Group
	loaders.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		loaders.Go(func() (err error) {
			defer failure.Recover(&err)
			records[i], unreadable[i] = record.LoadAll(path)
			return nil
		})
	}
	if err := loaders.Wait(); err != nil {
		panic(err) // on the goroutine whose panics become an internal error
	}
	var files []string
	for i, path := range paths {
		files = append(files, slices.Repeat([]string{path}, len(records[i]))...)
	}
	return slices.Concat(records...), files, slices.Concat(unreadable...)
}
