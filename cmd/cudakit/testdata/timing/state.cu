// Kernels that leave something behind: a counter, lines in L2, or less of the device heap.
#include <cstdlib>

// Blocks claim rows from a counter, which must start at 0.
__device__ inline void double_rows(const float* x, float* y, int* next_row, int n) {
  constexpr int kRow = 8192;
  __shared__ int row;
  while (true) {
    __syncthreads();
    if (threadIdx.x == 0) row = atomicAdd(next_row, 1);
    __syncthreads();
    if (row < 0 || row >= (n + kRow - 1) / kRow) return;
    for (int i = row * kRow + threadIdx.x; i < min(n, (row + 1) * kRow); i += blockDim.x) {
      y[i] = 2 * x[i];
    }
  }
}

__device__ int claimed;
__global__ void counts_in_variable(const float* x, float* y, int n) {
  double_rows(x, y, &claimed, n);
}
__global__ void counts_in_buffer(const float* x, float* y, int* next_row, int n) {
  double_rows(x, y, next_row, n);
}

// Each thread has one load under way at a time, so a hit in L2 shows.
__global__ void double_slowly(const float* x, float* y, int n) {
  float sum = 0;
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int i = first; i < n; i += gridDim.x * blockDim.x) sum += 2 * x[i];
  y[first] = sum;
}
void unpinned(const float* x, float* y, int n) { double_slowly<<<64, 256>>>(x, y, n); }
void pinned(const float* x, float* y, int n) {
  static cudaStream_t stream;
  if (!stream) {
    cudaStreamCreate(&stream);
    int device, bytes;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxPersistingL2CacheSize, device);
    cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, bytes);
  }
  cudaStreamAttrValue pin = {};
  pin.accessPolicyWindow.base_ptr = const_cast<float*>(x);
  pin.accessPolicyWindow.num_bytes = n * sizeof(float);
  pin.accessPolicyWindow.hitRatio = 1;
  pin.accessPolicyWindow.hitProp = cudaAccessPropertyPersisting;
  cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &pin);
  double_slowly<<<64, 256, 0, stream>>>(x, y, n);
}

// Each block borrows from the heap, and the first LOST blocks never give it back.
#ifndef LOST
#define LOST 0
#endif
__global__ void borrows(const float* x, float* y, int n) {
  __shared__ void* loan;
  if (threadIdx.x == 0) loan = malloc(8192);
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (loan && i < n) y[i] = 2 * x[i];
  if (threadIdx.x == 0 && static_cast<int>(blockIdx.x) >= LOST) free(loan);
}

void double_cpu(const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
}
