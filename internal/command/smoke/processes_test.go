package smoke

import (
	"testing"

	"cudakit/internal/result/record"
)

func TestUnlistedProcessesShowByTheirPauses(t *testing.T) {
	for pauses, want := range map[int]record.CheckStatus{0: record.Skip, 1: record.Skip, 100: record.Warn} {
		left := pauses
		v := judgePauses(func() (bool, error) { left--; return left >= 0, nil }, "hidden")
		if v.Status != want {
			t.Errorf("after %d pauses it is %s: %s", pauses, v.Status, v.Detail)
		}
	}
}
