package cli

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

func (a *app) compareCommand() *cobra.Command {
	var options compare.Options
	cmd := &cobra.Command{
		Use:   "compare OLD.json NEW.json",
		Short: "Judge two records case by case, and fail on a regression",
		Long: `Mark each case faster, slower, same or inconclusive. The exit code is 4 for a significant
slowdown past --max-slowdown or a missing case, and 1 if the new record has a wrong result, or if an
output that has no reference changed beyond rounding. It is 6 if a case could not be judged, or if
nothing was compared.`,
		Example: `  cudakit compare old.json new.json --max-slowdown 3% --format markdown`,
		Args:    arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			before, oldErr := record.Load(args[0])
			after, newErr := record.Load(args[1])
			if err := cmp.Or(oldErr, newErr); err != nil {
				return err
			}
			comparison, err := compare.Records(before, after, options)
			if comparison == nil {
				return err
			}
			return failure.Worst(err, a.wasShown(report.WriteComparison(a.stdout, comparison, a.reportOptions())))
		},
	}
	flags := cmd.Flags()
	flags.Var(parsed(&options.MaxSlowdown, "5%", "share", quantity.Within(quantity.Fraction, 0, math.MaxFloat64, "0% or more")),
		"max-slowdown", "the slowdown that still passes")
	flags.BoolVar(&options.Strict, "strict", false, "also fail cases that are inconclusive, or that went from ok to skipped")
	flags.BoolVar(&options.AllowInconclusive, "allow-inconclusive", false, "pass cases that could not be judged, in place of exit code 6")
	flags.BoolVar(&options.AllowChangedOutput, "allow-changed-output", false, "only warn when an output that has no reference changed")
	flags.BoolVar(&options.AllowDifferentDevices, "allow-different-devices", false, "compare records from different backends or GPU models")
	return cmd
}
