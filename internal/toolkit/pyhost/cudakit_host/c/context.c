// The primary context of the one device that this process sees, which PyTorch and CuPy use too.
#include <pthread.h>
#include <time.h>

#include "driver.h"

static void* context;
static int start_error;

static int open_context(void) {
  TRY(cuInit(0));
  TRY(cuDevicePrimaryCtxRetain(&context, 0));
  TRY(cuCtxSetCurrent(context));
  TRY(open_guards());
  return open_holds();
}

static void start(void) { start_error = open_context(); }

int cudakit_enter(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return start_error ? start_error : cuCtxSetCurrent(context);
}

// CUPTI's own clock, for cupti.py to put back.
uint64_t cudakit_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
