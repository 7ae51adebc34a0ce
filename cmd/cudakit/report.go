package main

import (
	"cmp"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"cudakit/internal/record"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report RECORD.json...",
		Short: "Show saved records in any format, or many machines side by side",
		Example: `  cudakit report old.json --format html > old.html
  cudakit report node-*.json`,
		Args: arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			records, err := loadRecords(args)
			if err != nil {
				return err
			}
			return a.show(records...)
		},
	}
}

// loadRecords reads on all cores, and reports the first bad file in the order given.
func loadRecords(paths []string) ([]*record.Record, error) {
	records, errs := make([]*record.Record, len(paths)), make([]error, len(paths))
	var loaders errgroup.Group
	loaders.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		loaders.Go(func() error {
			records[i], errs[i] = record.Load(path)
			return errs[i]
		})
	}
	if loaders.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return records, nil
}
