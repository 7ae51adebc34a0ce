package inject

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>

// This one call needs no cuInit, so it takes no time and leaves the GPU alone.
static int driver_version(void) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*get)(int*) = driver ? dlsym(driver, "cuDriverGetVersion") : 0;
  int version = 0;
  return get && get(&version) == 0 ? version : 0;
}
*/
import "C"

// driverVersion is the newest CUDA that the driver runs, such as 13000, or 0 without a driver.
func driverVersion() int { return int(C.driver_version()) }
