// Inclusive running sums that start again with each segment of an array. A block takes a segment at
// a time, in shared memory that is sized at the launch. The order of the additions is fixed by the
// segment alone, so every block size gives the same bytes.
#pragma once

#include "block.cuh"
#include "scalar.cuh"

namespace CK_NAMESPACE {

template <typename Work>
CK_DEVICE void for_each_segment(Index count, int segment, Work work) {
  CK_NO_UNROLL
  for (Index first = block_in_grid() * segment; first < count; first += grid_blocks() * segment) {
    work(first, count - first < segment ? static_cast<int>(count - first) : segment);
  }
}

// Hillis and Steele's scan: each step doubles the run that a sum covers. That is few steps but
// n log n additions. Two arrays take turns, since a step must not overwrite what it still reads.
template <typename T>
__global__ void scan_doubling(const T* x, T* out, Index count, int segment) {
  using Real = Arithmetic<T>;
  for_each_segment(count, segment, [&](Index first, int length) {
    Real *sums = dynamic_shared<Real>(), *next = sums + segment;
    block_step(length, [&](int i) { sums[i] = widen(x[first + i]); });
    for (int run = 1; run < length; run *= 2) {
      block_step(length, [&](int i) { next[i] = i < run ? sums[i] : sums[i - run] + sums[i]; });
      Real* const spent = sums;
      sums = next;
      next = spent;
    }
    block_step(length, [&](int i) { out[first + i] = narrow<T>(sums[i]); });
  });
}

// One segment, seen as packs. Where a 16-byte access would be misaligned or pass the end, the
// elements go one by one.
template <typename T>
struct SegmentPacks {
  Index first;
  int length;

  CK_DEVICE int count() const { return (length + Pack<T>::size - 1) / Pack<T>::size; }
  CK_DEVICE int left(int p) const { return length - p * Pack<T>::size; }
  CK_DEVICE bool whole(int p) const {
    return left(p) >= Pack<T>::size && (first & (Pack<T>::size - 1)) == 0;
  }

  CK_DEVICE Pack<T> load(const T* array, int p) const {
    if (whole(p)) return load_pack(array + first, p);
    Pack<T> pack;
    CK_UNROLL
    for (int i = 0; i < Pack<T>::size; ++i) {
      pack.values[i] = i < left(p) ? widen(array[first + p * Pack<T>::size + i]) : 0;
    }
    return pack;
  }

  CK_DEVICE void store(T* array, int p, const Pack<T>& pack) const {
    if (whole(p)) return store_pack(array + first, p, pack);
    CK_UNROLL
    for (int i = 0; i < Pack<T>::size; ++i) {
      if (i < left(p)) array[first + p * Pack<T>::size + i] = narrow<T>(pack.values[i]);
    }
  }
};

// Replaces each of count values with the sum of those before it, and returns the sum of all.
template <typename Real>
CK_DEVICE Real sum_before_each(Real* values, int count, int stride) {
  Real sum = 0;
  for (int i = 0; i < count; ++i) {
    const Real value = values[i * stride];
    values[i * stride] = sum;
    sum += value;
  }
  return sum;
}

// The packs' sums lie in rows of this many, as scanRowPacks in Go knows. A further place after each
// row holds the row's sum, and doubles as the padding that keeps rows in different banks.
inline constexpr int kScanRow = 16;

// Sums packs, then rows of packs, then the rows, and hands the offsets back down. That is a few
// additions an element and four barriers, whatever the length.
template <typename T>
__global__ void scan(const T* __restrict__ x, T* __restrict__ out, Index count, int segment) {
  using Real = Arithmetic<T>;
  const auto sums = reinterpret_cast<Real(*)[kScanRow + 1]>(dynamic_shared<Real>());
  for_each_segment(count, segment, [&](Index first, int length) {
    const SegmentPacks<T> packs{first, length};
    const int rows = (packs.count() + kScanRow - 1) / kScanRow;
    block_step(rows * kScanRow, [&](int p) {
      Real sum = 0;
      for (const Real value : packs.load(x, p).values) sum += value;
      sums[p / kScanRow][p % kScanRow] = sum;
    });
    block_step(rows, [&](int r) { sums[r][kScanRow] = sum_before_each(sums[r], kScanRow, 1); });
    block_step(
        1, [&](int) { sum_before_each(dynamic_shared<Real>() + kScanRow, rows, kScanRow + 1); });
    block_step(packs.count(), [&](int p) {
      Real sum = sums[p / kScanRow][kScanRow] + sums[p / kScanRow][p % kScanRow];
      Pack<T> pack = packs.load(x, p);  // from the cache this time
      for (Real& value : pack.values) value = sum += value;
      packs.store(out, p, pack);
    });
  });
}

}  // namespace CK_NAMESPACE
