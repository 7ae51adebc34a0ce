// Command search replays a recorded space through the search that `cudakit tune` uses, and prints
// how close it comes to the optimum. It needs no GPU.
//
//	go run ./bench/search [--json] [--seeds 30] SPACE.csv
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/spf13/pflag"

	"cudakit/internal/base/failure"
)

// figures are the best time found over the optimum, as a mean over the seeds.
type figures struct {
	After50  float64 `json:"after_50"`
	After200 float64 `json:"after_200"`
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(failure.KindOf(err).ExitCode())
	}
}

func run(args []string, out io.Writer) error {
	flags := pflag.NewFlagSet("search", pflag.ContinueOnError)
	asJSON := flags.Bool("json", false, "print the figures as JSON")
	seeds := flags.Uint64("seeds", 30, "how many searches to average")
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("%w; see --help", err)
	}
	if *seeds == 0 {
		return errors.New("--seeds is 0; give 1 or more")
	}
	if flags.NArg() != 1 {
		return errors.New("one recorded space is needed; run it as: search [--json] SPACE.csv")
	}
	file, err := os.Open(flags.Arg(0))
	if err != nil {
		return fmt.Errorf("%w; check the path", err)
	}
	defer file.Close()
	space, err := readSpace(file)
	if err != nil {
		return fmt.Errorf("in %s, %w", file.Name(), err)
	}

	start := time.Now()
	var mean figures
	for seed := range *seeds {
		times := space.replay(seed+1, 200)
		mean.After50 += space.bestOverOptimum(times[:min(len(times), 50)])
		mean.After200 += space.bestOverOptimum(times)
	}
	mean = figures{mean.After50 / float64(*seeds), mean.After200 / float64(*seeds)}
	if *asJSON {
		return json.NewEncoder(out).Encode(mean)
	}
	_, err = fmt.Fprintf(out, "%s: %.3f times the optimum after 50 evaluations and %.3f after 200 (%d settings, %d seeds, %.1f s)\n",
		file.Name(), mean.After50, mean.After200, len(space.times), *seeds, time.Since(start).Seconds())
	return err
}

// bestOverOptimum scores a search by its best time. If all failed, it gets the space's slowest.
func (r *recordedSpace) bestOverOptimum(times []float64) float64 {
	best := r.slowest
	for _, time := range times {
		if !math.IsNaN(time) {
			best = min(best, time)
		}
	}
	return best / r.optimum
}
