package main

import (
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

func TestAGoalIsMetOnlyIfEveryPeerWasTimedAndBeaten(t *testing.T) {
	for _, test := range []struct {
		op, device string
		times      record.Metrics
		absent     []string
		want       string
		missed     int
	}{
		{"normal", "NVIDIA H200", record.Metrics{ours: 235, writeOnly: 231, cuRAND: 475}, nil, "met 0.97; met 2.00", 0},
		{"normal", "NVIDIA H200", record.Metrics{ours: 255, writeOnly: 231, cuRAND: 475}, nil, "MISSED 0.9059 of write-only", 2},
		{"normal", "NVIDIA H200", record.Metrics{ours: 235, writeOnly: 231}, []string{cuRAND}, "met 0.97; NOT JUDGED", 1},
		{"normal", "NVIDIA H100", record.Metrics{ours: 328, writeOnly: 327, cuRAND: 475}, nil, "met 0.97", 0},
		{"add", "NVIDIA H100", record.Metrics{ours: 1000, copying: 700, cub: 1010}, []string{pyTorch}, "NOT JUDGED: 1.01 without PyTorch", 1},
		{"tensor", "NVIDIA H100", record.Metrics{ours: 1400, cuBLAS: 1390}, nil, "MISSED 0.9929 of cuBLAS", 1},
		{"transpose", "NVIDIA H100", record.Metrics{copying: 700}, nil, "NOT JUDGED", 1},
	} {
		c := &contest{Op: test.op, Count: fullSize, dtype: dtype.F32, TimesUS: test.times}
		tables, missed := sheets([]*contest{c}, test.device, test.absent)
		row := tables[0].Rows[0]
		if got := row[len(row)-1]; !strings.HasPrefix(got, test.want) || missed != test.missed {
			t.Errorf("%s with %v: got %q and %d missed, want %q and %d", test.op, test.times, got, missed, test.want, test.missed)
		}
	}
}

func TestHalfNormalsHave211MicrosecondsOnAnH100(t *testing.T) {
	for microseconds, want := range map[float64]int{211: 0, 212: 1} {
		c := &contest{Op: "normal", Count: fullSize, dtype: dtype.F16, TimesUS: record.Metrics{ours: microseconds, pyTorch: 600}}
		c.enterIssueLimit(launch.Properties{Major: 9, SMs: 132, SMClockMHz: 1980})
		if _, missed := sheets([]*contest{c}, "NVIDIA H100", nil); missed != want {
			t.Errorf("%g µs misses %d goals, want %d", microseconds, missed, want)
		}
	}
}
