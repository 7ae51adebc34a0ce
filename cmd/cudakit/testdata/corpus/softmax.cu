// The softmax of 4x along rows, with a warp for each row. If causal, row r has only columns 0 to r,
// and the rest of it is 0.
//
// check: --kernel 'softmax<float>,right_online<float>,right_log_sum<float>,wrong_rescale<float>,
//   wrong_tail<float>,wrong_scale<float>,wrong_uniform<float>'
//   --arg rows=64 --arg cols=2010 --arg causal=0 --n rows*cols --grid rows/8
// check: --kernel 'softmax<half>,right_online<half>,right_log_sum<half>,right_stored<half>,
//   wrong_rescale<half>,wrong_tail<half>,wrong_uniform<half>,wrong_accumulator<half>'
//   --arg rows=64 --arg cols=2010 --arg causal=0 --n rows*cols --grid rows/8
// check: --kernel 'softmax<bf16>,right_online<bf16>,right_stored<bf16>,right_added_mask<bf16>,
//   wrong_scale<bf16>,wrong_mask_ahead<bf16>,wrong_mask_late<bf16>,wrong_accumulator<bf16>'
//   --arg rows=512 --arg cols=512 --arg causal=1 --n rows*cols --grid rows/8
// assumes: right_added_mask finite
#include "common.cuh"

// This warp's row, of which the first `seen` columns are not masked.
template <typename T>
struct Row {
  const T* x;
  T* y;
  int cols, seen;
  float scale = 4;

  __device__ Row(const T* all_x, T* all_y, int cols, int causal)
      : x(all_x + warp_index() * cols),
        y(all_y + warp_index() * cols),
        cols(cols),
        seen(causal ? min(warp_index() + 1, cols) : cols) {}

  __device__ float logit(int j) const { return scale * float(x[j]); }

  __device__ float top() const {
    float best = -INFINITY;
    for (int j = lane(); j < seen; j += 32) best = fmaxf(best, logit(j));
    return warp_max(best);
  }

  // The sum of exp(logit - top) over the first `count` columns.
  __device__ float sum(float top, int count) const {
    float own = 0;
    for (int j = lane(); j < count; j += 32) own += expf(logit(j) - top);
    return warp_sum(own);
  }

  template <typename F>
  __device__ void write(F of_logit) const {
    for (int j = lane(); j < cols; j += 32) y[j] = T(j < seen ? of_logit(logit(j)) : 0.f);
  }

  // Three passes, of which the second adds the first `count` columns.
  __device__ void plain(int count) const {
    const float best = top(), total = sum(best, count);
    write([=](float v) { return expf(v - best) / total; });
  }

  // One pass finds both the greatest logit and the sum.
  __device__ void online(bool rescale) const {
    float own_top = -FLT_MAX, own = 0;
    for (int j = lane(); j < seen; j += 32) {
      const float next = fmaxf(own_top, logit(j));
      own = own * (rescale ? __expf(own_top - next) : 1) + __expf(logit(j) - next);
      own_top = next;
    }
    const float best = warp_max(own_top), inverse = 1 / warp_sum(own * __expf(own_top - best));
    write([=](float v) { return __expf(v - best) * inverse; });
  }
};

// The reference: three passes, in floats.
template <typename T>
__global__ void softmax(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  row.plain(row.seen);
}
// Online, with fast intrinsics.
template <typename T>
__global__ void right_online(const T* x, T* y, int cols, int causal) {
  Row<T>(x, y, cols, causal).online(true);
}
// Subtracts the logarithm of the sum, in base 2, and does not divide.
template <typename T>
__global__ void right_log_sum(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  const float top = row.top(), shift = top * kLog2E + log2f(row.sum(top, row.seen));
  row.write([=](float v) { return exp2f(fmaf(v, kLog2E, -shift)); });
}
// Keeps the exponentials in 16 bits until it divides them.
template <typename T>
__global__ void right_stored(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  const float top = row.top(), sum = row.sum(top, row.seen);
  row.write([=](float v) { return rounded<T>(expf(v - top)) / sum; });
}
// Masks by adding -1e9.
template <typename T>
__global__ void right_added_mask(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  const float top = row.top();
  const auto weight = [&](int j) { return expf(row.logit(j) + (j < row.seen ? 0 : -1e9f) - top); };
  float sum = 0;
  for (int j = lane(); j < cols; j += 32) sum += weight(j);
  sum = warp_sum(sum);
  for (int j = lane(); j < cols; j += 32) row.y[j] = T(weight(j) / sum);
}
// Does not rescale its sum when the greatest logit changes.
template <typename T>
__global__ void wrong_rescale(const T* x, T* y, int cols, int causal) {
  Row<T>(x, y, cols, causal).online(false);
}
// Leaves the columns after the last whole warp out of the sum.
template <typename T>
__global__ void wrong_tail(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  row.plain(row.seen / 32 * 32);
}
// Forgets the scale.
template <typename T>
__global__ void wrong_scale(const T* x, T* y, int cols, int causal) {
  Row<T> row(x, y, cols, causal);
  row.scale = 1;
  row.plain(row.seen);
}
// Gives every column the same small share.
template <typename T>
__global__ void wrong_uniform(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  row.write([&](float) { return 1.f / row.seen; });
}
// Sees one column too many.
template <typename T>
__global__ void wrong_mask_ahead(const T* x, T* y, int cols, int causal) {
  Row<T> row(x, y, cols, causal);
  row.seen = min(row.seen + 1, cols);
  row.plain(row.seen);
}
// Masks only after it has summed the whole row.
template <typename T>
__global__ void wrong_mask_late(const T* x, T* y, int cols, int causal) {
  Row<T>(x, y, cols, causal).plain(cols);
}
// Adds the whole row in order, in 16 bits.
template <typename T>
__global__ void wrong_accumulator(const T* x, T* y, int cols, int causal) {
  const Row<T> row(x, y, cols, causal);
  const float top = row.top();
  float sum = 0;
  for (int j = 0; j < row.seen; ++j) sum = rounded<T>(sum + expf(row.logit(j) - top));
  row.write([=](float v) { return expf(v - top) / sum; });
}
