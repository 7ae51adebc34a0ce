package tune

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
)

func values(count int) string {
	var list []string
	for i := range count {
		list = append(list, fmt.Sprint(i))
	}
	return strings.Join(list, ", ")
}

// Each kernel has the settings A=0 to A=19, of which a later one is faster unless it says otherwise.
func TestWhoWins(t *testing.T) {
	for _, c := range []struct {
		name         string
		change       func(a int, b *behaviour)
		hasReference bool
		best, passed string
	}{
		{name: "all are right", change: func(int, *behaviour) {}, best: "A:19", passed: "map[]"},
		{name: "rounding differs", change: func(a int, b *behaviour) { b.output = float64(a) / 2000 }, best: "A:19", passed: "map[]"},
		{name: "every cause", best: "A:13", passed: "map[compile:1 fault:1 hang:1 launch:1 leak:1 wrong:1]", change: func(a int, b *behaviour) {
			if a > 13 {
				b.cause = record.Causes()[a-13]
			}
		}},
		{name: "the first and the fastest are wrong", best: "A:18", passed: "map[outvoted:2]", change: func(a int, b *behaviour) {
			if a == 0 || a == 19 {
				b.output = 5
			}
		}},
		{name: "most are wrong, each in its own way", best: "A:2", passed: "map[outvoted:17]", change: func(a int, b *behaviour) {
			b.output = float64(max(0, a-2))
		}},
		{name: "most leave the same part unwritten", best: "A:5", passed: "map[outvoted:14]", change: func(a int, b *behaviour) {
			if a > 5 {
				b.output, b.unwritten = 5, 100
			}
		}},
		{name: "half and half", best: "none", passed: "map[]", change: func(a int, b *behaviour) { b.output = float64(a % 2) }},
		{name: "all the leaders are wrong in one element", best: "A:13", passed: "map[wrong:6]", change: func(a int, b *behaviour) {
			if a > 13 {
				b.detail = 1
			}
		}},
		{name: "the leaders fail only the full checks", hasReference: true, best: "A:7", passed: "map[wrong:12]", change: func(a int, b *behaviour) {
			if a > 7 {
				b.lateCause = record.CauseWrong
			}
		}},
		{name: "the leaders are fast only on used buffers", best: "A:13", passed: "map[]", change: func(a int, b *behaviour) {
			if a > 13 {
				b.finalTime = 500
			}
		}},
		{name: "none is right", hasReference: true, best: "none", passed: "map[wrong:20]", change: func(_ int, b *behaviour) { b.cause = record.CauseWrong }},
	} {
		t.Run(c.name, func(t *testing.T) {
			gpu := &fakeGPU{hasReference: c.hasReference, kernel: func(v map[string]int) behaviour {
				b := behaviour{time: float64(100 - 3*v["A"])}
				c.change(v["A"], &b)
				return b
			}}
			r, err := gpu.search(t, macros(t, "A="+values(20)), Options{}, nil)
			if best, passed := settingAt(r, r.Tuning.Best), fmt.Sprint(r.Tuning.PassedOver); best != c.best || passed != c.passed {
				t.Errorf("%s won, and passed over were %s; want %s and %s", best, passed, c.best, c.passed)
			}
			if (failure.KindOf(err) == failure.Wrong) != (c.best == "none") || (err == nil) == (c.best == "none") {
				t.Errorf("the error is %v", err)
			}
			if warned := r.Warnings.Has(record.CodePassedOver); warned != (strings.Contains(c.passed, "wrong") || strings.Contains(c.passed, "outvoted")) {
				t.Errorf("the warnings are %q", r.Warnings)
			}
		})
	}
}

func TestAWrongReferenceIsOutvotedByFullComparisons(t *testing.T) {
	// Each has bits of its own, so the fastest that is no leader becomes the reference.
	gpu := &fakeGPU{kernel: func(v map[string]int) behaviour {
		return behaviour{time: float64(100 - 3*v["A"]), output: float64(v["A"]) / 2000, detail: map[int]float64{14: 1}[v["A"]]}
	}}
	r, err := gpu.search(t, macros(t, "A="+values(20)), Options{}, nil)
	if err != nil || settingAt(r, r.Tuning.Best) != "A:19" || r.Results[14].Trial.Cause != record.CauseWrong || len(r.Tuning.PassedOver) != 1 || r.Tuning.PassedOver[record.CauseWrong] != 1 {
		t.Errorf("%s won, with %v passed over and the error %v", settingAt(r, r.Tuning.Best), r.Tuning.PassedOver, err)
	}
}

func TestTwoThatDifferHaveNoWinner(t *testing.T) {
	gpu := &fakeGPU{kernel: func(v map[string]int) behaviour { return behaviour{time: 10, detail: float64(v["A"])} }}
	if r, err := gpu.search(t, macros(t, "A=0,1"), Options{}, nil); r.Tuning.Best != nil || !strings.Contains(fmt.Sprint(err), "--reference") {
		t.Errorf("%s won, with the error %v", settingAt(r, r.Tuning.Best), err)
	}
}

