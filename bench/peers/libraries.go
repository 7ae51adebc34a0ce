package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

static int ask(void* question) { return ((int (*)(void))question)(); }
*/
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// libraries is libpeers.so, built from libraries/libraries.cu.
type libraries struct{ handle unsafe.Pointer }

// arguments is Arguments in libraries.cu.
type arguments struct {
	X, Y, Out                         launch.Address
	Count                             int64
	Type, Normal, Generator, Ordering int32
	Alpha                             float64
}

// typeCodes are the values of Arguments::type.
var typeCodes = map[dtype.Type]int32{dtype.F32: 0, dtype.F64: 1, dtype.F16: 2, dtype.BF16: 3}

func openLibraries(path string) (libraries, error) {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	handle := C.dlopen(cPath, C.RTLD_NOW)
	if handle == nil {
		return libraries{}, fmt.Errorf("cannot open %s; keep it beside this program, as `make bench-peers` does", path)
	}
	return libraries{handle}, nil
}

func (l libraries) symbol(name string) unsafe.Pointer {
	cName := C.CString("peer_" + name)
	defer C.free(unsafe.Pointer(cName))
	return C.dlsym(l.handle, cName)
}

// has reports whether "curand" or "cublas" is on this machine.
func (l libraries) has(library string) bool { return C.ask(l.symbol("has_"+library)) != 0 }

// steps returns the work of a function of libraries.cu on a case's buffers.
func (l libraries) steps(function string, a arguments) func(workload.Addresses) []launch.Step {
	address := uintptr(l.symbol(function))
	return func(at workload.Addresses) []launch.Step {
		a.X, a.Y, a.Out = at["x"], at["y"], cmp.Or(at["out"], at["x"])
		return []launch.Step{launch.Call(function, address, a)}
	}
}

// writeOnlyReference is the twin of write_only in libraries.cu.
func writeOnlyReference(b *workload.Chunk) error {
	for i := range b.Want {
		b.Want[i] = float64(math.Float32frombits(uint32(b.First+int64(i))*2654435761>>9 | 0x3f800000))
	}
	return nil
}
