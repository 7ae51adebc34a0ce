// How Go calls a library's cudakit_run.
#pragma once

// As in internal/toolkit/nvcc/cxx/runtime.cpp.
typedef struct {
  double microseconds;
  unsigned long long value;
  int code;
  char message[2048];
} outcome;

static inline void run(void* entry, void* thunk, int device, int count, void* const* values,
                       const unsigned long* sizes, int waits, outcome* result) {
  ((void (*)(void*, int, int, void* const*, const unsigned long*, int, outcome*))entry)(
      thunk, device, count, values, sizes, waits, result);
}