func TestSizesTiesAndGain(t *testing.T) {
	times := map[int][]float64{100: {8, 1, 2, 2.01, 9, 0.1}, 200: {8, 9, 2, 2.01, 1, 0.1}}
	gpu := &fakeGPU{hasReference: true, kernel: func(v map[string]int) behaviour {
		if v["n"] == 0 {
			return behaviour{}
		} else if v["A"] == 5 && v["n"] == 200 {
			return behaviour{cause: record.CauseWrong}
		}
		return behaviour{time: times[v["n"]][v["A"]]}
	}}
	s := macros(t, "A="+values(6))
	s.Sizes = []string{"100, 200"}
	r, err := gpu.search(t, s, Options{}, nil)
	got := r.Tuning
	if winners := settingAt(r, got.Best) + settingAt(r, got.BestBySize[0]) + settingAt(r, got.BestBySize[1]); err != nil || winners != "A:2A:1A:4" {
		t.Fatalf("the winners are %s, with the error %v", winners, err)
	}
	if !got.Top[1].Ties || got.Top[2].Ties || math.Abs(*got.Gain-4) > 1e-9 {
		t.Errorf("the leaders are %+v, and the gain is %v", got.Top, *got.Gain)
	}
}

func bowl(v map[string]int) behaviour {
	b := behaviour{time: 100}
	for i, name := range []string{"A", "B", "C"} {
		b.time += math.Abs(float64(v[name]-3-i)) * float64(30-14*i)
	}
	return b
}

func TestSettingsShareABuild(t *testing.T) {
	gpu, s := &fakeGPU{kernel: bowl}, macros(t, "A=1,2,3", "B=1,2")
	s.Blocks, s.Where = []string{"32..256"}, []string{"A*B != 2 && block > 32"}
	if r, err := gpu.search(t, s, Options{}, nil); err != nil || gpu.compiles != 4 || r.Tuning.Tried != 12 {
		t.Errorf("%d compiles for %d settings, with the error %v", gpu.compiles, r.Tuning.Tried, err)
	}
}

func TestAGuidedSearchKeepsToItsBudgetAndItsSeed(t *testing.T) {
	s := macros(t, "A="+values(10), "B="+values(10), "C="+values(10))
	for _, name := range []string{"D", "E", "F", "G", "H", "I"} {
		s.Defines = append(s.Defines, name+"="+values(10))
	}
	orders := map[string]bool{}
	for _, seed := range []string{"1", "1", "2"} {
		s.Seeds = []string{seed}
		r, err := (&fakeGPU{kernel: bowl}).search(t, s, Options{Budget: Budget{Settings: 120}}, nil)
		if err != nil || r.Tuning.Tried != 120 || !r.Tuning.Guided || r.Tuning.Top[0].TimeUS > 104 || !strings.HasPrefix(settingAt(r, r.Tuning.First), "A:0 B:0") {
			t.Fatalf("%+v, with the error %v", r.Tuning, err)
		}
		var order string
		for i := range r.Results {
			order += settingAt(r, &i)
		}
		orders[order] = true
	}
	if len(orders) != 2 {
		t.Errorf("two seeds gave %d searches", len(orders))
	}
	if r, err := (&fakeGPU{kernel: bowl}).search(t, s, Options{Budget: Budget{Time: time.Nanosecond}}, nil); err != nil || r.Tuning.Best == nil || r.Tuning.Tried > 16 {
		t.Errorf("with no time: %+v, and the error %v", r.Tuning, err)
	}
}

