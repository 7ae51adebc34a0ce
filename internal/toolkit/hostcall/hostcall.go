// Package hostcall loads the libraries that package nvcc builds, to call a user's host functions. It also
// traces what they run on the GPU.
//
// Each library has its own copy of the CUDA runtime, so this package links neither CUDA nor CUPTI. The
// copies share the device's primary context, and with it memory. A function that calls exit or crashes
// ends the process. A library stays loaded until the process ends.
package hostcall

/*
#cgo LDFLAGS: -ldl
#include <stdlib.h>

#include "run.h"

static void find(void* entry, const char* symbol, int device, outcome* result) {
  ((void (*)(const char*, int, outcome*))entry)(symbol, device, result);
}
*/
import "C"

import (
	"crypto/rand"
	"os"
	"unsafe"

	"cudakit/internal/base/failure"
)

// argumentAlignment suits any parameter. A CUtensorMap needs the most.
const argumentAlignment = 128

// Error is a failed call. Its message follows the function's name: "threw an exception: …".
type Error struct {
	Message string
	Code    int // a cudaError_t, or 0 for an exception or another library's status
}

func (e *Error) Error() string { return e.Message }

// Library is a loaded nvcc.Library. Calls to it must not overlap.
type Library struct {
	shared
	run, kernel, variable unsafe.Pointer
}

// Open loads a library, which runs the constructors of its global variables. It makes no CUDA call.
func Open(path string) (*Library, error) {
	loaded, entries, err := load(path, "cudakit_run", "cudakit_kernel", "cudakit_variable")
	if err != nil {
		return nil, err
	}
	return &Library{loaded, entries[0], entries[1], entries[2]}, nil
}

// OpenCopy is Open for a library that may be loaded already. The copy has global variables of its own.
func OpenCopy(path string) (*Library, error) {
	// The loader knows a library by its file, so only another file gives another copy.
	own := path + "." + rand.Text()
	defer os.Remove(own)
	code, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(own, code, 0o600)
	}
	if err != nil {
		return nil, failure.Machine.Errorf("cannot copy the compiled library: %w; free some space, or set CUDAKIT_CACHE_DIR", err)
	}
	return Open(own)
}

// Call calls the function with an nvcc.Function's Symbol, and waits for the device. args are the bytes
// of its first parameters, of which there must be at least Required; those of a stream or a cuBLAS
// handle are ignored. With a negative device it makes no CUDA call, and those two are null.
//
// An exception, a returned status other than success, or a CUDA error left unchecked gives an *Error.
func (l *Library) Call(symbol string, device int, args [][]byte) error {
	_, err := l.TimedCall(symbol, device, args)
	return err
}

// TimedCall is Call, and returns the host's time from the call until the device has finished. That of
// a library's first call includes loading its code, and creating its stream and handle.
func (l *Library) TimedCall(symbol string, device int, args [][]byte) (hostMicroseconds float64, err error) {
	return l.call(symbol, device, args, 1)
}

// Queue is TimedCall without the wait for the device.
func (l *Library) Queue(symbol string, device int, args [][]byte) (hostMicroseconds float64, err error) {
	return l.call(symbol, device, args, 0)
}

func (l *Library) call(symbol string, device int, args [][]byte, waits C.int) (hostMicroseconds float64, err error) {
	thunk, err := l.lookUp(symbol)
	if err != nil {
		return 0, err
	}
	values, sizes := copyToC(args)
	defer free(values)
	var result C.outcome
	C.run(l.run, thunk, C.int(device), C.int(len(args)), &values[0], &sizes[0], waits, &result)
	return float64(result.microseconds), errorIn(&result)
}

// copyToC adds a spare element to each slice, which gives it an address.
func copyToC(args [][]byte) (values []unsafe.Pointer, sizes []C.ulong) {
	values, sizes = make([]unsafe.Pointer, len(args)+1), make([]C.ulong, len(args)+1)
	for i, arg := range args {
		values[i] = C.aligned_alloc(argumentAlignment, C.size_t(len(arg)/argumentAlignment+1)*argumentAlignment)
		sizes[i] = C.ulong(len(arg))
		copy(unsafe.Slice((*byte)(values[i]), len(arg)), arg)
	}
	return values, sizes
}

func free(values []unsafe.Pointer) {
	for _, value := range values {
		C.free(value)
	}
}

// Kernel returns the cudaKernel_t of one of the library's Kernels, which any runtime can launch. It
// sees the same variables as the library's functions.
func (l *Library) Kernel(symbol string, device int) (uint64, error) {
	return find(l.kernel, symbol, device)
}

// Variable returns the address on the device of one of the library's Variables.
func (l *Library) Variable(symbol string, device int) (address uint64, err error) {
	return find(l.variable, symbol, device)
}

func find(entry unsafe.Pointer, symbol string, device int) (uint64, error) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	var result C.outcome
	C.find(entry, name, C.int(device), &result)
	return uint64(result.value), errorIn(&result)
}

func errorIn(result *C.outcome) error {
	if result.message[0] == 0 {
		return nil
	}
	return &Error{C.GoString(&result.message[0]), int(result.code)}
}
