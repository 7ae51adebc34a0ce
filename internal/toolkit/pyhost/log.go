package pyhost

import (
	"io"
	"regexp"
)

var deviceAssertion = regexp.MustCompile(`thread: \[\d+,\d+,\d+\] Assertion .*\n`)

// untilAssertion ends Python's output at the first assertion that fails on the GPU. The driver prints it
// for each of thousands of threads, and the process can do no more work.
type untilAssertion struct {
	to    io.Writer
	ended bool
}

func (w *untilAssertion) Write(text []byte) (int, error) {
	if w.ended {
		return len(text), nil
	}
	shown := text
	if at := deviceAssertion.FindIndex(text); at != nil {
		shown = text[:at[1]]
		w.ended = true
	}
	_, err := w.to.Write(shown)
	return len(text), err
}
