// Kernels that all agree between -1 and 1, and part on large, small or unusual values.
#include "common.cuh"

// check: --kernel 'squash,right_squash_library,right_squash_sigmoid,wrong_squash_overflow,
//   wrong_squash_rational' --n 50021

// The reference: tanh.
__global__ void squash(const float* x, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = tanh(double(x[i]));
}
__global__ void right_squash_library(const float* x, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = tanhf(x[i]);
}
// Goes through a fast sigmoid, as recurrent cells do. Near 0 that cancels against the 1.
__global__ void right_squash_sigmoid(const float* x, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = 2 / (1 + __expf(-2 * x[i])) - 1;
}
// Divides infinity by infinity from 45 on.
__global__ void wrong_squash_overflow(const float* x, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = expm1f(2 * x[i]) / (expm1f(2 * x[i]) + 2);
}
// A continued fraction that needs its argument clamped to about 5.
__global__ void wrong_squash_rational(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float s = x[i] * x[i];
  y[i] = x[i] / (1 + s / (3 + s / (5 + s / (7 + s / (9 + s / 11)))));
}

// check: --kernel 'huber,right_huber_branchless,wrong_huber_always_square,wrong_huber_jumps'
//   --n 50021

// The reference: Huber's loss, which turns from a square to a line at 3.
__global__ void huber(const float* x, const float* target, float* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const double gap = fabs(double(x[i]) - target[i]);
  y[i] = gap < 3 ? gap * gap / 2 : 3 * (gap - 1.5);
}
__global__ void right_huber_branchless(const float* x, const float* target, float* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float gap = fabsf(x[i] - target[i]), inner = fminf(gap, 3);
  y[i] = inner * (gap - inner / 2);
}
__global__ void wrong_huber_always_square(const float* x, const float* target, float* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = (x[i] - target[i]) * (x[i] - target[i]) / 2;
}
// Has the line's constant for a turn at 1.
__global__ void wrong_huber_jumps(const float* x, const float* target, float* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float gap = fabsf(x[i] - target[i]);
  y[i] = gap < 3 ? gap * gap / 2 : 3 * (gap - 0.5f);
}

// The kernels below give each row a warp.
template <typename F>
__device__ float row_sum(const float* row, int cols, F term) {
  float sum = 0;
  for (int j = lane(); j < cols; j += 32) sum += term(row[j], j);
  return warp_sum(sum);
}

// check: --kernel 'unit,right_unit_rsqrt,wrong_unit_adds_epsilon,wrong_unit_epsilon_unsquared'
//   --arg rows=96 --arg cols=80 --n rows*cols --grid 'cdiv(rows,8)'

constexpr float kLeastNorm = 1e-4f;

// Multiplies a row by what scale makes of the sum of its squares.
template <typename F>
__device__ void rescale(const float* x, float* y, int rows, int cols, F scale) {
  if (warp_index() >= rows) return;
  const int start = warp_index() * cols;
  const auto factor = scale(row_sum(x + start, cols, [](float v, int) { return v * v; }));
  for (int j = lane(); j < cols; j += 32) y[start + j] = x[start + j] * factor;
}

// The reference: divides each row by its length, or by kLeastNorm if that is more.
__global__ void unit(const float* x, float* y, int rows, int cols) {
  rescale(x, y, rows, cols, [](double s) { return 1 / fmax(sqrt(s), double(kLeastNorm)); });
}
__global__ void right_unit_rsqrt(const float* x, float* y, int rows, int cols) {
  rescale(x, y, rows, cols, [](float s) { return rsqrtf(fmaxf(s, kLeastNorm * kLeastNorm)); });
}
__global__ void wrong_unit_adds_epsilon(const float* x, float* y, int rows, int cols) {
  rescale(x, y, rows, cols, [](float s) { return 1 / (sqrtf(s) + kLeastNorm); });
}
__global__ void wrong_unit_epsilon_unsquared(const float* x, float* y, int rows, int cols) {
  rescale(x, y, rows, cols, [](float s) { return rsqrtf(fmaxf(s, kLeastNorm)); });
}

// check: --kernel 'survival,right_survival_shuffles,wrong_survival_carry,wrong_survival_floor'
//   --arg rows=96 --arg cols=48 --n rows*cols --grid 'cdiv(rows,8)'

// The reference: the running product of each row, whose end is near 1e-20.
__global__ void survival(const float* x, float* y, int rows, int cols) {
  if (warp_index() >= rows || lane() != 0) return;
  double product = 1;
  for (int j = warp_index() * cols; j < (warp_index() + 1) * cols; ++j) y[j] = product *= x[j];
}

