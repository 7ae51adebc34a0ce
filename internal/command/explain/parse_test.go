package explain

import (
	"errors"
	"strings"
	"testing"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/run/worker"
)

func TestNumbersAreReadInAnyLocale(t *testing.T) {
	for _, row := range [][]string{
		{"4195712", "31872", "27911.98"},
		{"4,195,712", "31,872", "27,911.98"},
		{"4.195.712", "31.872", "27.911,98"},
		{"4\u202f195\u202f712", "31\u00a0872", "27 911,98"},
		{"4’195’712", "31'872", "27’911.98"},
		{"41,95,712", "31,872", "27,911.98"},
	} {
		mark := numbersOf(row)
		for i, want := range []float64{4195712, 31872, 27911.98} {
			if got := mark.parse(row[i]); got != want {
				t.Errorf("%q among %q is %v, want %v", row[i], row, got, want)
			}
		}
	}
}

func TestWhatIsNotANumberIsUnknown(t *testing.T) {
	for _, text := range []string{"", "-", "n/a", "(!) n/a", "nan", "-nan", "inf", "-1", "1.2.3", "12 (4)"} {
		if got := numbers('.').parse(text); known(got) {
			t.Errorf("%q is %v", text, got)
		}
	}
	profiles := parseLaunches(`==PROF== Connected
"a line that the kernel printed
"ID","Kernel Name","CC","dram__bytes_read.sum","dram__bytes_op_write.sum","gpu__time_duration.sum"
"","","","Mbyte","byte","ns"
"0","_Z1kv","9.0","67.11","512","n/a"
"1","_Z1kv","9.0","6`)
	if len(profiles) != 1 {
		t.Fatalf("got %d launches, want the one that is whole", len(profiles))
	}
	for _, name := range []string{metricDRAMRead, metricDuration, metricL2} {
		if got := profiles[0].counter(name); known(got) {
			t.Errorf("%s is %v", name, got)
		}
	}
	if got := profiles[0].counter(metricDRAMWrite); got != 512 {
		t.Errorf("under its newer name, the count of writes is %v", got)
	}
}

func TestOperationsFollowFromTheOpcode(t *testing.T) {
	for text, want := range map[string]struct {
		unit  peaks.Unit
		count float64
	}{
		"FFMA.FTZ R0, R1, R2, R3":                   {peaks.F32, 2 * 20},
		"DADD R0, R2, R4":                           {peaks.F64, 20},
		"HFMA2.BF16_V2 R0, R1, R2, R3":              {peaks.BF16, 4 * 20},
		"HFMA2.MMA R7, -RZ, RZ, 0, 0":               {},
		"HADD2.F32 R0, -RZ, R1.H0_H0":               {},
		"IMAD R0, R1, R2, R3":                       {},
		"HMMA.16816.F32.BF16 R4, R8, R12, R4":       {peaks.Tensor, 2 * 16 * 8 * 16},
		"HMMA.1688.F32.TF32 R4, R8, R12, R4":        {peaks.TensorTF32, 2 * 16 * 8 * 8},
		"HMMA.16816.F16 R4, R8, R12, R4":            {peaks.TensorF16Sums, 2 * 16 * 8 * 16},
		"DMMA.884 R4, R8, R12, R4":                  {peaks.TensorF64, 2 * 8 * 8 * 4},
		"HGMMA.64x256x16.F32 R24, gdesc[UR4], R24":  {peaks.Tensor, 2 * 64 * 256 * 16 / 4},
		"QGMMA.64x128x32.F32.E4M3.E4M3 R24, R0, RZ": {peaks.TensorFP8, 2 * 64 * 128 * 32 / 4},
	} {
		if unit, count := (instruction{text: text, warps: 1, threads: 20}).operations(); unit != want.unit || count != want.count {
			t.Errorf("%s does %v of %q, want %v", text, count, unit, want)
		}
	}
	if _, count := (instruction{text: "UTCHMMA gdesc[UR4]", warps: 1}).operations(); known(count) {
		t.Errorf("an instruction with no shape does %v", count)
	}
}

func TestTroubleHasACauseAndARemedy(t *testing.T) {
	const returned = "==ERROR== The application returned an error code (1).\n"
	for _, c := range []struct {
		log       string
		launchErr error
		want      string
		lasts     bool
	}{
		{"==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", nil, "; run as root", true},
		{"==ERROR== Profiling failed because a driver resource was unavailable.", nil, "; stop the other profiler", true},
		{returned + "==ERROR== Failed to initialize the profiler: LibraryNotLoaded.", &worker.Crash{}, "LibraryNotLoaded); use an ncu", false},
		{"==WARNING== No kernels were profiled.", nil, "saw no kernel; ", false},
		{returned, errors.New("k did not finish; raise --timeout"), "under ncu, k did not finish; ", false},
	} {
		if err := trouble(c.log, c.launchErr); !strings.Contains(err.Error(), c.want) || errors.As(err, new(lasting)) != c.lasts {
			t.Errorf("%q gives %#v, want %q", c.log, err, c.want)
		}
	}
}
