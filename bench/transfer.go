package bench

import (
	"fmt"
	"slices"
	"strconv"

	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Transfer compares the ways to move data between the host and the device.
func Transfer() *Experiment {
	return &Experiment{
		Name:     "transfer",
		Question: "What do pinned memory and streams gain when data crosses to the device and back?",
		Flags: []kernels.Param{sizeFlag(), {Name: "managed", Kind: kernels.Switch,
			Help: "also try managed memory, using at most 1 GiB or a quarter of what is free; it can hang some GPUs"}},
		Charts: []record.Chart{
			{Title: "Bandwidth of a copy, by its size", Kernel: "copy", X: "n", LogX: true, Y: "gb_per_s", LogY: true},
			{Title: "Time to copy in, compute and copy out", Kernel: "pipeline", Y: "time_us"},
			{Title: "Time of a kernel on managed memory", Kernel: "managed", Y: "time_us", LogY: true},
		},
		MaxTime: shortBudget,
		plan:    planTransfer,
		finding: transferFinding,
	}
}

const (
	pageableIn, pinnedIn   = "pageable, in", "pinned, in"
	pageableOut, pinnedOut = "pageable, out", "pinned, out"
	oneStream, onStreams   = "one stream", "four streams"

	resident, firstTouch    = "resident", "first touch"
	prefetched, takingTurns = "prefetched", "taking turns"

	pipelineChunks = 8
	// pipelineRounds make the kernel take about as long as a copy on an H100.
	pipelineRounds = 512
)

func planTransfer(d *planBuilder) {
	sizes := d.sizes([]int64{1 << 10, 1 << 14, 1 << 18, 1 << 24}, []int64{smallSize}, 2*4)
	if len(sizes) == 0 {
		return
	}
	for _, n := range sizes {
		d.group(hostCopy(pageableIn, n, launch.Pageable, launch.DeviceMemory), hostCopy(pinnedIn, n, launch.Pinned, launch.DeviceMemory))
		d.group(hostCopy(pageableOut, n, launch.DeviceMemory, launch.Pageable), hostCopy(pinnedOut, n, launch.DeviceMemory, launch.Pinned))
	}
	largest := slices.Max(sizes)
	d.group(pipeline(d, oneStream, largest, 1), pipeline(d, onStreams, largest, launch.Streams))
	if text, given := d.Values["managed"]; given {
		if on, err := strconv.ParseBool(text); err != nil {
			d.fail(fmt.Errorf("--managed is a switch and cannot be %q; give it no value", text))
		} else if on {
			planManaged(d, largest)
		}
	}
	cases := slices.Concat(d.groups...)
	for _, c := range cases {
		c.Timer, c.Hot = launch.Host, true // the bus is the limit, not L2
	}
	d.onlyOnGPU("second memory to move data to", cases...)
}

// hostCopy waits for each copy, as cudaMemcpy does.
func hostCopy(label string, n int64, from, to launch.Memory) *workload.Case {
	c := mapping("copy", label, n, workload.Check{Equals: inputValues()})
	c.Buffers[0].Memory = from
	c.Buffers[1].Memory = to
	c.Bytes = 4 * n
	c.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Copy(at["out"], at["x"], 4*n), {Kind: launch.WaitStream}}
	}
	return c
}

// pipeline takes pinned memory through a kernel and back, in chunks. A chunk's three steps keep their
// order by sharing a stream, while those of other streams are free to overlap them.
func pipeline(d *planBuilder, label string, n int64, streams int) *workload.Case {
	c := mapping("pipeline", label, n, workload.Check{Reference: hashed(clearBit, pipelineRounds)})
	c.Buffers[0].Memory, c.Buffers[1].Memory = launch.Pinned, launch.Pinned
	c.Buffers = append(c.Buffers, floats("device_x", n, workload.Written, launch.DeviceMemory), floats("device_out", n, workload.Written, launch.DeviceMemory))
	hash, chunk := d.kernel("divergence", "hash"), launch.CeilDiv(n, pipelineChunks)
	c.Steps = func(at workload.Addresses) (steps []launch.Step) {
		for first := int64(0); first < n; first += chunk {
			count, stream := min(chunk, n-first), int(first/chunk)%streams
			part := func(name string) launch.Address { return at[name].Offset(4 * first) }
			steps = append(steps,
				launch.Copy(part("device_x"), part("x"), 4*count).On(stream),
				launch.Launch(hash, launch.Covering(count, blockThreads), part("device_x"), part("device_out"), count, int32(clearBit), int32(pipelineRounds)).On(stream),
				launch.Copy(part("out"), part("device_out"), 4*count).On(stream))
		}
		return append(steps, launch.Step{Kind: launch.WaitDevice})
	}
	return c
}

