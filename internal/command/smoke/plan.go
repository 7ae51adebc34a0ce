// Package smoke decides whether a GPU runner can be trusted. Any call into the driver or NVML may
// hang or crash, so Run makes none: it starts a worker for each GPU, in which Serve does the
// checks and reports each as it ends. docs/ci.md describes them.
package smoke

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cudakit/internal/run/worker"
)

// DefaultMinBandwidth leaves room for cards whose ECC takes a share of the memory's bandwidth.
const DefaultMinBandwidth = 0.7

// DefaultMinCompute leaves room for a card whose power limit holds it below its boost clock.
const DefaultMinCompute = 0.45

// Options choose the checks and their limits.
type Options struct {
	Backend    string
	Devices    []string // as --device names them
	ExpectGPUs int64    // 0 is any number
	// MinBandwidth is a share of the peak. Nil is DefaultMinBandwidth, which only warns on a MIG slice.
	MinBandwidth *float64
	// MinCompute is a share of the arithmetic peaks. Nil is DefaultMinCompute.
	MinCompute *float64
	Strict     bool    // warnings fail
	Memory     float64 // the share of free memory to test; 0 is none
	Duration   time.Duration
	Faults     bool
	Skip       []string      // the names of checks to leave out
	Timeout    time.Duration // for one check, beyond the time that it is asked to take
}

// need is what a check cannot run without.
type need int

const (
	needsContext need = 1 << iota
	needsGPU
	needsReadings
)

// step is a check that is still to be made. Parent and child derive the same list from the options,
// which is how the parent knows the one in progress.
type step struct {
	name  string
	run   func(*session) verdict
	needs need
	lasts time.Duration // how long the check is meant to take, which is added to its time limit
}

func (o Options) limitOf(s step) worker.Step {
	limit := o.Timeout + s.lasts
	return worker.Step{Limit: limit, Overdue: fmt.Sprintf("no answer in %v", limit)}
}

// machineSteps are made once, by the first child. The last of them chooses the devices.
func machineSteps() []step {
	return []step{
		{name: "driver", run: (*session).driver},
		{name: "gpu-count", run: (*session).gpuCount},
	}
}

func (o Options) deviceSteps() []step {
	steps := []step{
		{name: "context", run: (*session).openContext},
		{name: "kernel-image", run: (*session).kernelImage, needs: needsGPU | needsContext},
		{name: "parameter", run: (*session).parameter, needs: needsContext},
		{name: "copies", run: (*session).copies, needs: needsContext},
		{name: "launch-error", run: (*session).launchError, needs: needsContext},
		{name: "mat-gen", run: builtin("mat-gen"), needs: needsContext},
		{name: "add", run: builtin("add"), needs: needsContext},
		{name: "scale", run: builtin("scale"), needs: needsContext},
		{name: "every-sm", run: (*session).everySM, needs: needsGPU | needsContext},
		{name: "bandwidth", run: (*session).bandwidth, needs: needsGPU | needsContext},
		{name: "compute", run: (*session).compute, needs: needsGPU | needsContext},
		{name: "host-link", run: (*session).hostLink, needs: needsGPU | needsContext},
	}
	if o.Duration > 0 {
		steps = append(steps, step{name: "load", run: (*session).load, needs: needsContext, lasts: o.Duration})
	}
	// After the load, whose first lap can be slow when it follows this test.
	if o.Memory > 0 {
		steps = append(steps, step{name: "memory", run: (*session).memory, needs: needsContext})
	}
	// The readings follow the work, so that they show what it provoked, and may explain a lost context.
	steps = append(steps,
		step{name: "nvml", run: (*session).readNVML, needs: needsGPU},
		step{name: "ecc", run: (*session).ecc, needs: needsGPU | needsReadings},
		step{name: "row-remap", run: (*session).rowRemap, needs: needsGPU | needsReadings},
		step{name: "slowdown", run: (*session).slowdown, needs: needsGPU | needsReadings},
		step{name: "pcie", run: (*session).pcie, needs: needsGPU | needsReadings},
		step{name: "pcie-replays", run: (*session).pcieReplays, needs: needsGPU | needsReadings},
		step{name: "nvlink", run: (*session).nvlink, needs: needsGPU | needsReadings},
		step{name: "processes", run: (*session).processes, needs: needsGPU | needsReadings},
	)
	if o.Faults { // last, as it kills the context
		steps = append(steps, step{name: "faults", run: (*session).faults, needs: needsGPU | needsContext})
	}
	return steps
}

// Skippable lists the checks that Options.Skip may name: all but those that the others build on.
func Skippable() (names []string) {
	for _, s := range (Options{Duration: 1, Memory: 1, Faults: true}).deviceSteps() {
		if s.name != "context" && s.name != "kernel-image" {
			names = append(names, s.name)
		}
	}
	return append(names, peerCheck)
}

// Validate refuses a check that cannot be skipped.
func (o Options) Validate() error {
	for _, name := range o.Skip {
		if !slices.Contains(Skippable(), name) {
			return fmt.Errorf("--skip %q is not a check that can be left out; give one of %s", name, strings.Join(Skippable(), ", "))
		}
	}
	return nil
}
