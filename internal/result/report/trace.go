package report

import (
	"cmp"
	"fmt"
	"slices"

	"cudakit/internal/result/record"
)

// tracedRows ranks a trace's kernels, copies and fills together.
func tracedRows(r *record.Record) []record.Traced {
	if r.Trace == nil {
		return nil
	}
	rows := slices.Concat(r.Trace.Kernels, r.Trace.Transfers)
	slices.SortStableFunc(rows, func(a, b record.Traced) int { return cmp.Compare(b.TimeUS, a.TimeUS) })
	return rows
}

func tracedKind(row record.Traced) string {
	if row.Symbol == "" {
		return "transfer"
	}
	return "kernel"
}

func (d *document) trace(r *record.Record) {
	kernels := r.Trace.Kernels
	switch {
	case r.Trace.Processes == 0:
		d.conclude(caution, "The program did not use CUDA, or it took CUDA_INJECTION64_PATH out of its environment.")
	case len(kernels) == 0:
		d.conclude(caution, "No kernel was seen.")
	default:
		d.conclude(strong, fmt.Sprintf("The costliest kernel is %s, with %s of the GPU's work.", briefName(kernels[0], kernels), percent(100*kernels[0].Share)))
	}
	d.traceTable(r)
	if len(kernels) == 0 {
		return
	}
	if d.forTerminal { // the next step comes last
		d.blocks = append(d.blocks, d.context...)
		d.context = nil
	}
	text := kernelText(kernels[0], kernels)
	const longestStem = 32
	file := "kernel.capture"
	if stem := lastIdentifier(kernels[0].Name); stem != "" && len(stem) <= longestStem {
		file = stem + ".capture"
	}
	d.add(captionBlock, faint, "To work on that kernel alone:")
	d.add(commandBlock, plain, TypedCommand(slices.Concat([]string{"capture", "--kernel", text, "--out", file, "--"}, r.Trace.Program)))
}

func (d *document) traceTable(r *record.Record) {
	const shown = 15
	rows := tracedRows(r)
	var rest []record.Traced
	if d.forTerminal && !d.verbose && len(rows) > shown+1 {
		rows, rest = rows[:shown], rows[shown:]
	}
	name := func(row record.Traced) string {
		if d.verbose {
			return row.Name
		}
		return briefName(row, r.Trace.Kernels)
	}
	t := table{keys: 1}
	t.add(
		textColumn("kernel or transfer", rows, name),
		numberColumn("share", rows, func(row record.Traced) string { return percent(100 * row.Share) }),
		numberColumn("total ms", rows, func(row record.Traced) string { return figure(row.TimeUS / 1000) }),
		numberColumn("count", rows, func(row record.Traced) string { return thousands(row.Count) }),
		numberColumn("median µs", rows, func(row record.Traced) string { return figure(row.MedianUS) }))
	wider := table{keys: 1, columns: slices.Clone(t.columns)}
	wider.add(
		numberColumn("min µs", rows, func(row record.Traced) string { return figure(row.MinUS) }),
		numberColumn("max µs", rows, func(row record.Traced) string { return figure(row.MaxUS) }))
	if !d.forTerminal || wider.fitsUnwrapped() {
		t = wider
	}
	d.addTable(t)
	if len(rest) > 0 {
		share := 0.0
		for _, row := range rest {
			share += row.Share
		}
		d.add(textBlock, faint, fmt.Sprintf("%d more take %s in all; --verbose shows them, and the full names.", len(rest), percent(100*share)))
	}
	for _, line := range idleLines(r) {
		d.add(textBlock, plain, line)
	}
}

func idleLines(r *record.Record) []string {
	if r.Trace == nil {
		return nil
	}
	return mapped(r.Trace.GPUs, func(g record.TraceGPU) string {
		whole := g.BusyUS + g.IdleUS
		return fmt.Sprintf("%s was idle for %s of the %s ms from its first work to its last. The program took %s s.",
			deviceName(r, g.Device), percent(100*g.IdleUS/max(whole, 1e-3)), figure(whole/1000), figure(r.Trace.Seconds))
	})
}