// managedCap is the most managed memory that the experiment may hold. Oversubscribing can hang a GPU.
func managedCap(freeBytes int64) int64 { return min(1<<30, freeBytes/4) }

// planManaged makes one group, so that its cases share the same two managed arrays.
func planManaged(d *planBuilder, wanted int64) {
	// The arrays get half of the cap. The rest is for their guard bands and for rounding to pages.
	n := min(wanted, managedCap(d.FreeBytes)/2/(2*4))
	if n == 0 {
		d.fail(fmt.Errorf("--managed has no room in the %s that are free; free some memory", quantity.FormatBytes(d.FreeBytes)))
		return
	}
	moveBoth := func(kind launch.StepKind) func(workload.Addresses) []launch.Step {
		return func(at workload.Addresses) []launch.Step {
			return []launch.Step{{Kind: kind, Dst: at["x"], Bytes: 4 * n}, {Kind: kind, Dst: at["out"], Bytes: 4 * n}}
		}
	}
	kernel := oneLaunch(d.kernel("bounds", "inline-1"), launch.Covering(n, blockThreads), n)
	variant := func(label string, start launch.StepKind, steps func(workload.Addresses) []launch.Step) *workload.Case {
		c := doubling("managed", label, n)
		c.Buffers[0].Memory, c.Buffers[1].Memory = launch.Managed, launch.Managed
		c.Setup = moveBoth(start)
		c.Steps = steps
		c.Repeats = 1 // a second launch would find the pages moved
		if d.Properties.GPU && !d.Properties.ConcurrentManaged {
			c.Skip = "this GPU cannot prefetch managed memory or move it on demand, as under WSL (it lacks concurrentManagedAccess)"
		}
		return c
	}
	// The CPU writes x, which the GPU last had, and reads the result.
	turns := variant(takingTurns, launch.PrefetchToDevice, func(at workload.Addresses) []launch.Step {
		return slices.Concat([]launch.Step{{Kind: launch.HostCopy, Dst: at["x"], Src: at["host_x"], Bytes: 4 * n}}, kernel(at),
			[]launch.Step{{Kind: launch.WaitDevice}, {Kind: launch.HostCopy, Dst: at["host_out"], Src: at["out"], Bytes: 4 * n}})
	})
	hostX := randomInput(n)
	hostX.Name, hostX.Memory = "host_x", launch.Pageable
	turns.Buffers = append(turns.Buffers, hostX, floats("host_out", n, workload.Output, launch.Pageable))
	turns.Checks[0].Buffer = "host_out"
	d.group(variant(resident, launch.PrefetchToDevice, kernel), variant(firstTouch, launch.PrefetchToHost, kernel),
		variant(prefetched, launch.PrefetchToHost, around(moveBoth(launch.PrefetchToDevice), kernel)), turns)
}

func transferFinding(rs results) string {
	copies := rs.ofKernel("copy").largest()
	in, out := copies.variant(pinnedIn), copies.variant(pinnedOut)
	finding := fmt.Sprintf("For %s, a pinned copy to the device, at %.3g GB/s, %s a pageable one, and the copy back, at %.3g GB/s, %s a pageable one. "+
		"Copying in, computing and copying out on %s %s doing so on one.",
		quantity.FormatBytes(in.Bytes), *in.GBPerS, versus(in, copies.variant(pageableIn)), *out.GBPerS, versus(out, copies.variant(pageableOut)),
		onStreams, versus(rs.variant(onStreams), rs.variant(oneStream)))
	if len(rs.ofKernel("managed").timed()) == 0 {
		return finding
	}
	touch := rs.variant(firstTouch)
	return finding + fmt.Sprintf(" With managed memory a first touch %s resident pages, prefetching %s a first touch, and taking turns with the CPU %s resident pages.",
		versus(touch, rs.variant(resident)), versus(rs.variant(prefetched), touch), versus(rs.variant(takingTurns), rs.variant(resident)))
}
