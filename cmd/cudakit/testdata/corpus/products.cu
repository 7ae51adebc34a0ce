// c[m x m] = a[m x k] times b[k x m], with a thread for each element of c. 16 divides m.
#include <mma.h>

#include "common.cuh"

// check: --kernel 'product<float>,right_tiled<float>,right_unrolled<float>,wrong_last_tile<float>,
//   wrong_last_term<float>,wrong_transposed<float>,wrong_one_row<float>,wrong_tf32'
//   --arg m=64 --arg k=1000 --n m*k --arg c=out:m*m --grid m*m/256
// check: --kernel 'product<bf16>,right_tiled<bf16>,right_unrolled<bf16>,right_rounded_terms<bf16>,
//   wrong_last_tile<bf16>,wrong_transposed<bf16>,wrong_one_row<bf16>,wrong_accumulator<bf16>'
//   --arg m=64 --arg k=2040 --n m*k --arg c=out:m*m --grid m*m/256
// assumes: right_tiled size
// assumes: right_unrolled<float> size
// assumes: right_unrolled<bf16> size?

// Folds step(sum, a, b) over the terms from begin to end of this thread's element.
template <typename T, typename Step>
__device__ float fold(const T* a, const T* b, int m, int k, int begin, int end, Step step) {
  const int row = thread_index() / m, col = thread_index() % m;
  float sum = 0;
  for (int j = begin; j < end; ++j) sum = step(sum, float(a[row * k + j]), float(b[j * m + col]));
  return sum;
}

template <typename T>
__device__ float dot(const T* a, const T* b, int m, int k, int begin, int end) {
  return fold(a, b, m, k, begin, end, [](float sum, float p, float q) { return fmaf(p, q, sum); });
}

// A block computes 16 by 16 elements, from the first `tiles` tiles along k.
template <typename T>
__device__ void tiled(const T* a, const T* b, T* c, int m, int k, int tiles) {
  __shared__ float left[16][16], right[16][16];
  const int y = threadIdx.x / 16, x = threadIdx.x % 16;
  const int row = blockIdx.x / (m / 16) * 16 + y, col = blockIdx.x % (m / 16) * 16 + x;
  float sum = 0;
  for (int start = 0; start < tiles * 16; start += 16) {
    left[y][x] = start + x < k ? float(a[row * k + start + x]) : 0;
    right[y][x] = start + y < k ? float(b[(start + y) * m + col]) : 0;
    __syncthreads();
    float part = 0;
    for (int j = 0; j < 16; ++j) part += left[y][j] * right[j][x];
    sum += part;
    __syncthreads();
  }
  c[row * m + col] = T(sum);
}

// The reference: in order, in a float.
template <typename T>
__global__ void product(const T* a, const T* b, T* c, int m, int k) {
  c[thread_index()] = T(dot(a, b, m, k, 0, k));
}
// Tiles in shared memory, each with a sum of its own.
template <typename T>
__global__ void right_tiled(const T* a, const T* b, T* c, int m, int k) {
  tiled(a, b, c, m, k, (k + 15) / 16);
}
// Two sums, from the far end, with no fused multiply-add. k is even.
template <typename T>
__global__ void right_unrolled(const T* a, const T* b, T* c, int m, int k) {
  const int row = thread_index() / m, col = thread_index() % m;
  float odd = 0, even = 0;
  for (int j = k - 1; j > 0; j -= 2) {
    odd += __fmul_rn(float(a[row * k + j]), float(b[j * m + col]));
    even += __fmul_rn(float(a[row * k + j - 1]), float(b[(j - 1) * m + col]));
  }
  c[thread_index()] = T(odd + even);
}
// Multiplies in 16 bits, and adds in a float.
template <typename T>
__global__ void right_rounded_terms(const T* a, const T* b, T* c, int m, int k) {
  c[thread_index()] = T(
      fold(a, b, m, k, 0, k, [](float sum, float p, float q) { return sum + rounded<T>(p * q); }));
}
// Drops the last tile, which is not full.
template <typename T>
__global__ void wrong_last_tile(const T* a, const T* b, T* c, int m, int k) {
  tiled(a, b, c, m, k, k / 16);
}
// Stops one term early.
template <typename T>
__global__ void wrong_last_term(const T* a, const T* b, T* c, int m, int k) {
  c[thread_index()] = T(dot(a, b, m, k, 0, k - 1));
}
// Reads b as if it were m by k.
template <typename T>
__global__ void wrong_transposed(const T* a, const T* b, T* c, int m, int k) {
  const int row = thread_index() / m, col = thread_index() % m;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += float(a[row * k + j]) * float(b[col * k + j]);
  c[thread_index()] = T(sum);
}
// Computes the last row from the row before.
template <typename T>
__global__ void wrong_one_row(const T* a, const T* b, T* c, int m, int k) {
  const bool last = thread_index() / m == m - 1;
  c[thread_index()] = T(dot(last ? a - k : a, b, m, k, 0, k));
}
// Adds in 16 bits.
template <typename T>
__global__ void wrong_accumulator(const T* a, const T* b, T* c, int m, int k) {
  c[thread_index()] = T(
      fold(a, b, m, k, 0, k, [](float sum, float p, float q) { return rounded<T>(sum + p * q); }));
}
// Rounds its inputs to TF32.
__global__ void wrong_tf32(const float* a, const float* b, float* c, int m, int k) {
  c[thread_index()] = fold(a, b, m, k, 0, k, [](float sum, float p, float q) {
    return sum + nvcuda::wmma::__float_to_tf32(p) * nvcuda::wmma::__float_to_tf32(q);
  });
}

// check: --kernel 'update,right_split_k,wrong_split_k_remainder,wrong_split_k_overlap,
//   wrong_overwrites' --arg m=64 --arg k=2003 --n m*k --arg c=random:m*m --grid 'm*m/256 x 8'

// The reference: adds the product to c. Only the first of the grid's slices works.
__global__ void update(const float* a, const float* b, float* c, int m, int k) {
  if (blockIdx.y == 0) c[thread_index()] += dot(a, b, m, k, 0, k);
}
// Each slice adds its part of k with an atomic.
__global__ void right_split_k(const float* a, const float* b, float* c, int m, int k) {
  const int part = (k + gridDim.y - 1) / gridDim.y, begin = blockIdx.y * part;
  atomicAdd(&c[thread_index()], dot(a, b, m, k, begin, min(begin + part, k)));
}
// Rounds the parts down, and so drops three terms.
__global__ void wrong_split_k_remainder(const float* a, const float* b, float* c, int m, int k) {
  const int part = k / gridDim.y, begin = blockIdx.y * part;
  atomicAdd(&c[thread_index()], dot(a, b, m, k, begin, begin + part));
}
// Each part also takes the first term of the next.
__global__ void wrong_split_k_overlap(const float* a, const float* b, float* c, int m, int k) {
  const int part = (k + gridDim.y - 1) / gridDim.y, begin = blockIdx.y * part;
  atomicAdd(&c[thread_index()], dot(a, b, m, k, begin, min(begin + part + 1, k)));
}
// Ignores what c held.
__global__ void wrong_overwrites(const float* a, const float* b, float* c, int m, int k) {
  if (blockIdx.y == 0) c[thread_index()] = dot(a, b, m, k, 0, k);
}
