package failure

import (
	"errors"
	"fmt"
	"testing"
)

func TestARemedySurvivesWrappingAndAnotherProcess(t *testing.T) {
	err := fmt.Errorf("on GPU 1: %w", WithRemedy(Machine.Errorf("it said %q", "a; b"), "reboot; then retry"))
	for _, err := range []error{err, ReportOf(err).Err()} {
		cause, remedy := Split(err)
		if cause != `on GPU 1: it said "a; b"` || remedy != "reboot; then retry" || KindOf(err) != Machine {
			t.Errorf("got %q, %q and kind %d", cause, remedy, KindOf(err))
		}
	}
	if cause, remedy := Split(errors.New("a; b")); cause != "a; b" || remedy != "" {
		t.Errorf("a plain error gave %q and %q", cause, remedy)
	}
}
