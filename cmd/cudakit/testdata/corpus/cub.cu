// CUB's algorithms, whose blocks look back at each other and whose shared memory is a union.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "common.cuh"

// Calls an algorithm twice: for the size of its work space, and with it.
template <typename Algorithm>
void with_space(cudaStream_t stream, Algorithm algorithm) {
  void* space = nullptr;
  size_t bytes = 0;
  algorithm(space, bytes);
  cudaMallocAsync(&space, bytes, stream);
  algorithm(space, bytes);
  cudaFreeAsync(space, stream);
}

// check: --call 'right_radix_sort,wrong_radix_sort_31_bits' --reference sort_cpu --n 100003

void sort_cpu(const int* keys, int* sorted, int n) {
  std::partial_sort_copy(keys, keys + n, sorted, sorted + n);
}

void radix_sort(const int* keys, int* sorted, int n, int bits, cudaStream_t stream) {
  with_space(stream, [=](void* space, size_t& bytes) {
    cub::DeviceRadixSort::SortKeys(space, bytes, keys, sorted, n, 0, bits, stream);
  });
}
void right_radix_sort(const int* keys, int* sorted, int n, cudaStream_t stream) {
  radix_sort(keys, sorted, n, 32, stream);
}
// Leaves out the sign.
void wrong_radix_sort_31_bits(const int* keys, int* sorted, int n, cudaStream_t stream) {
  radix_sort(keys, sorted, n, 31, stream);
}

// check: --call 'right_device_scan,wrong_device_scan_no_stream' --reference scan_cpu --n 300007

void scan_cpu(const double* x, double* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] + (i > 0 ? y[i - 1] : 0);
}

// Its rounding depends on how far each block had to look back, with no atomic to show for it.
void right_device_scan(const float* x, float* y, int n, cudaStream_t stream) {
  with_space(stream, [=](void* space, size_t& bytes) {
    cub::DeviceScan::InclusiveSum(space, bytes, x, y, n, stream);
  });
}
void wrong_device_scan_no_stream(const float* x, float* y, int n, cudaStream_t stream) {
  right_device_scan(x, y, n, nullptr);
}
