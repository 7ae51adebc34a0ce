// Layer and RMS norms along rows, with a warp for each row.
#include "common.cuh"

constexpr float kEpsilon = 1e-5f;

// The sum of f over the first `count` values of this warp's row.
template <typename T, typename F>
__device__ float row_sum(const T* x, int cols, int count, F f) {
  float sum = 0;
  for (int j = lane(); j < count; j += 32) sum += f(float(x[warp_index() * cols + j]));
  return warp_sum(sum);
}

template <typename T>
__device__ float mean_of(const T* x, int cols) {
  return row_sum(x, cols, cols, [](float v) { return v; }) / cols;
}

template <typename T>
__device__ float squares_about(float centre, const T* x, int cols, int count) {
  return row_sum(x, cols, count, [=](float v) { return (v - centre) * (v - centre); });
}

// Sets this warp's row of y to f(value, column).
template <typename T, typename F>
__device__ void write_row(const T* x, T* y, int cols, F f) {
  const int row = warp_index() * cols;
  for (int j = lane(); j < cols; j += 32) y[row + j] = T(f(float(x[row + j]), j));
}

// check: --kernel 'layer_norm<float>,right_one_pass<float>,right_welford<float>,
//   right_folded<float>,wrong_sample_variance<float>,wrong_uncentred<float>,wrong_epsilon<float>'
//   --arg rows=256 --arg cols=768 --n rows*cols --arg gain=random:cols --arg bias=random:cols
//   --grid rows/8
// check: --kernel 'layer_norm<half>,right_one_pass<half>,right_welford<half>,right_folded<half>,
//   wrong_sample_variance<half>,wrong_uncentred<half>,wrong_lane_gain<half>'
//   --arg rows=1024 --arg cols=48 --n rows*cols --arg gain=random:cols --arg bias=random:cols
//   --grid rows/8
// assumes: right_one_pass<float> range

template <typename T>
__device__ void normalize(const T* x, const T* gain, const T* bias, T* y, int cols, float mean,
                          float variance) {
  const float deviation = sqrtf(variance + kEpsilon);
  write_row(x, y, cols, [=](float v, int j) {
    return (v - mean) / deviation * float(gain[j]) + float(bias[j]);
  });
}

// The reference: the mean, and then the variance about it.
template <typename T>
__global__ void layer_norm(const T* x, const T* gain, const T* bias, T* y, int cols) {
  const float mean = mean_of(x, cols);
  normalize(x, gain, bias, y, cols, mean, squares_about(mean, x, cols, cols) / cols);
}
// The variance is the mean square less the squared mean.
template <typename T>
__global__ void right_one_pass(const T* x, const T* gain, const T* bias, T* y, int cols) {
  const float mean = mean_of(x, cols);
  normalize(x, gain, bias, y, cols, mean, squares_about(0, x, cols, cols) / cols - mean * mean);
}
// Welford's running mean and variance.
template <typename T>
__global__ void right_welford(const T* x, const T* gain, const T* bias, T* y, int cols) {
  float mean = 0, squares = 0;
  for (int j = 0; j < cols; ++j) {
    const float v = float(x[warp_index() * cols + j]), step = v - mean;
    mean += step / (j + 1);
    squares += step * (v - mean);
  }
  normalize(x, gain, bias, y, cols, mean, squares / cols);
}
// Folds everything into one multiply-add for each element.
template <typename T>
__global__ void right_folded(const T* x, const T* gain, const T* bias, T* y, int cols) {
  const float mean = mean_of(x, cols);
  const float inverse = rsqrtf(squares_about(mean, x, cols, cols) / cols + kEpsilon);
  write_row(x, y, cols, [=](float v, int j) {
    const float slope = inverse * float(gain[j]);
    return fmaf(v, slope, float(bias[j]) - mean * slope);
  });
}
// Divides by cols - 1.
template <typename T>
__global__ void wrong_sample_variance(const T* x, const T* gain, const T* bias, T* y, int cols) {
  const float mean = mean_of(x, cols);
  normalize(x, gain, bias, y, cols, mean, squares_about(mean, x, cols, cols) / (cols - 1));
}
// Takes the mean square for the variance, which signed inputs nearly hide.
template <typename T>
__global__ void wrong_uncentred(const T* x, const T* gain, const T* bias, T* y, int cols) {
  normalize(x, gain, bias, y, cols, mean_of(x, cols), squares_about(0, x, cols, cols) / cols);
}
// Has an epsilon of about 1e-3.
template <typename T>
__global__ void wrong_epsilon(const T* x, const T* gain, const T* bias, T* y, int cols) {
  const float mean = mean_of(x, cols);
  normalize(x, gain, bias, y, cols, mean, squares_about(mean, x, cols, cols) / cols + 1e-3f);
}
// Indexes the gain by lane, not by column.
template <typename T>
__global__ void wrong_lane_gain(const T* x, const T* gain, const T* bias, T* y, int cols) {
  const float mean = mean_of(x, cols);
  const float inverse = rsqrtf(squares_about(mean, x, cols, cols) / cols + kEpsilon);
  write_row(x, y, cols, [=](float v, int j) {
    return (v - mean) * inverse * float(gain[lane()]) + float(bias[j]);
  });
}

// check: --kernel 'rms_norm,right_rms_rounded,right_rms_squares,wrong_rms_centred,wrong_rms_tail,
//   wrong_rms_accumulator' --arg rows=64 --arg cols=2560 --n rows*cols --arg gain=random:cols
//   --grid rows/8

__device__ void scale_row(const bf16* x, const bf16* gain, bf16* y, int cols, float squares) {
  const float rms = sqrtf(squares / cols + kEpsilon);
  write_row(x, y, cols, [=](float v, int j) { return v / rms * float(gain[j]); });
}

// The reference: in floats until the end.
__global__ void rms_norm(const bf16* x, const bf16* gain, bf16* y, int cols) {
  scale_row(x, gain, y, cols, squares_about(0, x, cols, cols));
}
// Rounds to 16 bits before it applies the gain.
__global__ void right_rms_rounded(const bf16* x, const bf16* gain, bf16* y, int cols) {
  const float inverse = rsqrtf(squares_about(0, x, cols, cols) / cols + kEpsilon);
  write_row(x, y, cols,
            [=](float v, int j) { return rounded<bf16>(v * inverse) * float(gain[j]); });
}
// Squares in 16 bits, and adds in a float.
__global__ void right_rms_squares(const bf16* x, const bf16* gain, bf16* y, int cols) {
  scale_row(x, gain, y, cols, row_sum(x, cols, cols, [](float v) { return rounded<bf16>(v * v); }));
}
// Divides by the standard deviation, which signed inputs hide.
__global__ void wrong_rms_centred(const bf16* x, const bf16* gain, bf16* y, int cols) {
  scale_row(x, gain, y, cols, squares_about(mean_of(x, cols), x, cols, cols));
}
// Sums only whole chunks of 1024, and so is 12% too large.
__global__ void wrong_rms_tail(const bf16* x, const bf16* gain, bf16* y, int cols) {
  scale_row(x, gain, y, cols, squares_about(0, x, cols, cols / 1024 * 1024));
}
// Adds the whole row in order, in 16 bits.
__global__ void wrong_rms_accumulator(const bf16* x, const bf16* gain, bf16* y, int cols) {
  float squares = 0;
  for (int j = 0; j < cols; ++j) {
    const float v = float(x[warp_index() * cols + j]);
    squares = rounded<bf16>(squares + v * v);
  }
  scale_row(x, gain, y, cols, squares);
}
