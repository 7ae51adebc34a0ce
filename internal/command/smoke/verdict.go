package smoke

import (
	"cmp"
	"errors"
	"fmt"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// The kernels here are known to be right, so a wrong result points at the machine and not at them.
const suspectHardware = "take the GPU out of service, and look for Xid lines in `dmesg`"

var errNoTime = failure.WithRemedy(failure.Machine.Errorf("the device's timer read no time"), suspectHardware)

const freeTheGPU = "stop the programs that fill its memory"

// verdict is a check's outcome, and for a failure the kind that decides the exit code.
type verdict struct {
	record.Check
	Kind failure.Kind
	err  error // the error behind a failure, which is not sent to the parent
}

func newVerdict(status record.CheckStatus, format string, args ...any) verdict {
	return verdict{Check: record.Check{Status: status, Detail: fmt.Sprintf(format, args...)}}
}

func pass(format string, args ...any) verdict { return newVerdict(record.Pass, format, args...) }
func warn(format string, args ...any) verdict { return newVerdict(record.Warn, format, args...) }
func skip(format string, args ...any) verdict { return newVerdict(record.Skip, format, args...) }

func fail(kind failure.Kind, format string, args ...any) verdict {
	v := newVerdict(record.Fail, format, args...)
	v.Kind = kind
	if kind == failure.Wrong {
		v.Remedy = suspectHardware
	}
	return v
}

func (v verdict) remedy(text string) verdict {
	v.Remedy = text
	return v
}

// failedWith turns an error into a failed check. It replaces the remedies that speak of a kernel or
// a size, which the user did not choose here.
func failedWith(err error) verdict {
	kind := failure.KindOf(err)
	cause, remedy := failure.Split(err)
	if cuda, ok := errors.AsType[*launch.Error](err); ok {
		switch {
		case kind == failure.Input:
			kind, remedy = failure.Machine, suspectHardware
		case cuda.Code == launch.CodeOutOfMemory:
			remedy = freeTheGPU
		}
	}
	v := fail(kind, "%s", cause)
	v.Remedy = cmp.Or(v.Remedy, remedy)
	v.err = err
	return v
}

// asError returns nil unless the check failed.
func (v verdict) asError(backend string) error {
	if v.Status != record.Fail {
		return nil
	}
	where := ""
	if v.Device != nil && backend != launch.CPUName {
		where = fmt.Sprint(" on GPU ", *v.Device)
	}
	return failure.WithRemedy(v.Kind.Errorf("%s failed%s: %s", v.Name, where, v.Detail), v.Remedy)
}
