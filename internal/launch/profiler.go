package launch

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>

// The driver is asked directly, since a user's library has a runtime of its own and they share only
// the device's primary context. The result is a CUresult, or -1 if there is no driver.
static int ck_start_profiler(int ordinal) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (!driver) return -1;
  int (*get_device)(int*, int) = dlsym(driver, "cuDeviceGet");
  int (*retain)(void**, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
  int (*set_current)(void*) = dlsym(driver, "cuCtxSetCurrent");
  int (*start)(void) = dlsym(driver, "cuProfilerStart");
  if (!get_device || !retain || !set_current || !start) return -1;
  int device;
  void* context;
  int code = get_device(&device, ordinal);
  if (code == 0) code = retain(&context, device);
  if (code == 0) code = set_current(context);
  return code == 0 ? start() : code;
}
*/
import "C"

import "cudakit/internal/base/failure"

// StartProfiler tells a profiler that was started with its collection off to collect from here on.
// The device must be open. Without a driver there is nothing to tell.
func StartProfiler(p Properties) error {
	if code := C.ck_start_profiler(C.int(p.Index)); code > 0 {
		return failure.Machine.Errorf("the driver refused to start the profiler (error %d); run ncu on another program to see why", code)
	}
	return nil
}