// Takes 32 factors at a time, and carries on from the product in one lane.
__device__ void running_product(const float* x, float* y, int rows, int cols, int carrier,
                                float least) {
  if (warp_index() >= rows) return;
  const int start = warp_index() * cols;
  float carry = 1;
  for (int j = lane(); j - lane() < cols; j += 32) {
    float product = j < cols ? x[start + j] : 1;
    for (int gap = 1; gap < 32; gap *= 2) {
      const float before = __shfl_up_sync(kAllLanes, product, gap);
      if (lane() >= gap) product *= before;
    }
    product *= carry;
    if (j < cols) y[start + j] = copysignf(fmaxf(fabsf(product), least), product);
    carry = __shfl_sync(kAllLanes, product, carrier);
  }
}
__global__ void right_survival_shuffles(const float* x, float* y, int rows, int cols) {
  running_product(x, y, rows, cols, 31, 0);
}
// Loses the 32nd factor, by when the products are tiny.
__global__ void wrong_survival_carry(const float* x, float* y, int rows, int cols) {
  running_product(x, y, rows, cols, 30, 0);
}
// Keeps the product from falling under 1e-12.
__global__ void wrong_survival_floor(const float* x, float* y, int rows, int cols) {
  running_product(x, y, rows, cols, 31, 1e-12f);
}

// check: --kernel 'centroid,right_centroid_base2,wrong_centroid_unshifted,
//   limited_centroid_shift_from_zero,limited_centroid_online'
//   --arg rows=64 --arg cols=200 --n rows*cols --arg y=out:rows --grid 'cdiv(rows,8)'
// assumes: limited_centroid_shift_from_zero range
// assumes: limited_centroid_online finite

// The reference: the mean position in a row, with exp(x) as the weights.
__global__ void centroid(const float* x, float* y, int rows, int cols) {
  if (warp_index() >= rows || lane() != 0) return;
  const float* row = x + warp_index() * cols;
  double top = -INFINITY, mass = 0, moment = 0;
  for (int j = 0; j < cols; ++j) top = fmax(top, double(row[j]));
  for (int j = 0; j < cols; ++j) {
    mass += exp(row[j] - top);
    moment += exp(row[j] - top) * (j + 1);
  }
  y[warp_index()] = moment / mass;
}

// Subtracts the row's maximum, clamped between low and high, before it takes the exponential.
__device__ void shifted_centroid(const float* x, float* y, int rows, int cols, float low,
                                 float high) {
  if (warp_index() >= rows) return;
  const float* row = x + warp_index() * cols;
  float top = low;
  for (int j = lane(); j < cols; j += 32) top = fmaxf(top, row[j]);
  top = fminf(warp_max(top), high);
  const auto weight = [=](float v, int) { return exp2f((v - top) * kLog2E); };
  const float mass = row_sum(row, cols, weight);
  const float moment = row_sum(row, cols, [=](float v, int j) { return weight(v, j) * (j + 1); });
  if (lane() == 0) y[warp_index()] = moment / mass;
}
__global__ void right_centroid_base2(const float* x, float* y, int rows, int cols) {
  shifted_centroid(x, y, rows, cols, -FLT_MAX, FLT_MAX);
}
__global__ void wrong_centroid_unshifted(const float* x, float* y, int rows, int cols) {
  shifted_centroid(x, y, rows, cols, 0, 0);
}
// Every weight underflows if the whole row is far below 0.
__global__ void limited_centroid_shift_from_zero(const float* x, float* y, int rows, int cols) {
  shifted_centroid(x, y, rows, cols, 0, FLT_MAX);
}
// A row that starts with -inf makes it subtract that from itself.
__global__ void limited_centroid_online(const float* x, float* y, int rows, int cols) {
  if (warp_index() >= rows || lane() != 0) return;
  const float* row = x + warp_index() * cols;
  float top = -INFINITY, mass = 0, moment = 0;
  for (int j = 0; j < cols; ++j) {
    const float higher = fmaxf(top, row[j]);
    mass = mass * expf(top - higher) + expf(row[j] - higher);
    moment = moment * expf(top - higher) + expf(row[j] - higher) * (j + 1);
    top = higher;
  }
  y[warp_index()] = moment / mass;
}

// check: --kernel 'peak,right_peak_first,limited_peak_any'
//   --arg rows=64 --arg cols=200 --n rows*cols --arg at=out:rows --grid 'cdiv(rows,8)'
// assumes: limited_peak_any no-ties range?

// The reference: where each row first has its maximum.
__global__ void peak(const float* x, int* at, int rows, int cols) {
  if (warp_index() >= rows || lane() != 0) return;
  const float* row = x + warp_index() * cols;
  int best = 0;
  for (int j = 1; j < cols; ++j) best = row[j] > row[best] ? j : best;
  at[warp_index()] = best;
}

__device__ void warp_peak(const float* x, int* at, int rows, int cols, bool breaks_ties) {
  if (warp_index() >= rows) return;
  const float* row = x + warp_index() * cols;
  int best = 0;
  for (int j = lane(); j < cols; j += 32) best = row[j] > row[best] ? j : best;
  for (int gap = 16; gap > 0; gap /= 2) {
    const int other = __shfl_down_sync(kAllLanes, best, gap);
    const bool wins_tie = breaks_ties && row[other] == row[best] && other < best;
    if (row[other] > row[best] || wins_tie) best = other;
  }
  if (lane() == 0) at[warp_index()] = best;
}
__global__ void right_peak_first(const float* x, int* at, int rows, int cols) {
  warp_peak(x, at, rows, cols, true);
}
__global__ void limited_peak_any(const float* x, int* at, int rows, int cols) {
  warp_peak(x, at, rows, cols, false);
}
