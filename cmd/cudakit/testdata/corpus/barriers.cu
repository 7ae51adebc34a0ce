// Blocks whose warps share memory, with every kind of barrier that all GPUs have, or too few.
#include <cuda_pipeline.h>

#include "common.cuh"

// check: --call 'right_smooth_tile,right_smooth_dynamic,right_smooth_async,right_smooth_roles,
//   right_smooth_early_exit,right_smooth_reads_spare,wrong_smooth_no_barrier,
//   wrong_smooth_warp_barrier,wrong_smooth_unset_halo,wrong_smooth_overwrites_tile,
//   wrong_smooth_async_own_copy' --reference smooth_cpu --n 2^16

constexpr int kTile = kBlock + 2;  // with one neighbour on each side

// Weighs each element with its neighbours. There are zeros beyond both ends.
void smooth_cpu(const double* x, double* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = (i > 0 ? x[i - 1] : 0) + 2 * x[i] + (i + 1 < n ? x[i + 1] : 0);
}

__device__ bool inside(int i, int n) { return i >= 0 && i < n; }
__device__ float weighed(const float* at) { return at[0] + 2 * at[1] + at[2]; }

// Thread `rank` of `count` loads its share of the tile for the outputs from `start` on.
__device__ void load_tile(float* tile, const float* x, int start, int n, int rank, int count) {
  for (int j = rank; j < kTile; j += count) {
    tile[j] = inside(start + j - 1, n) ? x[start + j - 1] : 0;
  }
}

enum Wait { kForBlock, kForWarp, kForNothing };

template <Wait kWait>
__device__ __noinline__ void wait_for_others() {
  if (kWait == kForBlock) __syncthreads();
  if (kWait == kForWarp) __syncwarp();
}

// Each block takes four tiles in turn.
template <Wait kAfterLoad, Wait kAfterUse>
__global__ void tiled(const float* x, float* y, int n) {
  __shared__ float tile[kTile];
  for (int start = blockIdx.x * kBlock; start < n; start += gridDim.x * kBlock) {
    load_tile(tile, x, start, n, threadIdx.x, kBlock);
    wait_for_others<kAfterLoad>();
    if (start + threadIdx.x < n) y[start + threadIdx.x] = weighed(tile + threadIdx.x);
    wait_for_others<kAfterUse>();
  }
}
void right_smooth_tile(const float* x, float* y, int n) {
  tiled<kForBlock, kForBlock><<<blocks(n, 4 * kBlock), kBlock>>>(x, y, n);
}
void wrong_smooth_no_barrier(const float* x, float* y, int n) {
  tiled<kForNothing, kForBlock><<<blocks(n, 4 * kBlock), kBlock>>>(x, y, n);
}
void wrong_smooth_warp_barrier(const float* x, float* y, int n) {
  tiled<kForWarp, kForBlock><<<blocks(n, 4 * kBlock), kBlock>>>(x, y, n);
}
// A quick warp loads the next tile while a slow one still reads this one.
void wrong_smooth_overwrites_tile(const float* x, float* y, int n) {
  tiled<kForBlock, kForNothing><<<blocks(n, 4 * kBlock), kBlock>>>(x, y, n);
}

// The block is 5 by 3 by 7, so its last warp is not full, and it votes at its barrier.
__global__ void odd_block(const float* x, float* y, int n) {
  extern __shared__ float dynamic_tile[];
  const int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int start = blockIdx.x * kBlock;
  load_tile(dynamic_tile, x, start, n, rank, blockDim.x * blockDim.y * blockDim.z);
  const int threads = __syncthreads_count(true);
  for (int j = rank; j < kBlock && start + j < n; j += threads) {
    y[start + j] = weighed(dynamic_tile + j);
  }
}
void right_smooth_dynamic(const float* x, float* y, int n) {
  odd_block<<<blocks(n), dim3(5, 3, 7), kTile * sizeof(float)>>>(x, y, n);
}

