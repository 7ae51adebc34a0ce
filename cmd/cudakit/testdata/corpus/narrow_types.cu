// Types of 8 and 16 bits, in which a right kernel may round to a neighbouring value.
#include <cuda_fp8.h>

#include <cstdint>

#include "common.cuh"

// check: --kernel 'pixel,right_pixel_fast,wrong_pixel_truncates,wrong_pixel_wraps' --n 2^20

// The reference: encodes a brightness with a gamma of 2.2.
__global__ void pixel(const float* x, uint8_t* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = rint(255 * pow(fmin(fmax(double(x[i]), 0.0), 1.0), 1 / 2.2));
}
// A few values fall on the other side of a half.
__global__ void right_pixel_fast(const float* x, uint8_t* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = 255 * __powf(__saturatef(x[i]), 1 / 2.2f) + 0.5f;
}
__global__ void wrong_pixel_truncates(const float* x, uint8_t* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = 255 * powf(__saturatef(x[i]), 1 / 2.2f);
}
// Does not clamp a brightness over 1.
__global__ void wrong_pixel_wraps(const float* x, uint8_t* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = __float2int_rn(255 * powf(fmaxf(x[i], 0), 1 / 2.2f));
}

// check: --kernel 'blend,right_blend_difference,wrong_blend_rounds_twice' --n 2^18 --arg w=0.37

// The reference: mixes two images. One sum in a hundred is within a float's rounding of a half.
__global__ void blend(const uint8_t* a, const uint8_t* b, uint8_t* y, float w, int n) {
  if (const int i = thread_index(); i < n) y[i] = rint(a[i] * double(w) + b[i] * (1.0 - w));
}
__global__ void right_blend_difference(const uint8_t* a, const uint8_t* b, uint8_t* y, float w,
                                       int n) {
  if (const int i = thread_index(); i < n) y[i] = rintf(fmaf(w, a[i] - b[i], b[i]));
}
// Off by one in a quarter of the pixels.
__global__ void wrong_blend_rounds_twice(const uint8_t* a, const uint8_t* b, uint8_t* y, float w,
                                         int n) {
  if (const int i = thread_index(); i < n) y[i] = rintf(a[i] * w) + rintf(b[i] * (1 - w));
}

// check: --kernel 'quads,right_quads_dp4a,wrong_quads_unsigned' --n 2^14 --arg a=random:4*n
//   --arg b=random:4*n

// The reference: the dot products of groups of four.
__global__ void quads(const int8_t* a, const int8_t* b, int* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  int sum = 0;
  for (int j = 4 * i; j < 4 * i + 4; ++j) sum += a[j] * b[j];
  y[i] = sum;
}

template <typename Word>
__device__ Word word_at(const int8_t* bytes) {
  Word word;
  memcpy(&word, bytes, sizeof word);
  return word;
}
__global__ void right_quads_dp4a(const int8_t* a, const int8_t* b, int* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = __dp4a(word_at<int>(a + 4 * i), word_at<int>(b + 4 * i), 0);
}
__global__ void wrong_quads_unsigned(const int8_t* a, const int8_t* b, int* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = __dp4a(word_at<unsigned>(a + 4 * i), word_at<unsigned>(b + 4 * i), 0u);
}

// check: --kernel 'to_fp8,right_fp8_through_half,wrong_fp8_unsaturated' --n 2^18

using fp8 = __nv_fp8_e4m3;

// The reference: scales by 24 and saturates at 448.
__global__ void to_fp8(const float* x, fp8* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = fp8(24.0 * x[i]);
}
// Rounds twice, which moves a few values by one step.
__global__ void right_fp8_through_half(const float* x, fp8* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = fp8(half(24 * x[i]));
}
__global__ void wrong_fp8_unsaturated(const float* x, fp8* y, int n) {
  const int i = thread_index();
  if (i < n) y[i].__x = __nv_cvt_float_to_fp8(24 * x[i], __NV_NOSAT, __NV_E4M3);
}

// check: --kernel 'project<half>,right_project_split<half>,right_project_rounded_terms<half>,
//   wrong_project_narrow_sum<half>'
//   --arg rows=512 --arg cols=384 --n rows*cols --arg v=random:cols --arg y=out:rows
//   --grid 'cdiv(rows,8)'
// check: --kernel 'project<bf16>,right_project_split<bf16>,right_project_rounded_terms<bf16>,
//   wrong_project_narrow_sum<bf16>'
//   --arg rows=512 --arg cols=192 --n rows*cols --arg v=random:cols --arg y=out:rows
//   --grid 'cdiv(rows,8)'

// The first kLanes lanes of a warp share a row of the matrix, and sum its Terms in a Sum.
template <typename Term, typename Sum, int kLanes, typename T>
__device__ void times_vector(const T* m, const T* v, T* y, int rows, int cols) {
  const int row = warp_index();
  if (row >= rows) return;
  Sum sum = Sum(0.f);
  for (int j = lane(); j < cols && lane() < kLanes; j += kLanes) {
    sum = Sum(double(sum) + double(Term(float(m[row * cols + j]) * float(v[j]))));
  }
  const float total = warp_sum(float(sum));
  if (lane() == 0) y[row] = T(total);
}

// The reference: a matrix times a vector, summed in double.
template <typename T>
__global__ void project(const T* m, const T* v, T* y, int rows, int cols) {
  times_vector<float, double, 1>(m, v, y, rows, cols);
}
template <typename T>
__global__ void right_project_split(const T* m, const T* v, T* y, int rows, int cols) {
  times_vector<float, float, 32>(m, v, y, rows, cols);
}
// Multiplies in 16 bits and sums in 32, as (m * v).sum(1) does in PyTorch.
template <typename T>
__global__ void right_project_rounded_terms(const T* m, const T* v, T* y, int rows, int cols) {
  times_vector<T, float, 32>(m, v, y, rows, cols);
}
template <typename T>
__global__ void wrong_project_narrow_sum(const T* m, const T* v, T* y, int rows, int cols) {
  times_vector<float, T, 1>(m, v, y, rows, cols);
}

// check: --kernel 'gated<half>,right_gated_native<half>' --n 50021
// check: --kernel 'gated<bf16>,right_gated_native<bf16>,wrong_gated_chopped' --n 50021

// The reference: a residual connection through a gate.
template <typename T>
__global__ void gated(const T* x, const T* gate, const T* skip, T* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = T(double(x[i]) * tanh(double(gate[i])) + double(skip[i]));
}
// Rounds after each of its three operations.
template <typename T>
__global__ void right_gated_native(const T* x, const T* gate, const T* skip, T* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = __hadd_rn(__hmul_rn(x[i], T(tanhf(float(gate[i])))), skip[i]);
}
// Drops two more bits than a bfloat16 must, so it is up to 3% short.
__global__ void wrong_gated_chopped(const bf16* x, const bf16* gate, const bf16* skip, bf16* y,
                                    int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float exact = float(x[i]) * tanhf(float(gate[i])) + float(skip[i]);
  y[i] = __ushort_as_bfloat16(__float_as_uint(exact) >> 18 << 2);
}
