// What lets one kernel source compile for both executors: nvcc has the CUDA keywords and the thread
// coordinates built in, and for the host compiler they are supplied here.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// Each executor's copy of the kernels lives in its own namespace. With equal names the linker
// would silently fold nvcc's weak launch stubs into the CPU functions.
#ifdef __CUDACC__
#define CK_NAMESPACE cudakit::gpu
#define CK_DEVICE __device__ __forceinline__
#define CK_UNROLL _Pragma("unroll")
#define CK_NO_UNROLL _Pragma("unroll 1")
#else
#define CK_NAMESPACE cudakit::cpu
#define CK_DEVICE inline
#define CK_UNROLL
#define CK_NO_UNROLL
#define __global__
#define __launch_bounds__(...)
#endif
#define CK_LIKELY(condition) __builtin_expect(condition, true)

namespace CK_NAMESPACE {

// Every index is 64 bits wide: 2^32 halves are only 8 GiB.
using Index = std::int64_t;

#ifndef __CUDACC__
struct Dim3 {
  unsigned x, y, z;
};
inline thread_local Dim3 threadIdx, blockIdx, blockDim, gridDim;

inline void atomicAdd(unsigned long long* total, unsigned long long value) {
  __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
}
#endif

template <typename To, typename From>
CK_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Threads and blocks numbered in one line, whatever the dimensions of the launch.
CK_DEVICE unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
CK_DEVICE unsigned thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
CK_DEVICE Index grid_blocks() { return Index{gridDim.y * gridDim.z} * gridDim.x; }
CK_DEVICE Index block_in_grid() {
  return Index{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x + blockIdx.x;
}
CK_DEVICE Index thread_in_grid() { return block_in_grid() * block_threads() + thread_in_block(); }

}  // namespace CK_NAMESPACE
