package hostcall

/*
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// dlerror belongs to a thread, so it is read in the same call.
static void* open_library(const char* path, char* message, size_t size) {
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle) snprintf(message, size, "%s", dlerror());
  return handle;
}
*/
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	"cudakit/internal/base/failure"
)

// shared is a loaded shared library.
type shared struct{ handle unsafe.Pointer }

// load also returns the addresses of the given symbols.
func load(path string, symbols ...string) (shared, []unsafe.Pointer, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var message [1024]C.char
	loaded := shared{C.open_library(name, &message[0], C.size_t(len(message)))}
	if loaded.handle == nil {
		cause, remedy := C.GoString(&message[0]), "if it needs another library, put that one's folder in LD_LIBRARY_PATH"
		switch {
		case strings.HasPrefix(cause, "libcuda.so"):
			remedy = "it calls the NVIDIA driver, so install that"
		case strings.Contains(cause, "failed to map segment"):
			remedy = "set CUDAKIT_CACHE_DIR to a folder from which programs may run"
		}
		return loaded, nil, failure.Machine.Errorf("cannot load the compiled library: %s; %s", cause, remedy)
	}
	addresses := make([]unsafe.Pointer, len(symbols))
	for i, symbol := range symbols {
		var err error
		if addresses[i], err = loaded.lookUp(symbol); err != nil {
			return loaded, nil, err
		}
	}
	return loaded, addresses, nil
}

func (s shared) lookUp(symbol string) (unsafe.Pointer, error) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	address := C.dlsym(s.handle, name)
	if address == nil {
		return nil, fmt.Errorf("the compiled library has no symbol %q", symbol)
	}
	return address, nil
}