// Loads with cp.async. Waiting for one's own copies says nothing of the other threads'.
template <Wait kWait>
__global__ void copied(const float* x, float* y, int n) {
  __shared__ float tile[kTile];
  const int start = blockIdx.x * kBlock;
  for (int j = threadIdx.x; j < kTile; j += kBlock) {
    if (inside(start + j - 1, n)) {
      __pipeline_memcpy_async(tile + j, x + start + j - 1, sizeof(float));
    } else {
      tile[j] = 0;
    }
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  wait_for_others<kWait>();
  if (thread_index() < n) y[thread_index()] = weighed(tile + threadIdx.x);
}
void right_smooth_async(const float* x, float* y, int n) {
  copied<kForBlock><<<blocks(n), kBlock>>>(x, y, n);
}
void wrong_smooth_async_own_copy(const float* x, float* y, int n) {
  copied<kForNothing><<<blocks(n), kBlock>>>(x, y, n);
}

// One warp loads and eight compute. They meet at two named barriers, and never all at once.
__global__ void specialised(const float* x, float* y, int n) {
  __shared__ float tile[kTile];
  const bool loads = threadIdx.x >= kBlock;
  if (!loads) asm volatile("bar.arrive 1, 288;" ::: "memory");
  for (int start = blockIdx.x * kBlock; start < n; start += gridDim.x * kBlock) {
    if (loads) {
      asm volatile("bar.sync 1, 288;" ::: "memory");
      load_tile(tile, x, start, n, lane(), 32);
      __syncwarp();
      asm volatile("bar.arrive 2, 288;" ::: "memory");
    } else {
      asm volatile("bar.sync 2, 288;" ::: "memory");
      if (start + threadIdx.x < n) y[start + threadIdx.x] = weighed(tile + threadIdx.x);
      __syncwarp();
      asm volatile("bar.arrive 1, 288;" ::: "memory");
    }
  }
  if (loads) asm volatile("bar.sync 1, 288;" ::: "memory");
}
void right_smooth_roles(const float* x, float* y, int n) {
  specialised<<<blocks(n, 4 * kBlock), kBlock + 32>>>(x, y, n);
}

// Half of the block's warps leave before its barrier, which then does not wait for them.
__global__ void half_idle(const float* x, float* y, int n) {
  __shared__ float tile[kTile];
  if (threadIdx.x >= kBlock) return;
  const int start = blockIdx.x * kBlock;
  load_tile(tile, x, start, n, threadIdx.x, kBlock);
  __syncthreads();
  if (start + threadIdx.x < n) y[start + threadIdx.x] = weighed(tile + threadIdx.x);
}
void right_smooth_early_exit(const float* x, float* y, int n) {
  half_idle<<<blocks(n), 2 * kBlock>>>(x, y, n);
}

// Never sets the tile beyond the ends of x. It may read those words, if it then ignores them.
template <bool kIgnoresUnset>
__global__ void unpadded(const float* x, float* y, int n) {
  __shared__ volatile float tile[kTile];
  const int start = blockIdx.x * kBlock, i = thread_index();
  for (int j = threadIdx.x; j < kTile; j += kBlock) {
    if (inside(start + j - 1, n)) tile[j] = x[start + j - 1];
  }
  __syncthreads();
  float near[] = {tile[threadIdx.x], tile[threadIdx.x + 1], tile[threadIdx.x + 2]};
  if (kIgnoresUnset && i == 0) near[0] = 0;
  if (kIgnoresUnset && i == n - 1) near[2] = 0;
  if (i < n) y[i] = weighed(near);
  __syncthreads();
  // Zeros are what the next block most often finds, which hides the bug.
  for (int j = threadIdx.x; j < kTile; j += kBlock) tile[j] = 0;
}
void right_smooth_reads_spare(const float* x, float* y, int n) {
  unpadded<true><<<blocks(n), kBlock>>>(x, y, n);
}
void wrong_smooth_unset_halo(const float* x, float* y, int n) {
  unpadded<false><<<blocks(n), kBlock>>>(x, y, n);
}

// check: --kernel 'spread,right_spread_two_slots,wrong_spread_one_slot,wrong_spread_late_start'
//   --arg rows=256 --arg cols=700 --n rows*cols --arg y=out:rows --grid rows

// The reference: the greatest value of a row less the least.
__global__ void spread(const float* x, float* y, int cols) {
  if (threadIdx.x != 0) return;
  const float* row = x + blockIdx.x * cols;
  float low = row[0], high = row[0];
  for (int j = 1; j < cols; ++j) {
    low = fminf(low, row[j]);
    high = fmaxf(high, row[j]);
  }
  y[blockIdx.x] = high - low;
}

// The greatest of sign * x in the block's row, for each thread of the warp, and then of the block.
__device__ float warp_extreme(const float* x, int cols, float sign) {
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += kBlock) {
    top = fmaxf(top, sign * x[blockIdx.x * cols + j]);
  }
  return warp_max(top);
}
__device__ float block_extreme(float of_warp, float* slots) {
  if (lane() == 0) slots[threadIdx.x / 32] = of_warp;
  __syncthreads();
  return warp_max(slots[lane() % (kBlock / 32)]);
}

// Each reduction has its own slots, so one barrier each is enough.
__global__ void right_spread_two_slots(const float* x, float* y, int cols) {
  __shared__ float slots[2][kBlock / 32];
  const float high = block_extreme(warp_extreme(x, cols, 1), slots[0]);
  const float low = -block_extreme(warp_extreme(x, cols, -1), slots[1]);
  if (threadIdx.x == 0) y[blockIdx.x] = high - low;
}
// The second reduction may overwrite what a slow warp has yet to read of the first.
__global__ void wrong_spread_one_slot(const float* x, float* y, int cols) {
  __shared__ float slots[kBlock / 32];
  const float high = block_extreme(warp_extreme(x, cols, 1), slots);
  const float low = -block_extreme(warp_extreme(x, cols, -1), slots);
  if (threadIdx.x == 0) y[blockIdx.x] = high - low;
}
// One warp resets the slots with no barrier after it, and is most often done before any is used.
__global__ void wrong_spread_late_start(const float* x, float* y, int cols) {
  __shared__ float slots[2][kBlock / 32];
  if (threadIdx.x < kBlock / 32) slots[0][threadIdx.x] = -INFINITY;
  const float high = block_extreme(warp_extreme(x, cols, 1), slots[0]);
  const float low = -block_extreme(warp_extreme(x, cols, -1), slots[1]);
  if (threadIdx.x == 0) y[blockIdx.x] = high - low;
}
