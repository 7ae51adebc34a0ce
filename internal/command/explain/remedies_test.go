package explain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

func TestARegisterCapLetsMoreBlocksFit(t *testing.T) {
	for _, c := range []struct {
		shape
		want int
	}{
		{shape{threads: 256, blocksPerSM: 2, occupancy: 0.25, registers: 128, limitedBy: "registers"}, 80},
		{shape{threads: 96, blocksPerSM: 5, occupancy: 0.23, registers: 128, limitedBy: "registers"}, 80}, // with 96 only 6 blocks fit
		{shape{threads: 1024, blocksPerSM: 1, occupancy: 0.5, registers: 40, limitedBy: "registers"}, 32},
		{shape{threads: 256, blocksPerSM: 2, occupancy: 0.25, registers: 128, limitedBy: "shared memory"}, 0},
		{shape{threads: 256, blocksPerSM: 8, occupancy: 1, registers: 32, limitedBy: "registers"}, 0},
	} {
		if got := c.registerCap(); got != c.want {
			t.Errorf("%+v gets a cap of %d, want %d", c.shape, got, c.want)
		}
	}
}

func TestWhatBecomesOfARemedy(t *testing.T) {
	passed := func(registers int, interval *record.Interval) runner.Tried {
		return runner.Tried{Result: record.Result{
			Status: record.OK, Verified: record.VerifiedFull,
			Resources: &record.Resources{Registers: registers}, Speedup: &record.Ratio{Ratio: 1.2, Interval: interval},
		}}
	}
	clearGain := &record.Interval{Low: 1.1, High: 1.3}
	for _, c := range []struct {
		runner.Tried
		want string
	}{
		{passed(80, clearGain), "offered: true"},
		{passed(80, &record.Interval{Low: 0.9, High: 1.5}), "offered: false"},
		{passed(80, nil), "offered: false"},
		{passed(128, clearGain), "ruled out: the kernel keeps its registers"},
		{runner.Tried{Err: errors.New("k.cu does not compile"), Cause: record.CauseCompile}, "ruled out: k.cu does not compile"},
		{runner.Tried{Err: frontend.ErrNoSetting, Cause: record.CauseExcluded}, "not listed"},
	} {
		run := func(context.Context, runner.Batch) ([]runner.Tried, error) {
			return []runner.Tried{passed(128, nil), c.Tried}, nil
		}
		r := &record.Result{TimeUS: new(100.0), Explanation: &record.Explanation{}}
		tryRemedies(t.Context(), run, r, frontend.Source{}, []remedy{{nvccFlag: "-maxrregcount=80"}}, 0)
		got := "not listed"
		if len(r.Tried) > 0 {
			got = fmt.Sprint("offered: ", r.Tried[0].Offered)
		} else if rejected := r.Explanation.Rejected; len(rejected) > 0 {
			got = "ruled out: " + rejected[0].Reason
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
