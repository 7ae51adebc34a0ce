// Blocks that wait for each other. Slowing their warps must neither hang them nor change a result.
#include <cooperative_groups.h>

#include <cuda/atomic>

#include "common.cuh"

// check: --call 'right_centre_grid_sync,right_centre_own_barrier,right_centre_last_block,
//   right_centre_lock,wrong_centre_block_barrier,wrong_centre_arrives_early'
//   --reference centre_cpu --n 100003

constexpr int kGrid = 16;  // few enough to run at once on any GPU

// Subtracts the mean.
void centre_cpu(const double* x, double* y, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += x[i];
  for (int i = 0; i < n; ++i) y[i] = x[i] - sum / n;
}

struct Meeting {
  float sum;
  int count;
};
__device__ Meeting meeting;

using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

void clear_meeting() {
  void* address;
  cudaGetSymbolAddress(&address, meeting);
  cudaMemsetAsync(address, 0, sizeof(Meeting));
}

__device__ float own_sum(const float* x, int n) {
  float sum = 0;
  for (int i = thread_index(); i < n; i += kGrid * kBlock) sum += x[i];
  return sum;
}
__device__ void add_warp_sum(const float* x, int n) {
  const float sum = warp_sum(own_sum(x, n));
  if (lane() == 0) atomicAdd(&meeting.sum, sum);
}
__device__ void subtract_mean(const float* x, float* y, int n, int first, int step) {
  const float mean = *static_cast<volatile float*>(&meeting.sum) / n;
  for (int i = first; i < n; i += step) y[i] = x[i] - mean;
}

__global__ void cooperative(const float* x, float* y, int n) {
  add_warp_sum(x, n);
  cooperative_groups::this_grid().sync();
  subtract_mean(x, y, n, thread_index(), kGrid * kBlock);
}
void right_centre_grid_sync(const float* x, float* y, int n) {
  clear_meeting();
  void* arguments[] = {&x, &y, &n};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(cooperative), kGrid, kBlock, arguments);
}

// Thread 0 arrives for its block, and waits for kAwaited blocks.
template <bool kWaitsForOwnWarps, int kAwaited>
__global__ void counted(const float* x, float* y, int n) {
  add_warp_sum(x, n);
  __threadfence();
  if (kWaitsForOwnWarps) __syncthreads();
  if (threadIdx.x == 0) {
    Counter(meeting.count).fetch_add(1);
    spin_until([] { return Counter(meeting.count).load() >= kAwaited; });
  }
  __syncthreads();
  subtract_mean(x, y, n, thread_index(), kGrid * kBlock);
}
void right_centre_own_barrier(const float* x, float* y, int n) {
  clear_meeting();
  counted<true, kGrid><<<kGrid, kBlock>>>(x, y, n);
}
// Waits for no other block.
void wrong_centre_block_barrier(const float* x, float* y, int n) {
  clear_meeting();
  counted<true, 1><<<kGrid, kBlock>>>(x, y, n);
}
// Says that its block is done when only its first warp is.
void wrong_centre_arrives_early(const float* x, float* y, int n) {
  clear_meeting();
  counted<false, kGrid><<<kGrid, kBlock>>>(x, y, n);
}

// Whichever block ends last writes all of the output.
__global__ void last_block(const float* x, float* y, int n) {
  add_warp_sum(x, n);
  __threadfence();
  __syncthreads();
  const bool last = threadIdx.x == 0 && Counter(meeting.count).fetch_add(1) == kGrid - 1;
  if (__syncthreads_or(last)) subtract_mean(x, y, n, threadIdx.x, kBlock);
}
void right_centre_last_block(const float* x, float* y, int n) {
  clear_meeting();
  last_block<<<kGrid, kBlock>>>(x, y, n);
}

// The blocks take a lock in any order, so the sum's rounding varies though no atomic adds floats.
__global__ void locked_sum(const float* x, int n) {
  const float sum = block_sum(own_sum(x, n));
  if (threadIdx.x != 0) return;
  spin_until([] { return Counter(meeting.count).exchange(1) == 0; });
  meeting.sum += sum;
  Counter(meeting.count).store(0);
}
__global__ void centre(const float* x, float* y, int n) {
  subtract_mean(x, y, n, thread_index(), kGrid * kBlock);
}
void right_centre_lock(const float* x, float* y, int n) {
  clear_meeting();
  locked_sum<<<kGrid, kBlock>>>(x, n);
  centre<<<kGrid, kBlock>>>(x, y, n);
}

// check: --call right_record_chained --reference record_cpu --n 100003

// The greatest value so far.
void record_cpu(const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = i > 0 ? fmaxf(y[i - 1], x[i]) : x[i];
}

// Each block draws a ticket for a tile, and waits until the tile before it is written.
__global__ void chained(const float* x, float* y, int n, int* tickets, int* tiles_done) {
  __shared__ int ticket;
  __shared__ float tile[kBlock];
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
  __syncthreads();
  const int start = ticket * kBlock, i = start + threadIdx.x;
  tile[threadIdx.x] = i < n ? x[i] : 0;
  if (threadIdx.x == 0) spin_until([=] { return Counter(*tiles_done).load() == ticket; });
  __syncthreads();
  float top = start > 0 ? __ldcg(y + start - 1) : -INFINITY;
  for (int j = 0; j <= threadIdx.x; ++j) top = fmaxf(top, tile[j]);
  if (i < n) y[i] = top;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) Counter(*tiles_done).store(ticket + 1);
}
void right_record_chained(const float* x, float* y, int n) {
  int* counters;
  cudaMalloc(&counters, 2 * sizeof(int));
  cudaMemset(counters, 0, 2 * sizeof(int));
  chained<<<blocks(n), kBlock>>>(x, y, n, counters, counters + 1);
  cudaFree(counters);
}
