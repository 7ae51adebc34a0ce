package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/base/quantity"
	"cudakit/internal/result/record"
)

// Past these a chart cannot be read, and the table beneath it has everything.
const (
	maxBars  = 60
	maxLines = 24
)

// chart is the data of one figure: lines or bars.
type chart struct {
	title          string
	xLabel, yLabel string
	logX, logY     bool
	xTick          func(float64) string
	lines          []series
	bars           []series // of one point each
	peak           *float64
}

type series struct {
	name   string
	points []point
	// dots leaves out the line between the points, and steps the points on the line.
	dots, steps bool
}

// point has x NaN when its result lacks the parameter; it is then drawn as a level line to beat.
type point struct{ x, y, low, high float64 }

// sweepChart draws bandwidth against size, or bars where there is one size.
func sweepChart(results []record.Result, r *record.Record) *chart {
	spec := record.Chart{Title: "Bandwidth against size", Y: bandwidth.key}
	moving := plottable(results, spec)
	if len(moving) == 0 {
		return experimentChart(record.Chart{Title: "Time", Y: timeUS.key}, results, r)
	}
	c := newChart(spec, moving)
	c.peak = peakOf(moving, r)
	sized := filtered(moving, func(result record.Result) bool { return result.Bytes > 0 })
	c.setLines(sized, spec, func(result record.Result) float64 { return float64(result.Bytes) })
	if !slices.ContainsFunc(c.lines, func(line series) bool { return len(line.points) > 1 }) {
		c.title, c.lines = "Bandwidth", nil
		c.setBars(moving, spec)
		return c
	}
	c.xLabel, c.logX = "bytes moved by a launch", true
	c.xTick = func(x float64) string { return quantity.FormatBytes(int64(x)) }
	return c
}

// experimentChart is nil when no result has the figure that spec asks for.
func experimentChart(spec record.Chart, results []record.Result, r *record.Record) *chart {
	results = plottable(results, spec)
	if len(results) == 0 {
		return nil
	}
	c := newChart(spec, results)
	// Far below the peak, as over PCIe, its line would only flatten the rest.
	if spec.Y == bandwidth.key && slices.ContainsFunc(results, func(result record.Result) bool {
		return result.PercentOfPeak != nil && *result.PercentOfPeak > 20
	}) {
		c.peak = peakOf(results, r)
	}
	x := func(result record.Result) float64 {
		if value := result.Params.Number(spec.X); value != nil && drawable(*value, false) {
			return *value
		}
		return math.NaN()
	}
	xs := filtered(mapped(results, x), func(v float64) bool { return !math.IsNaN(v) })
	if len(distinct(xs)) < 2 {
		c.setBars(results, spec)
		return c
	}
	c.xLabel, c.logX = spec.X, spec.LogX && slices.Min(xs) > 0
	c.xTick = func(x float64) string { return record.Params{"x": x}.Short("x") }
	c.setLines(results, spec, x)
	return c
}

func newChart(spec record.Chart, results []record.Result) *chart {
	return &chart{title: spec.Title, yLabel: metricNamed(spec.Y).axisLabel(results), logY: spec.LogY}
}

// drawable keeps from the axes the values on which gonum/plot panics or never ends.
func drawable(v float64, log bool) bool {
	return v == 0 && !log || math.Abs(v) > 1e-18 && math.Abs(v) < 1e18 && (v > 0 || !log)
}

func plottable(results []record.Result, spec record.Chart) []record.Result {
	return filtered(results, func(r record.Result) bool {
		return isOK(r) && (spec.Kernel == "" || r.Kernel == spec.Kernel) && drawable(pointOf(r, spec).y, spec.LogY)
	})
}

func peakOf(results []record.Result, r *record.Record) *float64 {
	peaks := distinct(mapped(results, func(result record.Result) float64 {
		return *cmp.Or(r.DeviceAt(result.Device).PeakGBPerS, new(0.0))
	}))
	if len(peaks) != 1 || !drawable(peaks[0], true) {
		return nil
	}
	return &peaks[0]
}

// pointOf has y NaN when the result lacks the figure.
func pointOf(r record.Result, spec record.Chart) point {
	m := metricNamed(spec.Y)
	y := *cmp.Or(m.value(r), new(math.NaN()))
	if i := m.interval(r); i != nil && drawable(i.Low, true) && drawable(i.High, true) {
		return point{y: y, low: min(i.Low, y), high: max(i.High, y)}
	}
	return point{y: y, low: y, high: y}
}

func (c *chart) setBars(results []record.Result, spec record.Chart) {
	attributes := varying(attributesOf(results))
	for row, r := range results {
		c.bars = append(c.bars, series{name: cmp.Or(phrases(attributes, row), joined(" ", r.Kernel, r.Variant)), points: []point{pointOf(r, spec)}})
	}
	c.bars = c.firstOf(c.bars, maxBars)
}

func (c *chart) firstOf(all []series, most int) []series {
	if len(all) > most {
		c.title += fmt.Sprintf(" (the first %d of %d)", most, len(all))
	}
	return all[:min(most, len(all))]
}

func (c *chart) setLines(results []record.Result, spec record.Chart, x func(record.Result) float64) {
	attributes := lineAttributes(results, spec.X, x)
	for _, rows := range grouped(indexes(results), func(row int) string { return phrases(attributes, row) }) {
		points := mapped(rows, func(row int) point {
			p := pointOf(results[row], spec)
			p.x = x(results[row])
			return p
		})
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		first := results[rows[0]]
		c.lines = append(c.lines, series{name: cmp.Or(phrases(attributes, rows[0]), joined(" ", distinct([]string{first.Kernel, first.Variant})...)), points: points})
	}
	c.lines = c.firstOf(c.lines, maxLines)
}

// lineAttributes picks what tells lines apart. A size or a geometry often just follows x, so it counts
// only where a line would otherwise have two points at one x.
func lineAttributes(results []record.Result, xName string, x func(record.Result) float64) []attribute {
	var chosen, optional []attribute
	for _, f := range varying(attributesOf(results)) {
		switch {
		case f.parameter && f.header == xName:
		case f.parameter && (f.numeric || isGeometry(f.header)):
			optional = append(optional, f)
		default:
			chosen = append(chosen, f)
		}
	}
	places := func(attributes []attribute) int {
		return len(grouped(indexes(results), func(row int) string { return phrases(attributes, row) + " " + exact(x(results[row])) }))
	}
	for _, f := range optional {
		if with := append(slices.Clone(chosen), f); places(with) > places(chosen) {
			chosen = with
		}
	}
	return chosen
}
