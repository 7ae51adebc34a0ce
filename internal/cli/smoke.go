package cli

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/command/smoke"
	"cudakit/internal/launch"
	"cudakit/internal/result/report"
	"cudakit/internal/run/worker"
)

type smokeFlags struct {
	smoke.Options
	minBandwidth, minCompute float64
	host                     string
}

func (a *app) smokeCommand() *cobra.Command {
	var f smokeFlags
	cmd := &cobra.Command{
		Use:   "smoke",
		Short: "Check that this machine's GPUs compute correctly at full speed",
		Long: `Check every visible GPU, each in a process of its own: the driver, copies, kernels in every
dtype, every SM, memory bandwidth, arithmetic speed, the links to the host and to other GPUs, and
NVML's health readings. It never falls back to the CPU.

The exit code is 1 for a wrong result, 3 for trouble with the machine or no GPU, 4 for too
little speed and 5 for a hang. --save and --junit are written in all of those cases.`,
		Example: `  cudakit smoke
  cudakit smoke --expect-gpus 8 --junit smoke.xml --save smoke.json
  cudakit smoke --memory 90% --duration 60s --strict`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runSmoke(cmd, f) },
	}
	const day = 24 * time.Hour
	share := quantity.Within(quantity.Fraction, 0, 1, "0% to 100%")
	flags := cmd.Flags()
	flags.Var(parsed(&f.ExpectGPUs, "", "count", quantity.Within(quantity.Count, 1, math.MaxInt64, "1 or more")),
		"expect-gpus", "fail unless exactly this many GPUs are visible")
	flags.Var(parsed(&f.minBandwidth, fmt.Sprint(100*smoke.DefaultMinBandwidth, "%"), "share", share),
		"min-bandwidth", "the least memory bandwidth that passes, as a share of the peak")
	flags.Var(parsed(&f.minCompute, fmt.Sprint(100*smoke.DefaultMinCompute, "%"), "share", share),
		"min-compute", "the least f32 and tensor-core speed that passes, as a share of the peak")
	flags.StringSliceVar(&f.Skip, "skip", nil, "leave out a `check`, such as pcie in a slot that is narrow by design")
	completeWith(cmd, "skip", smoke.Skippable()...)
	flags.BoolVar(&f.Strict, "strict", false, "fail on warnings too, such as missing NVML or another process on the GPU")
	flags.Var(parsed(&f.Memory, "", "share", share),
		"memory", "also write and check patterns over this share of the free memory")
	flags.Var(parsed(&f.Duration, "", "duration", quantity.Within(quantity.Duration, 0, day, "up to 24h")),
		"duration", "also hold a checked load of memory and arithmetic this long, and report drift")
	flags.BoolVar(&f.Faults, "faults", false, "also check that an illegal access is reported; the driver logs it as an Xid")
	flags.Var(parsed(&f.Timeout, "1m", "duration", quantity.Within(quantity.Duration, 1, day, "more than 0, up to 24h")),
		"timeout", "limit for one check")
	flags.StringVar(&f.host, "host", "", "this machine's `name` in the record (default: its host name)")
	a.addJUnitFlag(cmd)
	a.addSaveFlag(cmd)
	return cmd
}

func (a *app) runSmoke(cmd *cobra.Command, f smokeFlags) error {
	if err := f.Validate(); err != nil {
		return err
	}
	f.Devices = launch.DeviceNames(a.job.Device, "all")
	if cmd.Flags().Changed("min-bandwidth") {
		f.MinBandwidth = &f.minBandwidth
	}
	if cmd.Flags().Changed("min-compute") {
		f.MinCompute = &f.minCompute
	}
	f.Backend = a.job.Backend
	if f.Backend == "" || strings.EqualFold(f.Backend, "auto") {
		f.Backend = launch.CUDAName // which, unlike auto, does not load the driver here
	}
	// Only a mistyped flag ends the command here. Trouble with the machine belongs in the record.
	backendName := launch.CUDAName
	if backend, _, err := a.selectBackend(f.Backend); err == nil {
		backendName = backend.Name()
	} else if failure.KindOf(err) == failure.Input {
		return err
	}
	for _, name := range f.Devices {
		if _, err := launch.Choose([]launch.Properties{{}}, []string{name}); failure.KindOf(err) == failure.Input {
			return err
		}
	}
	junit, err := a.files.create("junit", a.junit)
	if err != nil {
		return err
	}
	saver, err := a.newSaver()
	if err != nil {
		return err
	}
	if f.Duration > 0 {
		a.notice(fmt.Sprintf("the load takes %v", f.Duration))
	}
	r := newRecord(commandLine(cmd))
	r.Backend, r.Host = backendName, cmp.Or(f.host, r.Host)
	outcome := smoke.Run(a.ctx, f.Options, worker.Command(smoke.Task), r, saver.checkpoint)
	if goTogether(a.stdout, a.stderr) { // else a runner's log of standard error needs the cause too
		outcome = failure.Reported(outcome)
	}
	outcome = saver.finish(r, outcome)
	outcome = failure.Worst(outcome, saveAs(junit, report.JUnit, r))
	return failure.Worst(outcome, a.show(r))
}
