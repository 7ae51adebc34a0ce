package launch

import (
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
)

// The cudaError_t values that callers tell apart.
const (
	CodeInvalidValue         = 1
	CodeOutOfMemory          = 2
	CodeInvalidConfiguration = 9
	CodeInsufficientDriver   = 35
	CodeNoDevice             = 100
	CodeAddressTaken         = 208
	CodeNoKernelImage        = 209
	CodeIllegalAddress       = 700
)

// Other ways for CUDA to say CodeNoKernelImage.
const (
	codeInvalidFunction = 98
	codeBadPTX          = 218
	codeNoJIT           = 221
	codePTXTooNew       = 222
	codeJITOff          = 223
)

// Stage is when an error showed.
type Stage int

// The stages, in the order of ck_stage.
const (
	AtCall Stage = iota
	AtLaunch
	AtCompletion
)

func (s Stage) String() string {
	return [...]string{AtCall: "at the call", AtLaunch: "at launch", AtCompletion: "at completion"}[s]
}

// Error is a failed CUDA call.
type Error struct {
	Code       int
	Name, Text string // CUDA's own
	Stage      Stage
	Doing      string // such as "running scale<float>"

	// What the explanations quote.
	Versions Versions
	Device   Properties
}

func (e *Error) Error() string { return e.Cause() + "; " + e.Remedy() }

// Cause says what happened, first in plain words and then in CUDA's.
func (e *Error) Cause() string {
	when := ""
	if e.Stage != AtCall {
		when = ", " + e.Stage.String()
	}
	return fmt.Sprintf("%s (%s, error %d: %s; while %s%s)", e.Plainly(), e.Name, e.Code, e.Text, e.Doing, when)
}

// Plainly is the first part of Cause.
func (e *Error) Plainly() string { return e.explain().cause }

// Remedy says what to do about it.
func (e *Error) Remedy() string { return e.explain().remedy }

// FailureKind tells a kernel's fault from the user's and the machine's.
func (e *Error) FailureKind() failure.Kind { return e.explain().kind }

// ErrLost means that another process, in which some of the work runs, has ended.
var ErrLost = errors.New("the process that runs the function has ended")

// KillsContext reports whether err leaves every later call on its device failing. Resetting the
// device does not cure that; only a new process does.
func KillsContext(err error) bool {
	var e *Error
	return errors.As(err, &e) && e.explain().sticky || errors.Is(err, ErrLost)
}

// IsStrayAccess reports whether err says that a kernel used an address that it must not.
func IsStrayAccess(err error) bool {
	const misaligned, wrongSpace = 716, 717
	var e *Error
	return errors.As(err, &e) && slices.Contains([]int{CodeIllegalAddress, misaligned, wrongSpace}, e.Code)
}

// LacksKernelImage reports whether err says that the binary has no code that the GPU can run.
func LacksKernelImage(err error) bool {
	var e *Error
	return errors.As(err, &e) && slices.Contains([]int{CodeNoKernelImage, codeInvalidFunction, codePTXTooNew, codeBadPTX, codeNoJIT, codeJITOff}, e.Code)
}
