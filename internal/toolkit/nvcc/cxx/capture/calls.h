#pragma once

// Not cupti.h, which builds only with the very cuda.h that it was made for.
#include <cuda.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

// CUPTI passes a call's arguments as a struct. These are the first members of those that we read.
// A _ptsz call has the arguments of the plain one.

struct AllocateArguments {
  CUdeviceptr* address;
  size_t size;
};

struct PitchedArguments {
  CUdeviceptr* address;
  size_t* pitch;
  size_t width, height;
};

struct RangeArguments {
  CUdeviceptr address;
  size_t size;
};

struct LaunchArguments {
  CUfunction function;
  unsigned grid[3], block[3], shared_bytes;
  CUstream stream;
  void** values;
};

struct LaunchKernelArguments {
  LaunchArguments launch;
  void** extra;
};

struct LaunchExArguments {
  const CUlaunchConfig* config;
  CUfunction function;
  void** values;
  void** extra;
};

template <class Type>
const Type& as(const void* address) {
  return *static_cast<const Type*>(address);
}
