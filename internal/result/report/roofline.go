package report

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"cudakit/internal/result/record"
)

// roofline plots each kernel's rate of arithmetic against its operations for each byte of DRAM traffic.
type roofline struct {
	gbPerS float64
	roofs  []roof
	dots   []dot
}

// roof is a unit's peak.
type roof struct {
	unit      string
	gflopPerS float64
}

// dot is a kernel. One that cannot be placed has x 0, and says why in its name.
type dot struct {
	name string
	x, y float64
}

func (d *document) addRoofline(results []record.Result, names []string, device record.Device) {
	c := roofline{gbPerS: *cmp.Or(device.PeakGBPerS, new(0.0))}
	units := []string{"f32"}
	for i, r := range results {
		if r.Device != results[0].Device {
			continue // its roofs may differ
		}
		for _, k := range r.Explanation.Kernels {
			one, unit := dotOf(k, r.Explanation.Counters)
			name := names[i]
			if len(r.Explanation.Kernels) > 1 {
				name += ": " + k.Name
			}
			one.name = shortened(name) + one.name
			c.dots = append(c.dots, one)
			units = append(units, unit)
		}
	}
	for _, unit := range distinct(units) {
		if peak := device.PeakGFLOPPerS[unit]; drawable(peak, true) {
			c.roofs = append(c.roofs, roof{unit, peak})
		}
	}
	c.dots = c.dots[:min(len(c.dots), maxLines)]
	if drawable(c.gbPerS, true) && len(c.roofs) > 0 && len(c.dots) > 0 {
		d.addFigure(c.draw)
	}
}

// dotOf also returns the unit that is nearest to its peak.
func dotOf(k record.KernelProfile, counted bool) (one dot, unit string) {
	var operations float64
	for _, l := range k.Limits {
		if l.Operations != nil {
			operations += *l.Operations
			unit = cmp.Or(unit, l.Name)
		}
	}
	dram := limitNamed(k, record.LimitDRAM)
	if dram.Bytes != nil && k.TimeUS != nil {
		one.x, one.y = operations / *dram.Bytes, operations / *k.TimeUS / 1e3
	}
	switch _, listed := k.Figures["instructions"]; {
	case drawable(one.x, true) && drawable(one.y, true):
		return one, unit
	case counted && listed && operations == 0:
		return dot{name: ": no floating-point operations, so no place here" + around(" (", ifKnown(dram.Percent, wholePercent), " of DRAM's peak)")}, ""
	}
	return dot{name: ": its bytes or operations are unknown"}, ""
}

func (c roofline) draw(out *bytes.Buffer) error {
	const title = "Roofline"
	xs := mapped(c.roofs, func(r roof) float64 { return r.gflopPerS / c.gbPerS })
	ys := mapped(c.roofs, func(r roof) float64 { return r.gflopPerS })
	for _, one := range filtered(c.dots, func(one dot) bool { return one.x > 0 }) {
		xs, ys = append(xs, one.x), append(ys, one.y)
	}
	p, grid := plot.New(), plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = rgb(0xe2e6ec), rgb(0xe2e6ec)
	decadeUnder := func(v float64) float64 { return math.Pow(10, math.Floor(math.Log10(v))) }
	p.X.Min, p.X.Max = decadeUnder(min(slices.Min(xs)/1.5, xs[0]/20)), 5*slices.Max(xs)
	p.Y.Min, p.Y.Max = decadeUnder(min(slices.Min(ys)/1.5, p.X.Min*c.gbPerS)), 2.5*slices.Max(ys)
	p.X.Label.Text, p.Y.Label.Text = "operations for each byte of DRAM traffic", "GFLOP/s (higher is better)"
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		styleAxis(axis)
		setLogScale(axis, 10, reading)
	}
	p.Add(grid, painter(c.paint))
	out.WriteString("<figure>" + element("figcaption", title) + "\n")
	if err := writePlot(out, p, linesHeight, title); err != nil {
		return err
	}
	out.WriteString(`<ul class="legend">`)
	for i, one := range c.dots {
		ink, mark := seriesStroke(i).color, ""
		if one.x > 0 {
			mark = fmt.Sprintf(`<i class="dot" style="background:#%02x%02x%02x"></i>`, ink.R, ink.G, ink.B)
		}
		out.WriteString(element("li", mark+htmlText(one.name)))
	}
	out.WriteString("</ul></figure>")
	return nil
}

func (c roofline) paint(canvas draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&canvas)
	at := func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} }
	line, text := stroke{peakStroke().color, "solid"}.style(1.6), p.X.Label.TextStyle
	text.XAlign, text.YAlign = draw.XRight, draw.YBottom
	start := at(p.X.Min, p.X.Min*c.gbPerS)
	var ridge vg.Point
	for i, r := range c.roofs {
		ridge = at(r.gflopPerS/c.gbPerS, r.gflopPerS)
		end := at(p.X.Max, r.gflopPerS)
		canvas.StrokeLines(line, []vg.Point{start, ridge, end})
		// Units with one peak share a label.
		if same := filtered(c.roofs, func(other roof) bool { return other.gflopPerS == r.gflopPerS }); same[0] == c.roofs[i] {
			units := joined(" and ", mapped(same, func(r roof) string { return printable(r.unit) })...)
			canvas.FillText(text, end.Add(vg.Point{X: -4, Y: 1}), shortened(units)+", "+reading(r.gflopPerS)+" GFLOP/s")
		}
	}
	text.XAlign, text.Rotation = draw.XCenter, math.Atan2(float64(ridge.Y-start.Y), float64(ridge.X-start.X))
	canvas.FillText(text, start.Add(ridge).Scale(0.5).Add(vg.Point{Y: 3}), "DRAM, "+reading(c.gbPerS)+" GB/s")
	for i, one := range c.dots {
		if one.x > 0 {
			canvas.DrawGlyphNoClip(draw.GlyphStyle{Color: seriesStroke(i).color, Radius: 4, Shape: draw.CircleGlyph{}}, at(one.x, one.y))
		}
	}
}
