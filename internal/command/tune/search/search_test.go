package search

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"
)

// drive runs a search with two batches in flight, and returns the points in order. It fails the test
// on a point that is repeated or not valid.
func drive(t testing.TB, space Space, seed uint64, budget int, timeOf func([]int) float64) (tried [][]int) {
	t.Helper()
	s, seen := New(space, seed), map[string]bool{}
	for running := s.Next(min(Batch, budget)); len(running) > 0; {
		next := s.Next(budget - len(tried) - len(running))
		for _, point := range running {
			if seen[key(point)] || !inRange(point, space.Sizes) || !space.allows(point) {
				t.Fatalf("%v is repeated or not valid", point)
			}
			seen[key(point)], tried = true, append(tried, point)
			s.Tell(point, timeOf(point))
		}
		running = next
	}
	return tried
}

// bowl has the time 1 at centre, and each parameter multiplies it on the way out.
func bowl(centre ...int) func([]int) float64 {
	return func(point []int) float64 {
		time := 1.0
		for i, c := range centre {
			time *= 1 + 0.05*math.Pow(math.Abs(float64(point[i]-c)), 1.5)
		}
		return time
	}
}

func multiplesOf(step, count int) (values []string) {
	for i := range count {
		values = append(values, strconv.Itoa(step*(i+1)))
	}
	return values
}

// tied is 10^9 settings, of which about one in 50,000 meets three equations.
var tied = Space{Sizes: slices.Repeat([]int{10}, 9), Valid: func(p []int) bool {
	return p[0]+1 == (p[1]+1)*(p[2]+1) && p[3]+1 == (p[4]+1)*(p[5]+1) && p[6]+1 == (p[7]+1)*(p[8]+1)
}}

// Random choice would find each of these optima in 3 searches of 100 at most.
func TestFindsTheOptimum(t *testing.T) {
	for _, c := range []struct {
		name   string
		space  Space
		budget int
		timeOf func([]int) float64
	}{
		{"smooth", Space{Sizes: []int{10, 10, 10, 10}}, 60, bowl(2, 7, 4, 9)},
		{"idle parameters", Space{Sizes: slices.Repeat([]int{10}, 9)}, 100, bowl(2, 7, 4, 9)},
		{"rare valid points", tied, 150, bowl(5, 1, 2, 7, 3, 1, 3, 1, 1)},
		{"values in no order", Space{Sizes: []int{8, 8, 8, 8}}, 120, func(p []int) float64 {
			return bowl(3, 3, 3, 3)([]int{p[0] * 5 % 8, p[1] * 3 % 8, p[2] * 5 % 8, p[3]})
		}},
		{"failures beside the best", Space{Sizes: []int{10, 10, 10, 10}}, 100, func(p []int) float64 {
			if p[0]+p[1] > 9 {
				return math.NaN()
			}
			return bowl(2, 7, 4, 9)(p)
		}},
		{"powers of two are not best", Space{Sizes: []int{16, 16, 16}, Values: slices.Repeat([][]string{multiplesOf(32, 16)}, 3)},
			100, bowl(5, 11, 9)},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(2) {
				tried := drive(t, c.space, seed, c.budget, c.timeOf)
				if len(tried) != c.budget || !slices.ContainsFunc(tried, func(p []int) bool { return c.timeOf(p) == 1 }) {
					t.Errorf("seed %d missed the optimum in %d settings", seed, len(tried))
				}
			}
		})
	}
}

// Idle parameters offer endless variants of a leader, all predicted to beat a step from it.
func TestLeavesPowersOfTwoAmongIdleParameters(t *testing.T) {
	for name, c := range map[string]struct {
		step int
		best [3]int
	}{
		"tiles":  {1, [3]int{3, 4, 5}},
		"larger": {1, [3]int{7, 6, 9}},
		"blocks": {32, [3]int{96, 192, 128}},
	} {
		space := Space{Sizes: slices.Repeat([]int{10}, 9), Values: slices.Repeat([][]string{multiplesOf(c.step, 10)}, 9)}
		timeOf := func(p []int) float64 {
			time := 100.0
			for i, slope := range []float64{30, 16, 2} {
				time += slope * math.Abs(float64(p[i]+1-c.best[i]/c.step))
			}
			return time
		}
		for seed := range uint64(4) {
			if !slices.ContainsFunc(drive(t, space, seed, 120, timeOf), func(p []int) bool { return timeOf(p) == 100 }) {
				t.Errorf("%s: seed %d missed the optimum", name, seed)
			}
		}
	}
}

func TestStartsWithPowersOfTwo(t *testing.T) {
	space := Space{Sizes: []int{32, 4, 4}, Values: [][]string{multiplesOf(32, 32), multiplesOf(1, 4), {"a", "b", "c", "d"}}}
	for _, point := range New(space, 1).Next(Batch) {
		if !slices.Contains([]int{0, 1, 3, 7, 15, 31}, point[0]) {
			t.Errorf("began with %s", space.Values[0][point[0]])
		}
	}
}

