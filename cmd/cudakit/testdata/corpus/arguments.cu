// Functions that are right for the arguments given, and perhaps for no others.
#include "common.cuh"

// check: --call 'right_turn_guarded,right_turn_refuses,limited_turn_square,
//   limited_turn_whole_tiles,limited_turn_unguarded' --reference turn_cpu
//   --arg rows=96 --arg cols=96 --n rows*cols
// assumes: limited_turn_square size
// assumes: limited_turn_whole_tiles size
// assumes: limited_turn_unguarded size

// Turns an image by a quarter.
void turn_cpu(const float* x, float* y, int rows, int cols) {
  for (int i = 0; i < rows * cols; ++i) y[i % cols * rows + rows - 1 - i / cols] = x[i];
}

template <bool kGuarded>
__global__ void turn(const float* x, float* y, int rows, int cols, int pitch) {
  const int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  if (kGuarded && (row >= rows || col >= cols)) return;
  y[col * pitch + rows - 1 - row] = x[row * cols + col];
}
dim3 tiles(int rows, int cols) { return dim3(blocks(cols, 16), blocks(rows, 16)); }

void right_turn_guarded(const float* x, float* y, int rows, int cols) {
  turn<true><<<tiles(rows, cols), dim3(16, 16)>>>(x, y, rows, cols, rows);
}
cudaError_t right_turn_refuses(const float* x, float* y, int rows, int cols) {
  if (rows % 16 != 0 || cols % 16 != 0) return cudaErrorInvalidValue;
  turn<false><<<tiles(rows, cols), dim3(16, 16)>>>(x, y, rows, cols, rows);
  return cudaGetLastError();
}
void limited_turn_square(const float* x, float* y, int rows, int cols) {
  turn<true><<<tiles(rows, cols), dim3(16, 16)>>>(x, y, rows, cols, cols);
}
void limited_turn_whole_tiles(const float* x, float* y, int rows, int cols) {
  turn<true><<<dim3(cols / 16, rows / 16), dim3(16, 16)>>>(x, y, rows, cols, rows);
}
void limited_turn_unguarded(const float* x, float* y, int rows, int cols) {
  turn<false><<<tiles(rows, cols), dim3(16, 16)>>>(x, y, rows, cols, rows);
}

// check: --kernel 'step,right_step_factored,limited_step_no_decay,limited_step_decay_unscaled,
//   limited_step_no_gain' --n 50021 --arg rate=0.1 --arg decay=0 --arg gain=1
// assumes: limited_step_no_decay scalar
// assumes: limited_step_decay_unscaled scalar
// assumes: limited_step_no_gain scalar

// The reference: a step of gradient descent with weight decay, in place.
__global__ void step(float* w, const float* g, float rate, float decay, float gain, int n) {
  if (const int i = thread_index(); i < n) w[i] -= rate * (double(gain) * g[i] + decay * w[i]);
}
__global__ void right_step_factored(float* w, const float* g, float rate, float decay, float gain,
                                    int n) {
  if (const int i = thread_index(); i < n)
    w[i] = fmaf(-rate * gain, g[i], w[i] * (1 - rate * decay));
}
__global__ void limited_step_no_decay(float* w, const float* g, float rate, float decay, float gain,
                                      int n) {
  if (const int i = thread_index(); i < n) w[i] -= rate * gain * g[i];
}
__global__ void limited_step_decay_unscaled(float* w, const float* g, float rate, float decay,
                                            float gain, int n) {
  if (const int i = thread_index(); i < n) w[i] -= rate * gain * g[i] + decay * w[i];
}
__global__ void limited_step_no_gain(float* w, const float* g, float rate, float decay, float gain,
                                     int n) {
  if (const int i = thread_index(); i < n) w[i] -= rate * (g[i] + decay * w[i]);
}

// check: --call 'right_greater_falls_back,right_greater_refuses,limited_greater_aligned,
//   limited_greater_checks_one,limited_greater_pairs_only' --reference greater_cpu --n 2^16
// assumes: limited_greater_aligned alignment
// assumes: limited_greater_checks_one alignment
// assumes: limited_greater_pairs_only size

void greater_cpu(const float* a, const float* b, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = fmaxf(a[i], b[i]);
}

__global__ void greater_singles(const half* a, const half* b, half* y, int first, int n) {
  if (const int i = first + thread_index(); i < n) y[i] = __hmax(a[i], b[i]);
}
__global__ void greater_pairs(const half2* a, const half2* b, half2* y, int pairs) {
  if (const int i = thread_index(); i < pairs) y[i] = __hmax2(a[i], b[i]);
}
// Does the first `paired` elements two at a time, and the rest up to n one at a time.
void launch_greater(const half* a, const half* b, half* y, int paired, int n) {
  if (paired > 0) {
    greater_pairs<<<blocks(paired / 2), kBlock>>>(reinterpret_cast<const half2*>(a),
                                                  reinterpret_cast<const half2*>(b),
                                                  reinterpret_cast<half2*>(y), paired / 2);
  }
  if (n > paired) greater_singles<<<blocks(n - paired), kBlock>>>(a, b, y, paired, n);
}
bool all_aligned(const half* a, const half* b, const half* y) {
  return is_aligned(a) && is_aligned(b) && is_aligned(y);
}

void right_greater_falls_back(const half* a, const half* b, half* y, int n) {
  launch_greater(a, b, y, all_aligned(a, b, y) ? n / 2 * 2 : 0, n);
}
cudaError_t right_greater_refuses(const half* a, const half* b, half* y, int n) {
  if (!all_aligned(a, b, y)) return cudaErrorInvalidValue;
  launch_greater(a, b, y, n / 2 * 2, n);
  return cudaGetLastError();
}
void limited_greater_aligned(const half* a, const half* b, half* y, int n) {
  launch_greater(a, b, y, n / 2 * 2, n);
}
// Is right if all its pointers are offset alike.
void limited_greater_checks_one(const half* a, const half* b, half* y, int n) {
  launch_greater(a, b, y, is_aligned(a) ? n / 2 * 2 : 0, n);
}
void limited_greater_pairs_only(const half* a, const half* b, half* y, int n) {
  launch_greater(a, b, y, all_aligned(a, b, y) ? n / 2 * 2 : 0, n / 2 * 2);
}
