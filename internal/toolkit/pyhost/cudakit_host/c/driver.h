// The part of cuda.h that this library uses, so that it builds without a CUDA toolkit. Each
// function returns a CUresult. libraries.py loads the driver first, which defines them.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint64_t Address;
typedef struct CUstream_st* Stream;  // null is the legacy default stream

int cuInit(unsigned flags);
int cuDeviceGetAttribute(int* value, int attribute, int device);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuCtxSynchronize(void);
int cuCtxGetStreamPriorityRange(int* least, int* greatest);
int cuModuleLoadData(void** module, const void* image);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   Stream stream, void** arguments, void** extra);
int cuMemAlloc_v2(Address* address, size_t bytes);
int cuMemFree_v2(Address address);
int cuMemHostAlloc(void** address, size_t bytes, unsigned flags);
int cuMemcpyAsync(Address dst, Address src, size_t bytes, Stream stream);
int cuMemsetD8Async(Address dst, unsigned char value, size_t bytes, Stream stream);
int cuStreamCreateWithPriority(Stream* stream, unsigned flags, int priority);
int cuStreamIsCapturing(Stream stream, int* status);
int cuStreamSynchronize(Stream stream);
int cuThreadExchangeStreamCaptureMode(int* mode);

enum {
  kOutOfMemory = 2,
  kSmCountAttribute = 16,
  kThreadsPerSmAttribute = 39,
  kMappedHostMemory = 2,
  kNonBlockingStream = 1,
  kRelaxedCapture = 2,
};

#define TRY(call)              \
  do {                         \
    const int error_ = (call); \
    if (error_) return error_; \
  } while (0)

static inline int is_capturing(Stream stream) {
  int status = 0;
  return cuStreamIsCapturing(stream, &status) != 0 || status != 0;
}

// Starts the device's context if nothing has, and makes it this thread's.
int cudakit_enter(void);

// What context.c starts in the other files.
int open_guards(void);
int open_holds(void);

// The allocator's own stream, which waits for no other and is never held.
extern Stream guard_stream;
