// Package failure classifies errors by whose fault they are. The command line turns a Kind into an
// exit code, so any package can decide how a failure ends the program without exiting itself.
package failure

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"syscall"
)

// Kind says what went wrong, in the terms that a script acts on.
type Kind int

// The kinds of failure.
const (
	None         Kind = iota
	Wrong             // a wrong result, or a kernel that faulted
	Input             // a bad flag or file, a compile error, or past a stated limit
	Machine           // no GPU, driver trouble, out of memory, disk full
	Threshold         // a regression, or a threshold missed
	Timeout           // a time limit passed
	Interrupted       // the user stopped it
	Internal          // a bug in cudakit
	BrokenPipe        // the reader of our output has gone, as after `| head`
	Inconclusive      // a comparison was asked for, and could not be made
)

// ExitCode is the one place where failures become exit codes. Scripts depend on them.
func (k Kind) ExitCode() int {
	return [...]int{None: 0, Wrong: 1, Input: 2, Machine: 3, Threshold: 4, Timeout: 5, Inconclusive: 6, Internal: 70, Interrupted: 130, BrokenPipe: 141}[k]
}

// Classified is implemented by errors that know their Kind.
type Classified interface {
	error
	FailureKind() Kind
}

type classified struct {
	error
	kind Kind
}

func (e classified) FailureKind() Kind { return e.kind }
func (e classified) Unwrap() error     { return e.error }

// Errorf is fmt.Errorf with a Kind. By convention the message is one line: "cause; remedy".
func (k Kind) Errorf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), k}
}

// KindOf returns the outermost Kind in err's chain, but a full or failing disk or memory is Machine
// whatever wraps it. An error with none is bad input, which is what flag parsers and file readers
// report.
func KindOf(err error) Kind {
	var known Classified
	switch {
	case err == nil:
		return None
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EIO),
		errors.Is(err, syscall.EFBIG), errors.Is(err, syscall.ENOMEM):
		return Machine
	case errors.Is(err, syscall.EPIPE):
		return BrokenPipe
	case errors.As(err, &known):
		return known.FailureKind()
	case errors.Is(err, context.Canceled):
		return Interrupted
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	}
	return Input
}

// urgency orders kinds for Worst. A wrong result outranks all but the user's own interrupt.
var urgency = [...]int{None: 0, Inconclusive: 1, Threshold: 2, BrokenPipe: 3, Input: 3, Machine: 4, Timeout: 5, Internal: 6, Wrong: 7, Interrupted: 8}

// Worst returns the error that should decide the exit code when both happened; a on a tie.
func Worst(a, b error) error {
	if urgency[KindOf(b)] > urgency[KindOf(a)] {
		return b
	}
	return a
}

// Report is an error that can be sent to another process.
type Report struct {
	Kind   Kind
	Text   string
	Remedy string `json:",omitempty"`
}

// ReportOf returns nil for a nil error.
func ReportOf(err error) *Report {
	if err == nil {
		return nil
	}
	cause, remedy := Split(err)
	return &Report{KindOf(err), cause, remedy}
}

// Err returns the error that was reported, or nil for a nil Report.
func (r *Report) Err() error {
	if r == nil {
		return nil
	}
	return WithRemedy(r.Kind.Errorf("%s", r.Text), r.Remedy)
}

// Recover turns a panic into an Internal error, when deferred. Left alone, a panic exits with 2, as
// a bad flag does.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Internal.Errorf("internal error: %v; please report it with the lines below\n%s", cause, debug.Stack())
	}
}
