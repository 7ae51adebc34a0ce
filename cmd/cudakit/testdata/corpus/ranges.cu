// Maps whose outputs differ widely in size: masks, exponentials and sentinels.
#include "common.cuh"

// check: --kernel 'mask<float>,right_mask_added<float>,wrong_mask_diagonal<float>,
//   wrong_mask_scale<float>,wrong_mask_negatives<float>' --arg t=300 --n t*t --arg fill=-inf
// check: --kernel 'mask<float>,right_mask_added<float>,wrong_mask_diagonal<float>,
//   wrong_mask_scale<float>,wrong_mask_negatives<float>' --arg t=300 --n t*t --arg fill=-1e9
// check: --kernel 'mask<bf16>,right_mask_added<bf16>,wrong_mask_diagonal<bf16>,
//   wrong_mask_scale<bf16>,wrong_mask_negatives<bf16>' --arg t=300 --n t*t --arg fill=-1e9
// assumes: right_mask_added<float> finite?
// assumes: right_mask_added<bf16> finite

// The reference: scales t by t scores, and puts fill above the diagonal.
template <typename T>
__global__ void mask(const T* x, T* y, int t, float fill) {
  const int i = thread_index();
  if (i < t * t) y[i] = T(i % t > i / t ? fill : float(x[i]) / sqrtf(80));
}
// Adds the mask, and multiplies by the reciprocal.
template <typename T>
__global__ void right_mask_added(const T* x, T* y, int t, float fill) {
  const int i = thread_index();
  if (i < t * t) y[i] = T(fmaf(float(x[i]), rsqrtf(80), i % t > i / t ? fill : 0));
}
// Masks the diagonal too.
template <typename T>
__global__ void wrong_mask_diagonal(const T* x, T* y, int t, float fill) {
  const int i = thread_index();
  if (i < t * t) y[i] = T(i % t >= i / t ? fill : float(x[i]) / sqrtf(80));
}
// Scales for a width of 64, not 80.
template <typename T>
__global__ void wrong_mask_scale(const T* x, T* y, int t, float fill) {
  const int i = thread_index();
  if (i < t * t) y[i] = T(i % t > i / t ? fill : float(x[i]) / 8);
}
// Clamps the scores at 0, so it is wrong only for negative inputs.
template <typename T>
__global__ void wrong_mask_negatives(const T* x, T* y, int t, float fill) {
  const int i = thread_index();
  if (i < t * t) y[i] = T(i % t > i / t ? fill : fmaxf(float(x[i]), 0) / sqrtf(80));
}

// check: --kernel 'wide_exp,right_exp_fast,right_exp_squared,wrong_exp_clamped,wrong_exp_constant,
//   wrong_exp_minus_one' --n 100003

// The reference: up to 1e26, whose square is too large for a float.
__global__ void wide_exp(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = expf(60 * x[i]);
}
// Uses the fast intrinsic.
__global__ void right_exp_fast(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = __expf(60 * x[i]);
}
// Squares a power of two.
__global__ void right_exp_squared(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float root = exp2f(30 * kLog2E * x[i]);
  y[i] = root * root;
}
// Clamps the exponent from below, so only small outputs are wrong.
__global__ void wrong_exp_clamped(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = expf(fmaxf(60 * x[i], -5));
}
// Has too few digits of log2(e).
__global__ void wrong_exp_constant(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = exp2f(60 * 1.44f * x[i]);
}
// Calls expm1, which large outputs hide.
__global__ void wrong_exp_minus_one(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = expm1f(60 * x[i]);
}

// check: --kernel 'distance,right_distance_expanded,wrong_distance_unsquared,
//   wrong_distance_beside' --arg t=300 --n t*t --arg x=random:t --arg y=out
// assumes: right_distance_expanded range

// The reference: squared distances between t points, with FLT_MAX from a point to itself.
__global__ void distance(const float* x, float* y, int t) {
  const int i = thread_index(), row = i / t, col = i % t;
  if (row < t) y[i] = row == col ? FLT_MAX : (x[row] - x[col]) * (x[row] - x[col]);
}
// Expands the square, which cancels for close points.
__global__ void right_distance_expanded(const float* x, float* y, int t) {
  const int i = thread_index(), row = i / t, col = i % t;
  if (row < t)
    y[i] = row == col ? FLT_MAX : x[row] * x[row] + x[col] * x[col] - 2 * x[row] * x[col];
}
// Does not square.
__global__ void wrong_distance_unsquared(const float* x, float* y, int t) {
  const int i = thread_index(), row = i / t, col = i % t;
  if (row < t) y[i] = row == col ? FLT_MAX : fabsf(x[row] - x[col]);
}
// Gives 0 just after each huge value.
__global__ void wrong_distance_beside(const float* x, float* y, int t) {
  const int i = thread_index(), row = i / t, col = i % t;
  if (row >= t) return;
  const float gap = col == row + 1 ? 0 : x[row] - x[col];
  y[i] = row == col ? FLT_MAX : gap * gap;
}

// check: --kernel 'pole,right_pole_unfused,wrong_pole_clamped' --n 2^22

// The reference: a quotient whose divisor comes within a few roundings of 0.
__global__ void pole(const float* x, const float* z, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = 1 / fmaf(x[i], z[i], -0.3f);
}
// Rounds the product before it subtracts, and keeps the divisor from being exactly 0.
__global__ void right_pole_unfused(const float* x, const float* z, float* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float divisor = __fmul_rn(x[i], z[i]) - 0.3f;
  y[i] = 1 / (divisor != 0 ? divisor : fmaf(x[i], z[i], -0.3f));
}
// Limits the quotient to 2,000, which few elements reach.
__global__ void wrong_pole_clamped(const float* x, const float* z, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = fminf(1 / fmaf(x[i], z[i], -0.3f), 2000);
}
