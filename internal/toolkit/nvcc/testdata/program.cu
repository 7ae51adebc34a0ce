// A file as people have them: a host program around kernels of every linkage.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>

#include "sibling.cuh"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = cooperative_groups::this_thread_block().thread_rank();
  assert(i < n);
  if (n < 0) printf("%d\n", n);
  y[i] += a * x[i];
}

static __global__ void __launch_bounds__(128) tiled(float* x) {
  __shared__ float tile[kTile];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[kTile - 1 - threadIdx.x];
}

__device__ __noinline__ float staged(float value) {
  extern __shared__ float stage[];
  stage[threadIdx.x] = value;
  __syncthreads();
  return stage[0];
}

namespace {
__global__ void hidden(float* x) { *x = staged(*x); }
}  // namespace

extern "C" __global__ void plain(int* x) { *x = 1; }

__global__ void fill(float* x) { *x = 1; }
__global__ void fill(int* x, int value) { *x = value; }

template <class T>
__global__ void launched(T* x) {}

int main() { launched<<<1, 1>>>(static_cast<double*>(nullptr)); }
