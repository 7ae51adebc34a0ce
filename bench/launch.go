package bench

import (
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Launch measures, by the host's clock, what it takes to start a kernel and to wait for one.
func Launch() *Experiment {
	return &Experiment{
		Name:     "launch",
		Question: "What does the host pay to launch a kernel, to wait for it, and to pass it a parameter?",
		Charts:   []record.Chart{{Title: "Host time per launch", Y: "time_us"}},
		MaxTime:  shortBudget,
		plan:     planLaunch,
		finding:  launchFinding,
	}
}

const (
	spinMicroseconds = 20
	untilQueued      = "20 µs, until queued"
	untilFinished    = "20 µs, until done"

	backToBack = "back to back"
	inAGraph   = "in a graph"
	waitDevice = "wait for device"
	waitStream = "wait for stream"
	waitEvent  = "wait for event"

	byValue   = "by value"
	byPointer = "copied, by pointer"

	// launchesPerRound stays far below the depth of the driver's queue, past which a launch blocks.
	launchesPerRound = 100
)

func planLaunch(d *planBuilder) {
	onHost := func(c *workload.Case, timer launch.Timer) *workload.Case {
		c.Params = record.Params{}
		c.Bytes = 0
		c.Hot = true
		c.Timer = timer
		c.Repeats = launchesPerRound
		return c
	}
	spin := func(label string, timer launch.Timer) *workload.Case {
		return onHost(d.builtin(kernels.Spin(), kernels.Values{"ns": fmt.Sprint(1000 * spinMicroseconds)}, label, nil), timer)
	}
	// One block's work, so that the launch is nearly all that there is to time.
	geometry, bounds := launch.Covering(blockThreads, blockThreads), kernels.Shape{blockThreads}.Bounds(kernels.Linear)
	tiny := func(label string, timer launch.Timer, after ...launch.Step) *workload.Case {
		c := doubling("tiny", label, blockThreads)
		c.Steps = around(nil, oneLaunch(d.kernel("bounds", "by-value"), geometry, bounds), after...)
		return onHost(c, timer)
	}

	queued := spin(untilQueued, launch.HostEnqueue)
	d.onlyOnGPU("queue for launches to wait in", queued)
	d.group(spin(untilFinished, launch.Host), queued)

	waits := []*workload.Case{
		tiny(backToBack, launch.Host), tiny(inAGraph, launch.HostGraph),
		tiny(waitDevice, launch.Host, launch.Step{Kind: launch.WaitDevice}),
		tiny(waitStream, launch.Host, launch.Step{Kind: launch.WaitStream}),
		tiny(waitEvent, launch.Host, launch.Step{Kind: launch.WaitEvent}),
	}
	d.onlyOnGPU("graphs, streams or events", waits[1:]...)
	d.group(waits...)

	pointer, source := tiny(byPointer, launch.Host), boundsBuffer("host_bounds", bounds)
	source.Memory = launch.Pageable // like a variable on the host's stack
	pointer.Buffers = append(pointer.Buffers, source, roomForBounds("bounds"))
	pointer.Steps = around(func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Copy(at["bounds"], at[source.Name], source.Bytes())}
	}, oneLaunch(d.kernel("bounds", "by-pointer"), geometry, bufferName("bounds")))
	d.onlyOnGPU("device memory to copy to", pointer)
	d.group(tiny(byValue, launch.Host), pointer)
}

func launchFinding(rs results) string {
	microseconds := func(variant string) float64 { return *rs.variant(variant).TimeUS }
	waits := rs.ofVariants(waitDevice, waitStream, waitEvent)
	best, worst := waits.fastest(), waits.slowest()
	waiting := fmt.Sprintf("%.1f µs, and device, stream and event tie", *best.TimeUS)
	if !versus(best, worst).tie {
		waiting = fmt.Sprintf("from %.1f µs (%s) to %.1f µs (%s)", *best.TimeUS, best.Variant, *worst.TimeUS, worst.Variant)
	}
	return fmt.Sprintf("A %d µs kernel takes %.1f µs to queue and %.1f µs to finish. A tiny one takes %.1f µs back to back, and a graph %s that; "+
		"waiting after each makes it %s. A parameter copied to the device %s one passed by value.",
		spinMicroseconds, microseconds(untilQueued), microseconds(untilFinished), microseconds(backToBack),
		versus(rs.variant(inAGraph), rs.variant(backToBack)), waiting, versus(rs.variant(byPointer), rs.variant(byValue)))
}
