package ncu

import (
	"errors"
	"math"
	"strings"
	"testing"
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
		if got := numbers('.').parse(text); !math.IsNaN(got) {
			t.Errorf("%q is %v", text, got)
		}
	}
	profiles := ParseLaunches(`==PROF== Connected
"a line that the kernel printed
"ID","Kernel Name","CC","dram__bytes_read.sum","dram__bytes_op_write.sum","gpu__time_duration.sum"
"","","","Mbyte","byte","ns"
"0","_Z1kv","9.0","67.11","512","n/a"
"1","_Z1kv","9.0","6`)
	if len(profiles) != 1 {
		t.Fatalf("got %d launches, want the one that is whole", len(profiles))
	}
	for _, name := range []string{DRAMRead, Duration, L2} {
		if got := profiles[0].Counter(name); !math.IsNaN(got) {
			t.Errorf("%s is %v", name, got)
		}
	}
	if got := profiles[0].Counter(DRAMWrite); got != 512 {
		t.Errorf("under its newer name, the count of writes is %v", got)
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
		{returned + "==ERROR== Failed to initialize the profiler: LibraryNotLoaded.", errors.New("it died"), "LibraryNotLoaded); use an ncu", false},
		{"==WARNING== No kernels were profiled.", nil, "saw no kernel; ", false},
		{returned, errors.New("k did not finish; raise --timeout"), "under ncu, k did not finish; ", false},
	} {
		if err := trouble(c.log, c.launchErr); !strings.Contains(err.Error(), c.want) || Unavailable(err) != c.lasts {
			t.Errorf("%q gives %#v, want %q", c.log, err, c.want)
		}
	}
}
