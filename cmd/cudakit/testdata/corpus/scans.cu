// Inclusive prefix sums along rows, with a warp for each row.
//
// check: --kernel 'scan<float>,right_scan_shuffles<float>,right_scan_chunks<float>,
//   wrong_scan_exclusive<float>,wrong_scan_carry<float>,wrong_scan_last_tile<float>'
//   --arg rows=64 --arg cols=3000 --n rows*cols --grid rows/8
// check: --kernel 'scan<half>,right_scan_shuffles<half>,right_scan_chunks<half>,
//   wrong_scan_exclusive<half>,wrong_scan_carry<half>,wrong_scan_accumulator<half>'
//   --arg rows=64 --arg cols=3000 --n rows*cols --grid rows/8
// check: --kernel 'scan<bf16>,right_scan_shuffles<bf16>,right_scan_chunks<bf16>,
//   wrong_scan_exclusive<bf16>,wrong_scan_last_tile<bf16>,wrong_scan_accumulator<bf16>'
//   --arg rows=64 --arg cols=3000 --n rows*cols --grid rows/8
// assumes: right_scan_chunks finite
#include "common.cuh"

__device__ float warp_scan(float value) {
  for (int gap = 1; gap < 32; gap *= 2) {
    const float before = __shfl_up_sync(kAllLanes, value, gap);
    if (lane() >= gap) value += before;
  }
  return value;
}

// One lane adds in order, and keeps its sum as a Sum.
template <typename Sum, typename T>
__device__ void scan_in_order(const T* x, T* y, int cols) {
  if (lane() != 0) return;
  float sum = 0;
  for (int i = warp_index() * cols; i < (warp_index() + 1) * cols; ++i) {
    sum = rounded<Sum>(sum + float(x[i]));
    y[i] = T(sum);
  }
}

enum class Bug { none, exclusive, carry, last_tile };

// Scans 32 values at a time, and carries their sum to the next 32.
template <Bug bug, typename T>
__device__ void scan_in_tiles(const T* x, T* y, int cols) {
  float carry = 0;
  for (int start = 0; start < cols; start += 32) {
    if (bug == Bug::last_tile && start + 32 > cols) carry = 0;
    const int col = start + lane(), i = warp_index() * cols + col;
    const float value = col < cols ? float(x[i]) : 0;
    const float sum = carry + warp_scan(value);
    if (col < cols) y[i] = T(bug == Bug::exclusive ? sum - value : sum);
    carry = __shfl_sync(kAllLanes, sum, bug == Bug::carry ? 30 : 31);
  }
}

// The reference: in order, in a float.
template <typename T>
__global__ void scan(const T* x, T* y, int cols) {
  scan_in_order<float>(x, y, cols);
}
// Tiles of 32, with shuffles.
template <typename T>
__global__ void right_scan_shuffles(const T* x, T* y, int cols) {
  scan_in_tiles<Bug::none>(x, y, cols);
}
// Each lane sums a chunk, and then scans it from the sum of the chunks before.
template <typename T>
__global__ void right_scan_chunks(const T* x, T* y, int cols) {
  const int chunk = (cols + 31) / 32, row = warp_index() * cols;
  const int begin = row + lane() * chunk, end = min(begin + chunk, row + cols);
  float own = 0;
  for (int i = begin; i < end; ++i) own += float(x[i]);
  float sum = warp_scan(own) - own;
  for (int i = begin; i < end; ++i) {
    sum += float(x[i]);
    y[i] = T(sum);
  }
}
// Leaves each element out of its own sum.
template <typename T>
__global__ void wrong_scan_exclusive(const T* x, T* y, int cols) {
  scan_in_tiles<Bug::exclusive>(x, y, cols);
}
// Takes the carry from the last lane but one.
template <typename T>
__global__ void wrong_scan_carry(const T* x, T* y, int cols) {
  scan_in_tiles<Bug::carry>(x, y, cols);
}
// Loses the carry into the last tile, which is not full.
template <typename T>
__global__ void wrong_scan_last_tile(const T* x, T* y, int cols) {
  scan_in_tiles<Bug::last_tile>(x, y, cols);
}
// Adds in 16 bits.
template <typename T>
__global__ void wrong_scan_accumulator(const T* x, T* y, int cols) {
  scan_in_order<T>(x, y, cols);
}
