package report

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
)

const maxTicks = 10

func styleAxis(axis *plot.Axis) {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans, sans
	axis.Label.TextStyle.Color, axis.Tick.Label.Color = rgb(0x5f6b7a), rgb(0x1c2430)
	axis.Color, axis.Tick.Color = rgb(0xaab3bf), rgb(0xaab3bf)
	axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 6, 4
}

// setValueAxis spans every interval and the peak, from zero unless it is logarithmic.
func (c *chart) setValueAxis(axis *plot.Axis) {
	var values []float64
	for _, p := range c.points() {
		values = append(values, p.low, p.high)
	}
	if c.peak != nil {
		values = append(values, *c.peak)
	}
	axis.Label.Text = shortened(c.yLabel)
	low, high := slices.Min(values), slices.Max(values)
	if c.logY {
		axis.Min = math.Pow(10, math.Floor(math.Log10(low/1.1)))
		axis.Max = max(10*axis.Min, high*math.Pow(high/axis.Min, 0.1))
		setLogScale(axis, 10, reading)
		return
	}
	axis.Min, axis.Max = min(0, low), max(0, high)
	axis.Max += 0.08 * (axis.Max - axis.Min)
	if axis.Max == axis.Min {
		axis.Max = 1
	}
	setLinearScale(axis, reading)
}

func (c *chart) setParameterAxis(axis *plot.Axis) {
	xs := filtered(mapped(c.points(), func(p point) float64 { return p.x }), func(x float64) bool { return !math.IsNaN(x) })
	if len(xs) == 0 {
		xs = []float64{1}
	}
	axis.Label.Text = shortened(c.xLabel)
	low, high := slices.Min(xs), slices.Max(xs)
	if c.logX {
		axis.Min, axis.Max = low/1.2, high*1.2
		setLogScale(axis, 2, c.xTick)
		if len(axis.Tick.Marker.Ticks(low, high)) < 2 {
			setTicks(axis, []float64{low, high}, c.xTick)
		}
		return
	}
	margin := max(0.03*(high-low), 1e-6*math.Abs(high), 1e-18)
	axis.Min, axis.Max = low-margin, high+margin
	setLinearScale(axis, reading)
}

// setNameAxis lists the bars from the top down.
func (c *chart) setNameAxis(axis *plot.Axis) {
	var ticks plot.ConstantTicks
	for i, bar := range c.bars {
		ticks = append(ticks, plot.Tick{Value: float64(-i), Label: shortened(bar.name) + " "})
	}
	axis.Min, axis.Max = 0.4-float64(len(c.bars)), 0.6
	axis.Tick.Marker, axis.Tick.Length = ticks, 0
}

// shortened cuts from the middle, since names tend to differ at their ends.
func shortened(name string) string {
	const half = 28
	characters := []rune(printable(name))
	if len(characters) > 2*half+1 {
		characters = slices.Concat(characters[:half], []rune("…"), characters[len(characters)-half:])
	}
	return string(characters)
}

// setLinearScale puts ticks at multiples of 1, 2 or 5.
func setLinearScale(axis *plot.Axis, label func(float64) string) {
	width := axis.Max - axis.Min
	decade := math.Pow(10, math.Floor(math.Log10(width/maxTicks)))
	step := 10 * decade
	for _, multiple := range []float64{5, 2} {
		if width/(multiple*decade) < maxTicks {
			step = multiple * decade
		}
	}
	var values []float64
	for i := math.Ceil(axis.Min / step); i*step <= axis.Max; i++ {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(i*step, 'g', 12, 64), 64) // 0.3, not 0.30000000000000004
		values = append(values, rounded)
	}
	setTicks(axis, values, label)
}

func setLogScale(axis *plot.Axis, base float64, label func(float64) string) {
	exponent := func(v float64) float64 { return math.Log2(v) / math.Log2(base) }
	first, last := math.Ceil(exponent(axis.Min)-1e-9), math.Floor(exponent(axis.Max)+1e-9)
	var values []float64
	for power := first; power <= last; power += math.Ceil((last - first + 1) / maxTicks) {
		values = append(values, math.Pow(base, power))
	}
	axis.Scale = plot.LogScale{}
	setTicks(axis, values, label)
}

func setTicks(axis *plot.Axis, values []float64, label func(float64) string) {
	axis.Tick.Marker = plot.ConstantTicks(mapped(values, func(v float64) plot.Tick { return plot.Tick{Value: v, Label: label(v)} }))
}
