package trace

import (
	"cmp"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/nvcc"
)

// conclude completes r.Trace. The error says why a program that used CUDA could not be traced at all.
func (t *totals) conclude(r *record.Record) error {
	r.Trace.Processes = len(t.processes)
	t.rank(r.Trace)
	t.describeGPUs(r)

	warn := func(format string, args ...any) {
		r.Warnings.Add(record.CodeTraceIncomplete.Notef(format, args...))
	}
	var untraced error
	unfinished := 0
	for _, p := range t.processes {
		switch {
		case p.failure != "":
			untraced = failure.Machine.Errorf("a process was not traced, as CUPTI gave %s; use a CUDA toolkit that supports this GPU and driver", p.failure)
		case p.taken && untraced == nil:
			untraced = failure.Input.Errorf("a process has a profiler of its own, which got CUPTI's records; turn it off")
		case !p.finished:
			unfinished++
		}
	}
	if untraced != nil {
		warn("%v", untraced)
	}
	if unfinished > 0 {
		warn("%d of the program's processes crashed, were killed or outlived it, so their last launches may be missing", unfinished)
	}
	if t.lost > 0 {
		warn("%d launches have no time, and are left out; mend any kernel that faults, make the program wait for the GPU before it ends, or free some device memory", t.lost)
	}
	if t.conditional {
		warn("a graph has a conditional node, and CUPTI can leave out the kernels in it; launch them from the host to count them")
	}
	if len(t.work) > 0 {
		return nil
	}
	return untraced
}

func microseconds(nanoseconds uint64) float64 { return float64(nanoseconds) / 1000 }

func (t *totals) rank(trace *record.Trace) {
	var all uint64
	for _, d := range t.work {
		all += d.total
	}
	for key, d := range t.work {
		row := record.Traced{
			Name: key.symbol, Count: int64(d.count), TimeUS: microseconds(d.total), Share: float64(d.total) / float64(max(1, all)),
			MedianUS: d.median() / 1000, MinUS: microseconds(d.least), MaxUS: microseconds(d.most),
		}
		if key.isKernel {
			row.Name, row.Symbol = nvcc.KernelName(key.symbol), key.symbol
			trace.Kernels = append(trace.Kernels, row)
		} else {
			trace.Transfers = append(trace.Transfers, row)
		}
	}
	longestFirst := func(a, b record.Traced) int {
		return cmp.Or(cmp.Compare(b.TimeUS, a.TimeUS), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Symbol, b.Symbol))
	}
	slices.SortFunc(trace.Kernels, longestFirst)
	slices.SortFunc(trace.Transfers, longestFirst)
}

// describeGPUs lists those that did some work.
func (t *totals) describeGPUs(r *record.Record) {
	var used []*gpu
	for _, p := range t.processes {
		for _, g := range p.gpus {
			if g.whole.end > 0 {
				used = record.AppendNew(used, g)
			}
		}
	}
	slices.SortFunc(used, func(a, b *gpu) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.whole.start, b.whole.start))
	})
	for i, g := range used {
		if i > 0 { // with CUDA_VISIBLE_DEVICES, each process may call its own GPU 0
			g.Index = max(g.Index, used[i-1].Index+1)
		}
		busy, idle := g.busyAndIdle()
		r.Devices = append(r.Devices, g.Device)
		r.Trace.GPUs = append(r.Trace.GPUs, record.TraceGPU{Device: g.Index, BusyUS: microseconds(busy), IdleUS: microseconds(idle)})
	}
}