func TestResume(t *testing.T) {
	for _, budget := range []Budget{{}, {Settings: 40}} {
		s, o := macros(t, "A="+values(10), "B="+values(10)), Options{Budget: budget}
		before := &fakeGPU{kernel: bowl, stopAfter: 21}
		half, err := before.search(t, s, o, nil)
		if failure.KindOf(err) != failure.Interrupted || half.Tuning.Finished || half.Tuning.Best != nil || len(half.Results) != 21 {
			t.Fatalf("%+v, with the error %v", half.Tuning, err)
		}
		if _, err := (&fakeGPU{kernel: bowl, header: "edited"}).search(t, s, o, half); !strings.Contains(fmt.Sprint(err), "a header") {
			t.Errorf("after a header's change: %v", err)
		}
		after := &fakeGPU{kernel: bowl}
		whole, err := after.search(t, s, o, half)
		all := slices.Sorted(slices.Values(append(before.screened, after.screened...)))
		if want := map[int]int{0: 100, 40: 40}[budget.Settings]; err != nil || len(all) != want || len(slices.Compact(all)) != want || settingAt(whole, whole.Tuning.Best) != "A:3 B:4" {
			t.Errorf("%d settings were screened and %s won, with the error %v", len(all), settingAt(whole, whole.Tuning.Best), err)
		}
		again := &fakeGPU{kernel: bowl}
		if r, err := again.search(t, s, o, whole); err != nil || len(again.batches) > 0 || *r.Tuning.Best != *whole.Tuning.Best {
			t.Errorf("a finished search ran %v, with the error %v", again.batches, err)
		}
		if err := os.WriteFile(s.Files[0], []byte("edited"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := again.search(t, s, o, half); !strings.Contains(fmt.Sprint(err), "the source has changed") {
			t.Errorf("after an edit: %v", err)
		}
	}
}

func TestShardsVoteAgainWhenMerged(t *testing.T) {
	// All of the first shard are wrong alike, and fast.
	s, shards := macros(t, "A="+values(12)), []*record.Record{}
	for index := 1; index <= 3; index++ {
		gpu := &fakeGPU{kernel: func(v map[string]int) behaviour {
			if v["A"]%3 == 0 {
				return behaviour{time: 1, output: 5}
			}
			return behaviour{time: float64(100 - v["A"])}
		}}
		r, err := gpu.search(t, s, Options{Shard: record.Shard{Index: index, Count: 3}}, nil)
		shards = append(shards, r)
		if err != nil || len(gpu.screened) != 4 {
			t.Fatalf("shard %d screened %v, with the error %v", index, gpu.screened, err)
		}
	}
	merged, err := record.MergeShards(shards)
	if err != nil {
		t.Fatal(err)
	}
	Merge(merged, shards)
	merged = reloaded(t, merged)
	if settingAt(merged, merged.Tuning.Best) != "A:11" || *merged.Tuning.Best != 11 || merged.Tuning.PassedOver[record.CauseOutvoted] != 4 {
		t.Errorf("%s won, with %v passed over", settingAt(merged, merged.Tuning.Best), merged.Tuning.PassedOver)
	}
}

func TestWhichArgumentsAreSizes(t *testing.T) {
	s := macros(t)
	s.Sizes, s.Args = []string{"p*q"}, []string{"p=4,8", "q=r*2", "r=1,2", "rows=1,2", "alpha=0.5,2", "chunk=1,2", "parts=1,2", "tmp=scratch:parts", "k=1,2", "stride=1,2"}
	r := &record.Record{}
	if _, err := New(jobOf(s), Options{TunedArgs: []string{"k"}, SizeArgs: []string{"stride"}}, r); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, p := range r.Tuning.Parameters {
		names = append(names, p.Name)
	}
	if got := fmt.Sprint(names, r.Tuning.Sizes[:1]); got != "[chunk parts k] [p=4 r=1 rows=1 alpha=0.5 stride=1]" {
		t.Error(got)
	}
}

// The settings with a flag are half of all, and faster.
func TestTheSeedOfABuiltinSeedsItsSearch(t *testing.T) {
	s, err := builtinSpace(job.Job{Builtin: "add", Params: map[string]string{"seed": "7,8"}})
	if err != nil {
		t.Fatal(err)
	}
	if seed, _ := s.Seed(); seed != 7 {
		t.Errorf("the seed is %d", seed)
	}
}

func TestAFlagMustKeepTheResult(t *testing.T) {
	for _, c := range []struct {
		name, values   string
		output, detail float64
		best, command  string
	}{
		{name: "the same", values: "0,1,2", best: "-Xptxas -O1:on A:2", command: "-D A=2 --nvcc-flag -Xptxas --nvcc-flag -O1"},
		{name: "far off", values: "0,1,2", output: 5, best: "-Xptxas -O1:off A:2", command: "-D A=2"},
		{name: "off in one element", values: "0,1,2", detail: 1, best: "-Xptxas -O1:off A:2", command: "-D A=2"},
		{name: "alone, and off in one element", values: "2", detail: 1, best: "-Xptxas -O1:off", command: "-D A=2"},
	} {
		gpu := &fakeGPU{kernel: func(v map[string]int) behaviour {
			if v["flags"] > 0 {
				return behaviour{time: float64(50 - 3*v["A"]), output: c.output, detail: c.detail}
			}
			return behaviour{time: float64(100 - 3*v["A"])}
		}}
		source := macros(t, "A="+c.values)
		source.TryFlags = []string{"-Xptxas -O1"}
		r, err := gpu.search(t, source, Options{}, nil)
		if err != nil {
			t.Fatal(c.name, err)
		}
		best, command := settingAt(r, r.Tuning.Best), strings.ReplaceAll(strings.Join(r.Tuning.Command[2:], " "), "--define", "-D")
		if best != c.best || command != c.command {
			t.Errorf("%s: %s won, with %s", c.name, best, command)
		}
	}
}

func TestSettingsThatNeedTheirFlagVoteAmongThemselves(t *testing.T) {
	gpu := &fakeGPU{kernel: func(v map[string]int) behaviour {
		switch {
		case v["flags"] == 0:
			return behaviour{cause: record.CauseCompile}
		case v["A"] == 3:
			return behaviour{time: 1, output: 5}
		}
		return behaviour{time: float64(100 - 3*v["A"])}
	}}
	source := macros(t, "A="+values(4))
	source.TryFlags = []string{"-rdc=true"}
	r, err := gpu.search(t, source, Options{}, nil)
	if best := settingAt(r, r.Tuning.Best); err != nil || best != "-rdc=true:on A:2" {
		t.Errorf("%s won, with the error %v", best, err)
	}
}
