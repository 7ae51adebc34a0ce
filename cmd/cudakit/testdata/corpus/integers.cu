// Integer inputs: as numbers, which may be negative or huge, and as indexes, which may not.
#include <algorithm>
#include <climits>

#include "common.cuh"

// check: --kernel 'cell,right_cell_shift,wrong_cell_truncates,wrong_cell_unsigned' --n 50021

// The reference: the cell of width 16 in which a coordinate lies.
__global__ void cell(const int* x, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = floor(x[i] / 16.0);
}
__global__ void right_cell_shift(const int* x, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = x[i] >> 4;
}
__global__ void wrong_cell_truncates(const int* x, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = x[i] / 16;
}
__global__ void wrong_cell_unsigned(const int* x, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = unsigned(x[i]) >> 4;
}

// check: --kernel 'middle,right_middle_intrinsic,limited_middle_overflows,limited_middle_in_float'
//   --n 50021
// assumes: limited_middle_overflows range
// assumes: limited_middle_in_float range

// The reference: the mean of two integers, rounded down.
__global__ void middle(const int* a, const int* b, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = (static_cast<long long>(a[i]) + b[i]) >> 1;
}
__global__ void right_middle_intrinsic(const int* a, const int* b, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = __hadd(a[i], b[i]);
}
__global__ void limited_middle_overflows(const int* a, const int* b, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = int(unsigned(a[i]) + b[i]) >> 1;
}
__global__ void limited_middle_in_float(const int* a, const int* b, int* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = floorf(0.5f * a[i] + 0.5f * b[i]);
}

// check: --call 'right_sort_bitonic,right_sort_by_rank,wrong_sort_unsigned,
//   wrong_sort_early_barrier' --reference sort_cpu --n 2^14

// Sorts each run of 256 keys.
void sort_cpu(const int* keys, int* sorted, int n) {
  std::copy(keys, keys + n, sorted);
  for (int i = 0; i < n; i += kBlock) std::sort(sorted + i, sorted + std::min(n, i + kBlock));
}

// A step whose gap is under kWarpGap waits only for its own warp.
template <typename Key, int kWarpGap>
__global__ void bitonic(const int* keys, int* sorted, int n) {
  __shared__ Key tile[kBlock];
  const int t = threadIdx.x, i = thread_index();
  tile[t] = i < n ? keys[i] : INT_MAX;
  __syncthreads();
  for (int run = 2; run <= kBlock; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      if ((t & gap) == 0 && (tile[t] > tile[t + gap]) == ((t & run) == 0)) {
        const Key lower = tile[t];
        tile[t] = tile[t + gap];
        tile[t + gap] = lower;
      }
      if (gap < kWarpGap && gap > 1) {
        __syncwarp();
      } else {
        __syncthreads();
      }
    }
  }
  if (i < n) sorted[i] = tile[t];
}
void right_sort_bitonic(const int* keys, int* sorted, int n) {
  bitonic<int, 32><<<blocks(n), kBlock>>>(keys, sorted, n);
}
void wrong_sort_unsigned(const int* keys, int* sorted, int n) {
  bitonic<unsigned, 32><<<blocks(n), kBlock>>>(keys, sorted, n);
}
// A gap of 32 reaches into the next warp.
void wrong_sort_early_barrier(const int* keys, int* sorted, int n) {
  bitonic<int, 64><<<blocks(n), kBlock>>>(keys, sorted, n);
}

__global__ void place_by_rank(const int* keys, int* sorted, int n) {
  const int i = thread_index(), start = i - threadIdx.x;
  if (i >= n) return;
  int rank = 0;
  for (int j = start; j < min(n, start + kBlock); ++j) {
    rank += keys[j] < keys[i] || (keys[j] == keys[i] && j < i);
  }
  sorted[start + rank] = keys[i];
}
void right_sort_by_rank(const int* keys, int* sorted, int n) {
  place_by_rank<<<blocks(n), kBlock>>>(keys, sorted, n);
}

// check: --call 'right_lookup_plain,right_lookup_unsigned,right_lookup_padding'
//   --reference lookup_cpu --n 3001 --arg table=random:500

// A small negative index would make none of these fault, and each would then give something else.
void lookup_cpu(const float* table, const int* ids, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = table[ids[i]];
}

template <typename Index, bool kSkipsNegative>
__global__ void lookup(const float* table, const int* ids, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = kSkipsNegative && ids[i] < 0 ? 0 : __ldg(table + Index(ids[i]));
}
void right_lookup_plain(const float* table, const int* ids, float* y, int n) {
  lookup<int, false><<<blocks(n), kBlock>>>(table, ids, y, n);
}
void right_lookup_unsigned(const float* table, const int* ids, float* y, int n) {
  lookup<unsigned, false><<<blocks(n), kBlock>>>(table, ids, y, n);
}
void right_lookup_padding(const float* table, const int* ids, float* y, int n) {
  lookup<int, true><<<blocks(n), kBlock>>>(table, ids, y, n);
}

// check: --call 'right_bins_atomic,right_bins_private,wrong_bins_never_cleared,
//   wrong_bins_plain_add,limited_bins_accumulate'
//   --reference bins_cpu --n 40009 --arg sums=zeros:64
// assumes: limited_bins_accumulate zeroed

constexpr int kBins = 64;

// Sums the weights of each label.
void bins_cpu(const int* labels, const double* weights, double* sums, int n) {
  std::fill(sums, sums + kBins, 0);
  for (int i = 0; i < n; ++i) sums[labels[i]] += weights[i];
}

__global__ void add_to_bins(const int* labels, const float* weights, float* sums, int n) {
  if (const int i = thread_index(); i < n) atomicAdd(sums + labels[i], weights[i]);
}
void right_bins_atomic(const int* labels, const float* weights, float* sums, int n) {
  cudaMemsetAsync(sums, 0, kBins * sizeof(float));
  add_to_bins<<<blocks(n), kBlock>>>(labels, weights, sums, n);
}
void limited_bins_accumulate(const int* labels, const float* weights, float* sums, int n) {
  add_to_bins<<<blocks(n), kBlock>>>(labels, weights, sums, n);
}

// Each block sums in shared memory first. It empties its bins as it hands them in, so a block that
// does not clear them most often finds them clear.
template <bool kClears, bool kAtomic>
__global__ void private_bins(const int* labels, const float* weights, float* sums, int n) {
  __shared__ float own[kBins];
  const int t = threadIdx.x, i = thread_index();
  if (kClears && t < kBins) own[t] = 0;
  __syncthreads();
  if (i < n) atomicAdd(own + labels[i], weights[i]);
  __syncthreads();
  if (t >= kBins) return;
  const float sum = atomicExch(own + t, 0);
  if (kAtomic) {
    atomicAdd(sums + t, sum);
  } else {
    sums[t] += sum;
  }
}
template <bool kClears, bool kAtomic>
void launch_bins(const int* labels, const float* weights, float* sums, int n) {
  cudaMemsetAsync(sums, 0, kBins * sizeof(float));
  private_bins<kClears, kAtomic><<<blocks(n), kBlock>>>(labels, weights, sums, n);
}
void right_bins_private(const int* labels, const float* weights, float* sums, int n) {
  launch_bins<true, true>(labels, weights, sums, n);
}
void wrong_bins_never_cleared(const int* labels, const float* weights, float* sums, int n) {
  launch_bins<false, true>(labels, weights, sums, n);
}
void wrong_bins_plain_add(const int* labels, const float* weights, float* sums, int n) {
  launch_bins<true, false>(labels, weights, sums, n);
}
