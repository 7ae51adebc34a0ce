package hostcall

/*
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

// These are in tracer.c, a link to the file that Python's process uses too.
typedef struct {
  const char* name;
  uint64_t start, end;
  int is_transfer;
} activity;

const char* cudakit_trace_open(const char* cupti_path);
const char* cudakit_trace_start(void);
const char* cudakit_trace_stop(activity** activities, size_t* count, size_t* lost);
*/
import "C"

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// Tracer records the work on every stream of the process, through CUPTI. A process can have only one
// trace running, and a Tracer is not safe for concurrent use.
type Tracer struct {
	names map[*C.char]string // demangled
}

// OpenTracer loads CUPTI. Nothing is traced until Start.
func OpenTracer(cuptiPath string) (*Tracer, error) {
	if _, _, err := load(cuptiPath); err != nil {
		return nil, err
	}
	path := C.CString(cuptiPath)
	defer C.free(unsafe.Pointer(path))
	if err := cuptiError(C.cudakit_trace_open(path)); err != nil {
		return nil, err
	}
	return &Tracer{map[*C.char]string{}}, nil
}

// Start traces whatever is launched from now on.
func (t *Tracer) Start() error { return cuptiError(C.cudakit_trace_start()) }

// Stop returns the activities since Start, by start time. Their work must have finished, as it has
// after a Call. It fails rather than return only some of them.
func (t *Tracer) Stop() ([]launch.Recorded, error) {
	var first *C.activity
	var count, lost C.size_t
	if err := cuptiError(C.cudakit_trace_stop(&first, &count, &lost)); err != nil { //nolint:gocritic // it misreads what cgo generates
		return nil, err
	}
	if lost > 0 {
		return nil, failure.Machine.Errorf(
			"CUPTI lost the times of %d kernels or copies; free some memory, or time a function that launches fewer", lost)
	}
	activities := make([]launch.Recorded, count)
	for i, record := range unsafe.Slice(first, count) {
		if _, known := t.names[record.name]; !known {
			t.names[record.name] = nvcc.KernelName(C.GoString(record.name))
		}
		activities[i] = launch.Recorded{Name: t.names[record.name], Start: uint64(record.start), End: uint64(record.end), Transfer: record.is_transfer != 0}
	}
	slices.SortStableFunc(activities, func(x, y launch.Recorded) int { return cmp.Compare(x.Start, y.Start) })
	return activities, nil
}

func cuptiError(name *C.char) error {
	if name == nil {
		return nil
	}
	cause, remedy := C.GoString(name), "check that the driver is as new as the CUDA toolkit"
	if strings.Contains(cause, "MULTIPLE_SUBSCRIBERS") {
		remedy = "a profiler or sanitizer already uses CUPTI, so run without it"
	}
	return failure.Machine.Errorf("cannot time a host function, as CUPTI gave %s; %s", cause, remedy)
}
