package record

import "slices"

// Code says what kind of thing a Note says.
type Code string

// What was guessed or derived.
const (
	CodeGuessed           Code = "guessed"
	CodeConverted         Code = "converted"
	CodeMatchedByPosition Code = "matched-by-position"
	CodeMatchedByName     Code = "matched-by-name"
	CodeProjectFlags      Code = "project-flags"
	CodeLaunchChosen      Code = "launch-chosen"
	CodeTraffic           Code = "traffic"
	CodeAssumedRead       Code = "assumed-read"
	CodePartlyRead        Code = "partly-read"
)

// What was compared.
const (
	CodeComparedWith   Code = "compared-with"
	CodeAlsoComparedOn Code = "also-compared-on"
	CodeInputsDropped  Code = "inputs-dropped"
	CodeComparedInF64  Code = "compared-in-f64"
	CodeRecordedInputs Code = "recorded-inputs"
	CodeNearPole       Code = "near-pole"
	CodeNotCompared    Code = "not-compared"
	CodeOldDiffers     Code = "old-differs"
	CodeSharedFile     Code = "shared-file"
	CodeSanitizerClean Code = "sanitizer-clean"
)

// Reasons to doubt a verdict.
const (
	CodeNotVerified        Code = "not-verified"
	CodePossibleRace       Code = "possible-race"
	CodeVaries             Code = "varies"
	CodeNotDisturbed       Code = "not-disturbed"
	CodeReferenceKernels   Code = "reference-kernels"
	CodeLeaderFailed       Code = "leader-failed"
	CodeOtherResult        Code = "other-result"
	CodeNothingChanged     Code = "nothing-changed"
	CodeUnwritten          Code = "unwritten"
	CodeReadsOutput        Code = "reads-output"
	CodeNotFinite          Code = "not-finite"
	CodeLeftOut            Code = "left-out"
	CodeNoRoom             Code = "no-room"
	CodeNoTrials           Code = "no-trials"
	CodeSanitizerUnchecked Code = "sanitizer-unchecked"
	CodeSanitizerWarning   Code = "sanitizer-warning"
	CodePassedOver         Code = "passed-over"
)

// Reasons to doubt a time, or a figure that follows from it.
const (
	CodeNearLaunchFloor  Code = "near-launch-floor"
	CodeLaunchesBlock    Code = "launches-block"
	CodeSharedGPU        Code = "shared-gpu"
	CodeHostStalled      Code = "host-stalled"
	CodeHostGaps         Code = "host-gaps"
	CodeShortRounds      Code = "short-rounds"
	CodeThrottled        Code = "throttled"
	CodeImprecise        Code = "imprecise"
	CodeFreshBuffers     Code = "fresh-buffers"
	CodeRecurringWork    Code = "recurring-work"
	CodeUntracedWork     Code = "untraced-work"
	CodeVariablesReset   Code = "variables-reset"
	CodeFewCalls         Code = "few-calls"
	CodeLeak             Code = "leak"
	CodeFitsInCache      Code = "fits-in-cache"
	CodePastPeak         Code = "past-peak"
	CodePeakUnknown      Code = "peak-unknown"
	CodeTimerDiffers     Code = "timer-differs"
	CodeReferenceUntimed Code = "reference-untimed"
)

// The machine, and the run as a whole.
const (
	CodeNoReading    Code = "no-reading"
	CodeStuckWorker  Code = "stuck-worker"
	CodeMissingShard Code = "missing-shard"
	CodeMixedDevices Code = "mixed-devices"
	CodeUnreadable   Code = "unreadable"
)

// IsRoutine reports whether notes of this code only say how the work was done. People see those with
// --verbose. They always see a warning, and a note of any other code.
func (c Code) IsRoutine() bool { return slices.Contains(routineCodes, c) }

var routineCodes = []Code{
	CodeTraffic,
	CodeProjectFlags,
	CodeAssumedRead,
	CodeComparedWith,
	CodeAlsoComparedOn,
	CodeInputsDropped,
	CodeComparedInF64,
	CodeRecurringWork,
	CodeVariablesReset,
	CodePeakUnknown,
}
