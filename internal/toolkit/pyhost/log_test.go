package pyhost

import (
	"fmt"
	"strings"
	"testing"
)

func TestADeviceAssertionIsShownOnce(t *testing.T) {
	const line = "k.cu:16: gather: block: [1,0,0], thread: [%d,0,0] Assertion `i < n` failed.\n"
	var shown strings.Builder
	log := &untilAssertion{to: &shown}
	fmt.Fprint(log, "hello\n")
	fmt.Fprintf(log, line+line, 0, 1)
	fmt.Fprintf(log, line, 2)
	if want := "hello\n" + fmt.Sprintf(line, 0); shown.String() != want {
		t.Errorf("got %q, want %q", shown.String(), want)
	}
}