func TestGivesEveryPointOnce(t *testing.T) {
	same := func([]int) float64 { return 2 }
	for name, c := range map[string]struct {
		space  Space
		timeOf func([]int) float64
		want   int
	}{
		"more than the model holds": {Space{Sizes: []int{20, 15}}, bowl(3, 3), 300},
		"equal times":               {Space{Sizes: []int{5, 1, 6}}, same, 30},
		"all fail":                  {Space{Sizes: []int{5, 6}}, func([]int) float64 { return math.NaN() }, 30},
		"impossible times":          {Space{Sizes: []int{5, 6}}, func(p []int) float64 { return float64(p[0] - 2) }, 30},
		"scattered":                 {Space{Sizes: []int{500, 500}, Valid: func(p []int) bool { return (p[0]*500+p[1])%50_021 == 7 }}, same, 5},
		"none valid":                {Space{Sizes: []int{5, 6}, Valid: func([]int) bool { return false }}, same, 0},
		"no values":                 {Space{Sizes: []int{5, 0}}, same, 0},
		"no parameters":             {Space{}, same, 1},
	} {
		if got := len(drive(t, c.space, 1, 1000, c.timeOf)); got != c.want {
			t.Errorf("%s: got %d points, want %d", name, got, c.want)
		}
	}
}

func TestSeedRepeatsTheSearch(t *testing.T) {
	run := func(seed uint64, backwards bool) (tried [][]int) {
		s := New(Space{Sizes: []int{10, 10, 10}}, seed)
		for range 8 {
			batch := s.Next(Batch)
			tried = append(tried, batch...)
			if backwards {
				slices.Reverse(batch)
			}
			for _, point := range batch {
				s.Tell(point, bowl(2, 7)(point))
			}
		}
		return tried
	}
	if !reflect.DeepEqual(run(1, false), run(1, true)) {
		t.Error("one seed gave two searches")
	}
	if reflect.DeepEqual(run(1, false), run(2, false)) {
		t.Error("two seeds gave one search")
	}
}

func TestGoesOnFromEarlierResults(t *testing.T) {
	space := Space{Sizes: []int{10, 12}}
	s := New(space, 1)
	if got := len(s.Next(0)) + len(New(space, 1).Next(Batch)); got != firstBatch {
		t.Errorf("the first batch has %d points", got)
	}
	points, _ := Enumerate(space, 110)
	for _, point := range append(points, []int{10, 0}, []int{1}) {
		s.Tell(point, 1+float64(point[0]))
	}
	batch := s.Next(100)
	if len(batch) != Batch {
		t.Errorf("after 110 results, a batch has %d points", len(batch))
	}
	for _, point := range batch {
		if point[0] != 9 || point[1] < 2 {
			t.Errorf("%v was told already", point)
		}
	}
}

func TestHugeSpacesCostLittle(t *testing.T) {
	for name, space := range map[string]Space{
		"tied":          tied,
		"one parameter": {Sizes: []int{1e9}},
		"past 2^64":     {Sizes: slices.Repeat([]int{1000}, 12)},
		"small corner":  {Sizes: []int{1000, 1000, 1000}, Valid: func(p []int) bool { return (p[0]+1)*(p[1]+1)*(p[2]+1) <= 64 }},
	} {
		checks, allows := 0, space.allows
		counted := Space{Sizes: space.Sizes, Valid: func(p []int) bool { checks++; return allows(p) }}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		batch := New(counted, 1).Next(Batch)
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; len(batch) != firstBatch || checks > 200_000 || bytes > 4<<20 {
			t.Errorf("%s: %d points took %d checks and %d bytes", name, len(batch), checks, bytes)
		}
		if tried := drive(t, space, 1, 20, bowl(3)); len(tried) != 20 {
			t.Errorf("%s: the search ended after %d points", name, len(tried))
		}
	}
}

func TestEnumerate(t *testing.T) {
	space := Space{Sizes: []int{2, 3}, Valid: func(p []int) bool { return p[0] != p[1] }}
	want := [][]int{{0, 1}, {0, 2}, {1, 0}, {1, 2}}
	for most := range 6 {
		if got, complete := Enumerate(space, most); !slices.EqualFunc(got, want[:min(most, 4)], slices.Equal) || complete != (most >= 4) {
			t.Errorf("up to %d: got %v, %v", most, got, complete)
		}
	}
	checks := 0
	if _, complete := Enumerate(Space{Sizes: tied.Sizes, Valid: func([]int) bool { checks++; return false }}, 5); complete || checks != MaxChecks {
		t.Errorf("a huge space: complete is %v after %d checks", complete, checks)
	}
}

// BenchmarkNext times a batch in spaces of 10^9 settings.
func BenchmarkNext(b *testing.B) {
	for name, space := range map[string]Space{"free": {Sizes: tied.Sizes}, "tied": tied} {
		for _, results := range []int{0, 300} {
			told := drive(b, space, 1, results, bowl(5, 1, 2, 7, 3, 1, 3, 1, 1))
			b.Run(name+"/"+strconv.Itoa(results), func(b *testing.B) {
				for seed := uint64(0); b.Loop(); seed++ {
					s := New(space, seed)
					for _, point := range told {
						s.Tell(point, bowl(5, 1, 2, 7, 3, 1, 3, 1, 1)(point))
					}
					s.Next(Batch)
				}
			})
		}
	}
}
