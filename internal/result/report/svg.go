package report

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	chartWidth  vg.Length = 720
	linesHeight vg.Length = 310
	barPitch    vg.Length = 20
)

// stroke is how a line is drawn, in the plot and in its legend.
type stroke struct {
	color   color.RGBA
	pattern string // as CSS names it
}

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func seriesStroke(i int) stroke {
	palette := [...]uint32{0x2a6fbb, 0xe07b00, 0x1b9e77, 0xc9364a, 0x8560c4, 0x8c613c, 0x3fb4d8, 0xd873b5}
	patterns := [...]string{"solid", "dashed", "dotted"}
	return stroke{rgb(palette[i%len(palette)]), patterns[i/len(palette)%len(patterns)]}
}

func peakStroke() stroke { return stroke{rgb(0x5f6b7a), "dashed"} }

func (s stroke) style(width vg.Length) draw.LineStyle {
	dashes := map[string][]vg.Length{"dashed": {5, 3}, "dotted": {1.5, 2}}
	return draw.LineStyle{Color: s.color, Width: width, Dashes: dashes[s.pattern]}
}

// painter lets a function draw on a plot whose axes are already set.
type painter func(draw.Canvas, *plot.Plot)

func (paint painter) Plot(canvas draw.Canvas, p *plot.Plot) { paint(canvas, p) }

func (c *chart) writeSVG(out *bytes.Buffer) error {
	p, grid := plot.New(), plotter.NewGrid()
	styleAxis(&p.X)
	styleAxis(&p.Y)
	grid.Horizontal.Color, grid.Vertical.Color = rgb(0xe2e6ec), rgb(0xe2e6ec)
	height := linesHeight
	if len(c.bars) > 0 {
		height = 50 + barPitch*vg.Length(len(c.bars))
		grid.Horizontal.Color = nil
		c.setValueAxis(&p.X)
		c.setNameAxis(&p.Y)
		p.Add(grid, painter(c.paintBars))
	} else {
		c.setValueAxis(&p.Y)
		c.setParameterAxis(&p.X)
		p.Add(grid, painter(c.paintLines))
	}
	return writePlot(out, p, height, c.title)
}

func writePlot(out *bytes.Buffer, p *plot.Plot, height vg.Length, title string) error {
	canvas := vgsvg.New(chartWidth, height)
	p.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -4))
	var file bytes.Buffer
	if _, err := canvas.WriteTo(&file); err != nil {
		return err
	}
	// A file's prologue and fixed size have no place inside a page.
	_, drawing, _ := bytes.Cut(file.Bytes(), []byte("<g"))
	fmt.Fprintf(out, `<svg viewBox="0 0 %g %g" role="img" aria-label="%s">`+"\n<g%s", chartWidth, height, htmlText(title), drawing)
	return nil
}

func (c *chart) paintLines(canvas draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&canvas)
	level := func(s stroke, y float64) {
		canvas.StrokeLine2(s.style(1.2), canvas.Min.X, toY(y), canvas.Max.X, toY(y))
	}
	if c.peak != nil {
		level(peakStroke(), *c.peak)
	}
	for i, line := range c.lines {
		s := seriesStroke(i)
		var path []vg.Point
		for _, one := range line.points {
			if math.IsNaN(one.x) {
				level(s, one.y)
				continue
			}
			at := vg.Point{X: toX(one.x), Y: toY(one.y)}
			path = append(path, at)
			if line.steps {
				continue
			}
			canvas.DrawGlyphNoClip(draw.GlyphStyle{Color: s.color, Radius: 2.4, Shape: draw.CircleGlyph{}}, at)
			whisker(canvas, s.color, vg.Point{X: at.X, Y: toY(one.low)}, vg.Point{X: at.X, Y: toY(one.high)}, vg.Point{X: 3})
		}
		if !line.dots {
			canvas.StrokeLines(s.style(1.6), path)
		}
	}
}

func (c *chart) paintBars(canvas draw.Canvas, p *plot.Plot) {
	const halfBar = 0.33 * barPitch
	toX, toY := p.Transforms(&canvas)
	if c.peak != nil {
		canvas.StrokeLine2(peakStroke().style(1.2), toX(*c.peak), canvas.Min.Y, toX(*c.peak), canvas.Max.Y)
	}
	base := toX(max(0, p.X.Min))
	valueStyle := p.Y.Tick.Label
	valueStyle.XAlign = draw.XLeft
	for i, bar := range c.bars {
		one := bar.points[0]
		x, y := toX(one.y), toY(float64(-i))
		canvas.FillPolygon(rgb(0x5b93d0), []vg.Point{
			{X: base, Y: y - halfBar}, {X: x, Y: y - halfBar}, {X: x, Y: y + halfBar}, {X: base, Y: y + halfBar},
		})
		whisker(canvas, rgb(0x1c2430), vg.Point{X: toX(one.low), Y: y}, vg.Point{X: toX(one.high), Y: y}, vg.Point{Y: 3})
		// The value is on white, so that the peak's line does not strike it out.
		at, text := vg.Point{X: max(base, toX(one.high)) + 5, Y: y + 1}, reading(one.y)
		box := valueStyle.Rectangle(text).Add(at)
		canvas.SetColor(color.White)
		canvas.Fill(box.Path())
		canvas.FillText(valueStyle, at, text)
	}
}

// whisker draws an interval, with a cap that reaches arm to either side of each end.
func whisker(canvas draw.Canvas, ink color.Color, low, high, arm vg.Point) {
	if low != high {
		canvas.StrokeLines(draw.LineStyle{Color: ink, Width: 0.8},
			[]vg.Point{low, high}, []vg.Point{low.Sub(arm), low.Add(arm)}, []vg.Point{high.Sub(arm), high.Add(arm)})
	}
}

func (c *chart) points() []point {
	return slices.Concat(mapped(slices.Concat(c.lines, c.bars), func(s series) []point { return s.points })...)
}
