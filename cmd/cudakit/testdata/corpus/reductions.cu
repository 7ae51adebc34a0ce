// Sums and maxima.
#include "common.cuh"

// check: --kernel 'total,right_total_tree,right_total_shuffles,right_total_strided,
//   wrong_total_tail,wrong_total_last_thread,wrong_total_magnitudes' --n 250007 --arg sum=zeros:1
//   --grid total=1 --grid right_total_strided=40

// The reference: one block adds all of x to *sum, with a double in each thread.
__global__ void total(const float* x, float* sum, int n) {
  double own = 0;
  for (int i = threadIdx.x; i < n; i += kBlock) own += x[i];
  const float all = block_sum(float(own));
  if (threadIdx.x == 0) *sum += all;
}

__device__ void add_block(float value, float* sum) {
  value = block_sum(value);
  if (threadIdx.x == 0) atomicAdd(sum, value);
}

// A tree in shared memory, and an atomic for each block.
__global__ void right_total_tree(const float* x, float* sum, int n) {
  add_block(thread_index() < n ? x[thread_index()] : 0, sum);
}
// Shuffles, and an atomic for each warp.
__global__ void right_total_shuffles(const float* x, float* sum, int n) {
  const float value = warp_sum(thread_index() < n ? x[thread_index()] : 0);
  if (lane() == 0) atomicAdd(sum, value);
}
// A few blocks stride over the array.
__global__ void right_total_strided(const float* x, float* sum, int n) {
  float own = 0;
  for (int i = thread_index(); i < n; i += gridDim.x * kBlock) own += x[i];
  add_block(own, sum);
}
// Drops the last block, which is not full.
__global__ void wrong_total_tail(const float* x, float* sum, int n) {
  add_block(thread_index() < n / kBlock * kBlock ? x[thread_index()] : 0, sum);
}
// Drops the last thread of each block.
__global__ void wrong_total_last_thread(const float* x, float* sum, int n) {
  add_block(thread_index() < n && threadIdx.x < kBlock - 1 ? x[thread_index()] : 0, sum);
}
// Adds magnitudes, so it is wrong only for negative inputs.
__global__ void wrong_total_magnitudes(const float* x, float* sum, int n) {
  add_block(thread_index() < n ? fabsf(x[thread_index()]) : 0, sum);
}

// check: --kernel 'row_sum<half>,right_row_tree<half>,right_row_partials<half>,
//   wrong_row_accumulator<half>,wrong_row_tail<half>,wrong_row_last<half>'
//   --arg rows=128 --arg cols=4120 --n rows*cols --arg y=out:rows --grid rows
// check: --kernel 'row_sum<bf16>,right_row_tree<bf16>,right_row_partials<bf16>,
//   wrong_row_accumulator<bf16>,wrong_row_tail<bf16>,wrong_row_last<bf16>'
//   --arg rows=128 --arg cols=4120 --n rows*cols --arg y=out:rows --grid rows

// This thread's share of the first `count` values of a row.
template <typename T>
__device__ float share(const T* row, int count) {
  float sum = 0;
  for (int j = threadIdx.x; j < count; j += kBlock) sum += float(row[j]);
  return sum;
}

