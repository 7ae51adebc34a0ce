package report

import (
	"math"
	"slices"
	"testing"

	"cudakit/internal/result/record"
)

func names(all []series) []string { return mapped(all, func(s series) string { return s.name }) }

func TestASweepHasALineForEachVariant(t *testing.T) {
	r := sweepRecord()
	c := sweepChart(r.Results, r)
	if !slices.Equal(names(c.lines), []string{"simple", "tuned"}) || *c.peak != 3000 {
		t.Fatalf("got %+v", c)
	}
	if len(c.lines[0].points) != 4 {
		t.Errorf("the failed case is drawn: %v", c.lines[0].points)
	}
	if p, want := c.lines[1].points[4], r.Results[9]; p.x != float64(want.Bytes) || p.y != *want.GBPerS || p.low >= p.y || p.high <= p.y {
		t.Errorf("the last point is %+v", p)
	}
}

func TestOneSizeIsBarsEvenInSeveralTypes(t *testing.T) {
	c := sweepChart([]record.Result{
		timed("add", "tuned", record.Params{"n": 100, "dtype": "f32"}, 1200, 2),
		timed("add", "tuned", record.Params{"n": 100, "dtype": "f64"}, 2400, 3),
	}, exampleRecord())
	if !slices.Equal(names(c.bars), []string{"dtype=f32", "dtype=f64"}) || c.lines != nil {
		t.Errorf("got %+v", c)
	}
}

func TestLinesSplitOnlyOnParametersThatDoNotFollowX(t *testing.T) {
	var results []record.Result
	for _, n := range []int{10, 20} {
		for _, stride := range []int{1, 2} {
			results = append(results, timed("copy", "strided", record.Params{"n": n, "stride": stride, "span": n * stride}, 80, 2))
		}
	}
	c := experimentChart(record.Chart{X: "stride", Y: "time_us"}, results, exampleRecord())
	if got := names(c.lines); !slices.Equal(got, []string{"n=10", "n=20"}) {
		t.Errorf("got %q", got)
	}
}

func TestAResultWithoutXIsALevelLine(t *testing.T) {
	r := experimentRecord()
	c := experimentChart(r.Experiments[0].Charts[0], r.Results[:5], r)
	if !slices.Equal(names(c.lines), []string{"grid-stride", "tuned"}) || !math.IsNaN(c.lines[1].points[0].x) {
		t.Errorf("got %+v", c.lines)
	}
}

func TestAPeakThatIsNotANumberIsLeftOut(t *testing.T) {
	r := sweepRecord()
	r.Devices[0].PeakGBPerS = new(math.NaN())
	if c := sweepChart(r.Results, r); c.peak != nil {
		t.Errorf("got a peak of %v", *c.peak)
	}
}
