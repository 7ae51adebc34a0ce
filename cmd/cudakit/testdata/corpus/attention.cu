// o = softmax(q kᵀ / 8) v for h heads of t rows by 64, with a warp for each query. A lane scores
// one key in 32, and owns two columns of the output. t is at most 512, and 8 divides h*t.
//
// check: --kernel 'attention<float>,right_flash<float>,right_flash_base2<float>,wrong_scale<float>,
//   wrong_rescale<float>,wrong_mask_ahead<float>,wrong_half_weights'
//   --arg h=2 --arg t=140 --arg causal=1 --n h*t*64 --grid h*t/8
// check: --kernel 'attention<half>,right_flash<half>,right_flash_base2<half>,right_unfused<half>,
//   wrong_scale<half>,wrong_rescale<half>,wrong_last_tile<half>,wrong_padding<half>'
//   --arg h=1 --arg t=392 --arg causal=0 --n h*t*64 --grid h*t/8
// check: --kernel 'attention<bf16>,right_flash<bf16>,right_flash_base2<bf16>,right_unfused<bf16>,
//   wrong_scale<bf16>,wrong_rescale<bf16>,wrong_mask_ahead<bf16>,wrong_first_head<bf16>'
//   --arg h=2 --arg t=140 --arg causal=1 --n h*t*64 --grid h*t/8
// assumes: right_unfused<half> range
#include "common.cuh"

constexpr int kWidth = 64, kMostKeys = 512;
constexpr float kScale = 0.125f;

// How many keys this warp's query sees, and where its head starts.
__device__ int keys_seen(int t, int causal) { return causal ? warp_index() % t + 1 : t; }
__device__ int head_start(int t) { return warp_index() / t * t * kWidth; }

// This warp's query, scaled and stored as a T, times a key.
template <typename T>
__device__ float score(const T* q, const T* key, float scale) {
  float sum = 0;
  for (int j = 0; j < kWidth; ++j)
    sum += rounded<T>(scale * float(q[warp_index() * kWidth + j])) * float(key[j]);
  return sum;
}

// Three separate steps, between which the scores and the probabilities are stored as Stored.
template <typename Stored, typename T>
__device__ void in_steps(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  __shared__ float all_scores[kBlock / 32][kMostKeys];
  float* scores = all_scores[threadIdx.x / 32];
  const int seen = keys_seen(t, causal), head = head_start(t);
  float top = -INFINITY, sum = 0;
  for (int j = lane(); j < seen; j += 32) {
    scores[j] = rounded<Stored>(kScale * score(q, k + head + j * kWidth, 1));
    top = fmaxf(top, scores[j]);
  }
  top = warp_max(top);
  for (int j = lane(); j < seen; j += 32) sum += expf(scores[j] - top);
  sum = warp_sum(sum);
  for (int j = lane(); j < seen; j += 32) scores[j] = rounded<Stored>(expf(scores[j] - top) / sum);
  __syncwarp();
  for (int col = lane(); col < kWidth; col += 32) {
    float out = 0;
    for (int j = 0; j < seen; ++j) out += scores[j] * float(v[head + j * kWidth + col]);
    o[warp_index() * kWidth + col] = T(out);
  }
}

enum class Change { none, base2, scale, rescale, mask_ahead, last_tile, padding, first_head };

// Tiles of 32 keys with an online softmax. Weights are rounded to Weight before they multiply v.
template <Change change, typename Weight, typename T>
__device__ void flash(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  const int head = change == Change::first_head ? 0 : head_start(t);
  int seen = keys_seen(t, causal);
  if (change == Change::mask_ahead) seen = min(seen + 1, t);
  if (change == Change::last_tile) seen = seen / 32 * 32;
  const float scale = change == Change::scale   ? 1
                      : change == Change::base2 ? kScale * kLog2E
                                                : kScale;
  const auto power = [](float z) { return change == Change::base2 ? exp2f(z) : __expf(z); };
  float top = -INFINITY, sum = 0, low = 0, high = 0;
  for (int start = 0; start < seen; start += 32) {
    float own = change == Change::padding ? 0 : -INFINITY;
    if (start + lane() < seen) own = score(q, k + head + (start + lane()) * kWidth, scale);
    const float next = fmaxf(top, warp_max(own)), shrink = power(top - next),
                weight = power(own - next);
    top = next;
    sum = sum * shrink + warp_sum(weight);
    if (change != Change::rescale) {
      low *= shrink;
      high *= shrink;
    }
    for (int j = 0; j < min(32, seen - start); ++j) {
      const float p = __shfl_sync(kAllLanes, rounded<Weight>(weight), j);
      low += p * float(v[head + (start + j) * kWidth + lane()]);
      high += p * float(v[head + (start + j) * kWidth + lane() + 32]);
    }
  }
  o[warp_index() * kWidth + lane()] = T(low / sum);
  o[warp_index() * kWidth + lane() + 32] = T(high / sum);
}

// The reference: in floats until the end.
template <typename T>
__global__ void attention(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  in_steps<float>(q, k, v, o, t, causal);
}
// Stores the scores and the probabilities in 16 bits, as separate library calls do.
template <typename T>
__global__ void right_unfused(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  in_steps<T>(q, k, v, o, t, causal);
}
// Online, with the weights rounded to T as for tensor cores.
template <typename T>
__global__ void right_flash(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::none, T>(q, k, v, o, t, causal);
}
// Also folds log2(e) into the query, which rounds it again.
template <typename T>
__global__ void right_flash_base2(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::base2, T>(q, k, v, o, t, causal);
}
// Forgets the scale.
template <typename T>
__global__ void wrong_scale(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::scale, T>(q, k, v, o, t, causal);
}
// Rescales the sum when the greatest score changes, but not the output.
template <typename T>
__global__ void wrong_rescale(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::rescale, T>(q, k, v, o, t, causal);
}
// Sees one key from the future.
template <typename T>
__global__ void wrong_mask_ahead(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::mask_ahead, T>(q, k, v, o, t, causal);
}
// Drops the last tile, which is not full.
template <typename T>
__global__ void wrong_last_tile(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::last_tile, T>(q, k, v, o, t, causal);
}
// Gives the last tile's padding a score of 0, not -inf.
template <typename T>
__global__ void wrong_padding(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::padding, T>(q, k, v, o, t, causal);
}
// Uses the first head's keys and values for every head.
template <typename T>
__global__ void wrong_first_head(const T* q, const T* k, const T* v, T* o, int t, int causal) {
  flash<Change::first_head, T>(q, k, v, o, t, causal);
}
// Rounds the weights to halves, though all else is in floats.
__global__ void wrong_half_weights(const float* q, const float* k, const float* v, float* o, int t,
                                   int causal) {
  flash<Change::none, half>(q, k, v, o, t, causal);
}
