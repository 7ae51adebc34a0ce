// c[m x m] = a[m x k] times the transpose of b[m x k], for a long k. A block computes 16 by 16
// elements. 16 divides m, and 128 divides k.
//
// check: --kernel 'product<half,float>,right_wmma<half,float>,right_wmma_split<half,float>,
//   wrong_wmma_last_tile<half,float>,wrong_wmma_layout<half,float>,wrong_wmma_accumulator'
//   --arg m=48 --arg k=32768 --n m*k --arg c=out:m*m --grid m*m/256 --grid product=m*m/8
// check: --kernel 'product<bf16,bf16>,right_wmma<bf16,bf16>,right_wmma_split<bf16,bf16>,
//   wrong_wmma_last_tile<bf16,bf16>,wrong_wmma_layout<bf16,bf16>,wrong_constant<bf16,bf16>'
//   --arg m=48 --arg k=16384 --n m*k --arg c=out:m*m --grid m*m/256 --grid product=m*m/8
// assumes: right_wmma alignment size
// assumes: right_wmma_split alignment size
#include <mma.h>

#include "common.cuh"

namespace wmma = nvcuda::wmma;

// The first `warps` warps share the first `terms` terms, each with an accumulator of type Sum.
template <typename Sum, typename In, typename Out>
__device__ void multiply(const In* a, const In* b, Out* c, int m, int k, int terms, int warps,
                         wmma::layout_t layout = wmma::mem_row_major) {
  __shared__ __align__(32) Sum parts[kBlock / 32][16 * 16];
  const int row = blockIdx.x / (m / 16) * 16, col = blockIdx.x % (m / 16) * 16;
  const int warp = threadIdx.x / 32;
  if (warp < warps) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, In, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, In, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, Sum> part;
    wmma::fill_fragment(part, Sum(0.f));
    for (int j = warp * 16; j < terms; j += warps * 16) {
      wmma::load_matrix_sync(left, a + row * k + j, k);
      wmma::load_matrix_sync(right, b + col * k + j, k);
      wmma::mma_sync(part, left, right, part);
    }
    wmma::store_matrix_sync(parts[warp], part, 16, layout);
  }
  __syncthreads();
  float sum = 0;
  for (int w = 0; w < warps; ++w) sum += float(parts[w][threadIdx.x]);
  c[(row + threadIdx.x / 16) * m + col + threadIdx.x % 16] = Out(sum);
}

// The reference: no tensor cores, and a warp for each element.
template <typename In, typename Out>
__global__ void product(const In* a, const In* b, Out* c, int m, int k) {
  const int row = warp_index() / m, col = warp_index() % m;
  float sum = 0;
  for (int j = lane(); j < k; j += 32) sum += float(a[row * k + j]) * float(b[col * k + j]);
  sum = warp_sum(sum);
  if (lane() == 0) c[warp_index()] = Out(sum);
}
// One warp's tensor cores add all of k, in floats that they round towards zero.
template <typename In, typename Out>
__global__ void right_wmma(const In* a, const In* b, Out* c, int m, int k) {
  multiply<float>(a, b, c, m, k, k, 1);
}
// Eight warps share k.
template <typename In, typename Out>
__global__ void right_wmma_split(const In* a, const In* b, Out* c, int m, int k) {
  multiply<float>(a, b, c, m, k, k, 8);
}
// Drops the last 32 terms, as a pipeline with no epilogue does.
template <typename In, typename Out>
__global__ void wrong_wmma_last_tile(const In* a, const In* b, Out* c, int m, int k) {
  multiply<float>(a, b, c, m, k, k - 32, 8);
}
// Stores each tile transposed.
template <typename In, typename Out>
__global__ void wrong_wmma_layout(const In* a, const In* b, Out* c, int m, int k) {
  multiply<float>(a, b, c, m, k, k, 8, wmma::mem_col_major);
}
// Adds in halves.
__global__ void wrong_wmma_accumulator(const half* a, const half* b, float* c, int m, int k) {
  multiply<half>(a, b, c, m, k, k, 1);
}
// Writes the mean of such products of inputs between 0 and 1.
template <typename In, typename Out>
__global__ void wrong_constant(const In* a, const In* b, Out* c, int m, int k) {
  c[thread_index()] = Out(0.25f * k);
}
