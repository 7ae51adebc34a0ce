package activity

import (
	"slices"
	"testing"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
)

func TestOurOwnKernelsBracketTheWork(t *testing.T) {
	const epoch = 1_800_000_000_000_000_000
	trace := []launch.Recorded{
		{Name: holdName, Start: epoch, End: epoch + 50_000},
		{Name: "copy", Start: epoch + 51_125, End: epoch + 60_000, Transfer: true},
		{Name: markerName, Start: epoch + 61_000, End: epoch + 62_000},
	}
	work, bracket, err := splitTrace(trace)
	want := []launch.Traced{{Name: "copy", Transfer: true, Start: 51.125, End: 60}}
	if err != nil || !slices.Equal(work, want) || bracket != (launch.Bracket{From: 50, To: 61}) {
		t.Errorf("got %v in %v, and %v", work, bracket, err)
	}
	if _, _, err := splitTrace(trace[:2]); failure.KindOf(err) != failure.Machine {
		t.Errorf("with the marker lost: got %v", err)
	}
}

func TestABracketDoesNotVouchForANonBlockingStream(t *testing.T) {
	for name, test := range map[string]struct {
		start        float64
		afterRelease time.Duration
		within       bool
	}{
		"on a blocking stream":        {101, 30 * time.Microsecond, true},
		"starts before the hold ends": {99, 30 * time.Microsecond, false},
		"goes on after the marker":    {101, 230 * time.Microsecond, false},
	} {
		work := []launch.Traced{{Start: test.start, End: 119}}
		if isWithin(launch.Bracket{From: 100, To: 120}, work, test.afterRelease) != test.within {
			t.Errorf("%s: want %v", name, test.within)
		}
	}
}
