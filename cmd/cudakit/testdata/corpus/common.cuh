// Shared by the corpus of right and wrong kernels. corpus_test.go describes the `check:` comments.
// A block has 256 threads unless its launch says otherwise.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <cmath>

using bf16 = __nv_bfloat16;

constexpr int kBlock = 256;
constexpr unsigned kAllLanes = 0xffffffff;
constexpr float kLog2E = 1.44269504f;

// How many blocks cover n elements.
inline int blocks(int n, int each = kBlock) { return (n + each - 1) / each; }

inline bool is_aligned(const void* p) { return reinterpret_cast<size_t>(p) % 16 == 0; }

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int warp_index() { return thread_index() / 32; }
__device__ inline int lane() { return threadIdx.x % 32; }

// What is left of a value after it has been stored as a T.
template <typename T>
__device__ float rounded(float value) {
  return float(T(value));
}

// The reductions give their result to every thread that takes part.
__device__ inline float warp_sum(float value) {
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(kAllLanes, value, gap);
  return value;
}

__device__ inline float warp_max(float value) {
  for (int gap = 16; gap > 0; gap /= 2)
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, gap));
  return value;
}

template <typename Combine>
__device__ float block_reduce(float value, Combine combine) {
  __shared__ float tree[kBlock];
  __syncthreads();  // an earlier call may still be reading tree[0]
  tree[threadIdx.x] = value;
  __syncthreads();
  for (unsigned gap = kBlock / 2; gap > 0; gap /= 2) {
    if (threadIdx.x < gap) tree[threadIdx.x] = combine(tree[threadIdx.x], tree[threadIdx.x + gap]);
    __syncthreads();
  }
  return tree[0];
}

__device__ inline float block_sum(float value) {
  return block_reduce(value, [](float a, float b) { return a + b; });
}

// Spins until done() is true. It traps after five seconds, so that no test can hold the GPU.
template <typename Done>
__device__ void spin_until(Done done) {
  const auto now = [] {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
  };
  const unsigned long long start = now();
  while (!done()) {
    if (now() - start > 5'000'000'000ull) __trap();
  }
}