// The reference: a block for each row, of which one thread adds in order, in a float.
template <typename T>
__global__ void row_sum(const T* x, T* y, int cols) {
  if (threadIdx.x != 0) return;
  float sum = 0;
  for (int j = 0; j < cols; ++j) sum += float(x[blockIdx.x * cols + j]);
  y[blockIdx.x] = T(sum);
}
// A tree in shared memory.
template <typename T>
__global__ void right_row_tree(const T* x, T* y, int cols) {
  const float sum = block_sum(share(x + blockIdx.x * cols, cols));
  if (threadIdx.x == 0) y[blockIdx.x] = T(sum);
}
// Rounds each warp's sum to 16 bits, as a kernel of two passes may.
template <typename T>
__global__ void right_row_partials(const T* x, T* y, int cols) {
  const float partial = rounded<T>(warp_sum(share(x + blockIdx.x * cols, cols)));
  const float sum = block_sum(lane() == 0 ? partial : 0);
  if (threadIdx.x == 0) y[blockIdx.x] = T(sum);
}
// Adds in 16 bits, so the sum stops growing.
template <typename T>
__global__ void wrong_row_accumulator(const T* x, T* y, int cols) {
  if (threadIdx.x != 0) return;
  float sum = 0;
  for (int j = 0; j < cols; ++j) sum = rounded<T>(sum + float(x[blockIdx.x * cols + j]));
  y[blockIdx.x] = T(sum);
}
// Drops the columns after the last whole block.
template <typename T>
__global__ void wrong_row_tail(const T* x, T* y, int cols) {
  const float sum = block_sum(share(x + blockIdx.x * cols, cols / kBlock * kBlock));
  if (threadIdx.x == 0) y[blockIdx.x] = T(sum);
}
// Gives the last row the sum of the one before.
template <typename T>
__global__ void wrong_row_last(const T* x, T* y, int cols) {
  const float sum = block_sum(share(x + min(blockIdx.x, gridDim.x - 2) * cols, cols));
  if (threadIdx.x == 0) y[blockIdx.x] = T(sum);
}

// check: --kernel 'pool,right_pool_shuffles,wrong_pool_start,wrong_pool_window'
//   --n 2^16 --arg y=out:n/8
// assumes: right_pool_shuffles size

__device__ void pool_from(const float* x, float* y, int n, float best, int window) {
  const int i = thread_index();
  if (i >= n / 8) return;
  for (int j = 0; j < window; ++j) best = fmaxf(best, x[8 * i + j]);
  y[i] = best;
}

// The reference: the greatest of every eight.
__global__ void pool(const float* x, float* y, int n) { pool_from(x, y, n, -INFINITY, 8); }
// Eight lanes work together.
__global__ void right_pool_shuffles(const float* x, float* y, int n) {
  const int i = thread_index();
  float best = i < n ? x[i] : -INFINITY;
  for (int gap = 4; gap > 0; gap /= 2) best = fmaxf(best, __shfl_xor_sync(kAllLanes, best, gap));
  if (i < n && i % 8 == 0) y[i / 8] = best;
}
// Starts from FLT_MIN, which is positive, so it is wrong only where all eight are negative.
__global__ void wrong_pool_start(const float* x, float* y, int n) {
  pool_from(x, y, n, FLT_MIN, 8);
}
// Looks at seven.
__global__ void wrong_pool_window(const float* x, float* y, int n) {
  pool_from(x, y, n, -INFINITY, 7);
}

// check: --kernel 'extreme<1>,right_extreme_backwards<1>,wrong_extreme_tail<1>,wrong_extreme_start'
//   --n 1000003 --arg y=out:1 --grid 1
// check: --kernel 'extreme<-1>,right_extreme_backwards<-1>,wrong_extreme_tail<-1>'
//   --n 1000003 --arg y=out:1 --grid 1

// One block finds the greatest of `count` values that lie `step` apart, or with Sign -1 the least.
template <int Sign>
__device__ void extreme_of(const float* x, int count, int step, float best, float* y) {
  for (int i = threadIdx.x; i < count; i += kBlock) best = fmaxf(best, Sign * x[i * step]);
  best = block_reduce(best, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x == 0) *y = Sign * best;
}

// The reference: from the first value on.
template <int Sign>
__global__ void extreme(const float* x, float* y, int n) {
  extreme_of<Sign>(x, n, 1, -INFINITY, y);
}
// From the last value back.
template <int Sign>
__global__ void right_extreme_backwards(const float* x, float* y, int n) {
  extreme_of<Sign>(x + n - 1, n, -1, -FLT_MAX, y);
}
// Drops the values after the last whole block, among which a random extreme seldom is.
template <int Sign>
__global__ void wrong_extreme_tail(const float* x, float* y, int n) {
  extreme_of<Sign>(x, n / kBlock * kBlock, 1, -INFINITY, y);
}
// Starts from 0, so it is wrong only if every value is negative.
__global__ void wrong_extreme_start(const float* x, float* y, int n) {
  extreme_of<1>(x, n, 1, 0, y);
}
