// Command peers times cudakit's kernels beside cuRAND, cuBLAS, CUB, PyTorch, a device copy and a
// write-only kernel, on one GPU in one run, and judges the goals in docs/performance.md. It exits 4 if
// one is missed or cannot be judged. The product links none of these libraries.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

func main() {
	format := flag.String("format", "table", "table, markdown, csv or json")
	ops := flag.String("ops", strings.Join(allOps, ","), "the operations to time")
	flag.Parse()
	err := run(context.Background(), *format, strings.Split(*ops, ","))
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
	}
	os.Exit(failure.KindOf(err).ExitCode())
}

func run(ctx context.Context, formatName string, ops []string) error {
	format, err := report.ParseFormat(formatName)
	if err == nil && format != report.JSON {
		err = report.CheckSheetFormat(format)
	}
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(ops, func(op string) bool { return !slices.Contains(allOps, op) }); at >= 0 {
		return fmt.Errorf("-ops: %q is unknown; choose from %s", ops[at], strings.Join(allOps, ", "))
	}
	machine, target, err := openGPU()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	l, err := openLibraries(filepath.Join(filepath.Dir(self), "libpeers.so"))
	if err != nil {
		return err
	}
	var absent []string
	for _, name := range []string{cuRAND, cuBLAS} {
		if !l.has(strings.ToLower(name)) {
			absent = append(absent, name)
			fmt.Fprintf(os.Stderr, "peers: %s is absent; put its library on LD_LIBRARY_PATH\n", name)
		}
	}

	all, device := contests(ops), target.Device.Properties()
	engine := &measure.Engine{Options: measure.DefaultOptions()}
	worst := timeContests(ctx, engine, target, l, all)
	_, warnings := machine.Describe(device, true)
	for _, warning := range append(warnings, engine.Warnings...) {
		fmt.Fprintln(os.Stderr, "peers:", warning)
	}
	if err := timePyTorch(ctx, device, all); errors.Is(err, errNoPyTorch) {
		absent = append(absent, pyTorch)
		fmt.Fprintf(os.Stderr, "peers: %s is absent: %v\n", pyTorch, err)
	} else {
		worst = failure.Worst(worst, err)
	}
	tables, missed := sheets(all, device.Name, absent)
	if missed > 0 {
		worst = failure.Worst(worst, failure.Threshold.Errorf("%d goals were missed or could not be judged on %s", missed, device.Name))
	}
	if format == report.JSON {
		return failure.Worst(worst, record.WriteJSON(os.Stdout, map[string]any{"device": device.Name, "absent": absent, "contests": all}))
	}
	return failure.Worst(worst, report.WriteSheets(os.Stdout, tables, report.Options{Format: format}))
}

func openGPU() (*measure.Machine, *measure.Target, error) {
	backend, _, err := launch.Select(launch.CUDAName)
	if err != nil {
		return nil, nil, err
	}
	devices, err := backend.Devices()
	if err != nil {
		return nil, nil, err
	}
	machine := measure.NewMachine(backend)
	target, err := machine.Open(devices[0])
	return machine, target, err
}

// rest is a pause that keeps one group's power draw from throttling the next.
func rest(c *contest) { time.Sleep(time.Duration(c.Count) * time.Second >> 30) }

func timeContests(ctx context.Context, engine *measure.Engine, target *measure.Target, l libraries, all []*contest) (worst error) {
	for _, c := range all {
		cases, err := c.cases(kernels.NewPlanner(target.Device), l)
		if err != nil {
			return err
		}
		c.enterIssueLimit(target.Device.Properties())
		// Cooler rounds in between would flatter a kernel that reaches the power cap, so large ones run alone.
		together := len(cases)
		if c.Count == fullSize {
			together = 1
		}
		for group := range slices.Chunk(cases, together) {
			rest(c)
			results, err := engine.Run(ctx, measure.Group{Target: target, Cases: group})
			worst = failure.Worst(worst, err)
			for _, r := range results {
				c.enterResult(r)
			}
		}
	}
	return worst
}

func (c *contest) enterResult(r record.Result) {
	if r.Status != record.OK {
		fmt.Fprintf(os.Stderr, "peers: %s, %s %s: %s\n", r.Variant, c.Op, c.title(), r.Reason)
		return
	}
	microseconds := *r.TimeUS
	if c.Op == "tensor" {
		microseconds = productFlops / *r.GFLOPPerS / 1e3
	}
	c.enterTime(r.Variant, microseconds)
	if r.Variant == ours {
		c.Sampling = r.Sampling
	}
	if r.Sampling.ThrottledRounds > 0 {
		fmt.Fprintf(os.Stderr, "peers: %s, %s %s: throttled in %d rounds\n", r.Variant, c.Op, c.title(), r.Sampling.ThrottledRounds)
	}
}
