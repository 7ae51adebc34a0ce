package smoke

import (
	"errors"
	"fmt"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// The kernels here are known to be right, so a wrong result points at the machine and not at them.
const suspectHardware = "take the GPU out of service, and look for Xid lines in `dmesg`"

const freeTheGPU = "stop the programs that fill its memory"

// verdict is a check's outcome, and for a failure the kind that decides the exit code.
type verdict struct {
	record.Check
	Kind failure.Kind
	err  error // what it was made from, if anything; it stays in the child
}

func newVerdict(status record.CheckStatus, format string, args ...any) verdict {
	return verdict{Check: record.Check{Status: status, Detail: fmt.Sprintf(format, args...)}}
}

func pass(format string, args ...any) verdict { return newVerdict(record.Pass, format, args...) }
func warn(format string, args ...any) verdict { return newVerdict(record.Warn, format, args...) }
func skip(format string, args ...any) verdict { return newVerdict(record.Skip, format, args...) }

func fail(kind failure.Kind, format string, args ...any) verdict {
	v := newVerdict(record.Fail, format, args...)
	if v.Kind = kind; kind == failure.Wrong {
		v.Remedy = suspectHardware
	}
	return v
}

func (v verdict) remedy(text string) verdict {
	v.Remedy = text
	return v
}

// failedWith parts an error into its cause and its remedy, and replaces the remedies that speak of
// a kernel or a size, which the user did not choose here.
func failedWith(err error) verdict {
	kind := failure.KindOf(err)
	cause, remedy, _ := strings.Cut(err.Error(), "; ")
	if cuda := (*launch.Error)(nil); errors.As(err, &cuda) {
		cause, remedy = cuda.Cause(), cuda.Remedy()
		switch {
		case kind == failure.Input:
			kind, remedy = failure.Machine, suspectHardware
		case cuda.Code == launch.CodeOutOfMemory:
			remedy = freeTheGPU
		}
	}
	v := fail(kind, "%s", cause)
	if v.err = err; v.Remedy == "" {
		v.Remedy = remedy
	}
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
	return v.Kind.Errorf("%s failed%s: %s", v.Name, where, strings.TrimSuffix(v.Detail+"; "+v.Remedy, "; "))
}
