package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/command/capture"
	"cudakit/internal/result/report"
	"cudakit/internal/run/runner"
)

func (a *app) captureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capture [flags] --out FILE -- PROGRAM [ARG...]",
		Short: "Save one launch of a program's kernel, with its data",
		Long: `Run a program, native or Python, and save one launch: its code, geometry, parameters and variables,
all the memory that it can reach, and what it changed. The file is then replayed, to prove it.
check, bench, explain and tune take it as --replay. docs/capture.md has the rest.`,
		Example: `  cudakit capture --kernel spmv --out spmv.capture -- ./app input.mtx
  cudakit capture --kernel layer_norm --launch 10 --stop --out norm.capture -- python3 train.py`,
		Args: cobra.ArbitraryArgs, DisableFlagsInUseLine: true,
	}
	var o capture.Options
	var out string
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the program's flags are its own, even with no --
	flags.Var(textFlag(&o.Kernel, "text"), "kernel", "a part of the kernel's name (default: run the program twice, and take the costliest)")
	flags.Var(parsed(&o.Launch, "", "N", quantity.Within(quantity.Count, 1, math.MaxInt64, "1 or more")), "launch",
		"which of the kernel's launches, from 1 (default: the first of 1, 2, 4, 8... that changes memory)")
	flags.BoolVar(&o.Stop, "stop", false, "kill the program once the launch is saved")
	flags.Var(parsed(&o.MaxBytes, "32GiB", "size", quantity.Bytes), "max-size", "refuse a launch that can reach more memory than this")
	flags.Var(textFlag(&out, "file"), "out", "the file to write")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		o.Program = a.program(args)
		o.Notice = a.notice
		return a.capture(o, out)
	}
	return cmd
}

func (a *app) capture(o capture.Options, out string) (err error) {
	if err := o.Program.Validate(); err != nil {
		return err
	}
	if out == "" {
		return errors.New("--out is missing; name the file to write, such as kernel.capture")
	}
	if extension := strings.ToLower(filepath.Ext(out)); slices.Contains(sourceExtensions, extension) {
		return fmt.Errorf("--out does not write %s files; give a name such as kernel.capture", extension)
	}
	if err := a.files.read("the program", o.Program.Args...); err != nil {
		return err
	}
	if o.Out, err = a.files.create("out", out); err != nil {
		return err
	}
	o.Runner = &runner.Runner{Output: io.Discard, Notice: a.notice, Progress: func(string, float64) {}}
	result, err := capture.Run(a.ctx, o)
	if err != nil {
		return err
	}
	return failure.Worst(result.Err(), a.showCapture(result, out))
}

func (a *app) showCapture(r *capture.Result, path string) error {
	if a.format != report.Table {
		return a.showSheets(r, report.Sheet{
			Header: []string{"kernel", "launch", "memory_bytes", "file_bytes", "proof"},
			Rows:   [][]string{{r.Kernel, fmt.Sprint(r.Launch), fmt.Sprint(r.MemoryBytes), fmt.Sprint(r.FileBytes), string(r.Proof)}},
		})
	}
	text := fmt.Sprintf("Saved launch %d of %s, which can reach %s of memory, in %s (%s).\n",
		r.Launch, r.Kernel, quantity.FormatBytes(r.MemoryBytes), path, quantity.FormatBytes(r.FileBytes))
	next := []string{"bench", "--replay", path}
	if r.DType != "" {
		next = append(next, "--dtype", r.DType)
	}
	switch r.Proof {
	case capture.Exact:
		text += "Its replay reproduced the launch to the bit.\n"
	case capture.WithinRounding:
		text += "Its replay reproduced the launch within the tolerance of its floats, but not to the bit.\n"
	}
	if r.Err() == nil {
		text += "\n" + report.TypedCommand(next) + "\n"
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}
