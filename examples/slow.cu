// Pairs of kernels that compute the same thing, the first with one mistake and the second without
// it. A comment "here: KERNEL" marks the line that `cudakit explain` names. docs/explain.md has a
// command for each pair.
//
//   cudakit explain examples/slow.cu --kernel by_columns,by_rows --n 2^24
#include <cuda_fp16.h>
#include <mma.h>

constexpr int kSide = 4096;
constexpr unsigned kAllLanes = 0xffffffff;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void by_columns(const float* x, float* y, int n) {
  int i = thread_index(), rows = n / kSide;
  int at = i % rows * kSide + i / rows;
  y[at] = 2 * x[at];  // here: by_columns
}

__global__ void by_rows(const float* x, float* y, int n) {
  int i = thread_index();
  if (i < n) y[i] = 2 * x[i];
}

template <int kPadding>
__global__ void transpose(const float* x, float* y) {
  __shared__ float tile[32][32 + kPadding];
  int tx = threadIdx.x, ty = threadIdx.y, col = blockIdx.x * 32, row = blockIdx.y * 32;
  for (int j = 0; j < 32; j += 8) tile[ty + j][tx] = x[(row + ty + j) * kSide + col + tx];
  __syncthreads();
  for (int j = 0; j < 32; j += 8) {
    y[(col + ty + j) * kSide + row + tx] = tile[tx][ty + j];  // here: transpose<0>
  }
}

// These two are slow or not by their grids.
__global__ void scale(const float4* x, float4* y, int n) {  // here: scale
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
    float4 v = x[i];
    y[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  }
}

__global__ void iterate(const float* x, float* y, int n) {  // here: iterate
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
    float v = x[i];
#pragma unroll
    for (int j = 0; j < 512; j++) v = v * 0.99f + 0.01f;
    y[i] = v;
  }
}

template <int kStaged>
__global__ void staged(const float* x, float* y) {  // here: staged<12000>
  __shared__ volatile float stage[kStaged];
  stage[threadIdx.x] = x[thread_index()];
  y[thread_index()] = 2 * stage[threadIdx.x];
}

template <int kPath>
__device__ float follow(float v) {
#pragma unroll
  for (int j = 0; j < 128; j++) v = kPath == 0 ? v * 0.99f + 0.01f : 0.25f - v * v;
  return v;
}

__global__ void branch_by_thread(const float* x, float* y) {
  int i = thread_index();
  float v = x[i];
  if (i % 2 == 0) {  // here: branch_by_thread
    v = follow<0>(v);
  } else {
    v = follow<1>(v);
  }
  y[i] = v;
}

__global__ void both_in_turn(const float2* x, float2* y) {
  float2 v = x[thread_index()];
  y[thread_index()] = make_float2(follow<0>(v.x), follow<1>(v.y));
}

// With an index that the compiler knows, the bins are registers.
template <bool kKnownIndex>
__global__ void binned(const float* x, float* y) {
  float v = x[thread_index()], bins[32] = {}, most = 0;
  int first = kKnownIndex ? 0 : blockIdx.x;
#pragma unroll
  for (int j = 0; j < 64; j++) bins[(first + j) % 32] += v * j;  // here: binned<false>
  for (int j = 0; j < 32; j++) most = fmaxf(most, bins[j]);
  y[thread_index()] = most;
}

template <int kBlocksPerSM>
__global__ void __launch_bounds__(256, kBlocksPerSM) many_values(const float* x, float* y) {
  float v[48], first = x[thread_index()], sum = 0;
  for (int j = 0; j < 48; j++) v[j] = first + j;
#pragma unroll 1
  for (int round = 0; round < 32; round++) {
    for (int j = 0; j < 48; j++) v[j] = v[j] * 0.5f + v[(j + 7) % 48];  // here: many_values<8>
  }
  for (int j = 0; j < 48; j++) sum += v[j];
  y[thread_index()] = sum;
}

__global__ void double_literals(const float* x, float* y) {
  float v = x[thread_index()];
  for (int j = 0; j < 32; j++) v = v * 0.9 + 0.1;  // here: double_literals
  y[thread_index()] = v;
}

__global__ void float_literals(const float* x, float* y) {
  float v = x[thread_index()];
  for (int j = 0; j < 32; j++) v = v * 0.9f + 0.1f;
  y[thread_index()] = v;
}

__device__ float warp_sum(float v) {
  for (int step = 16; step > 0; step /= 2) v += __shfl_xor_sync(kAllLanes, v, step);
  return v;
}

__global__ void atomic_each(const float* x, float* sum) {
  atomicAdd(sum, x[thread_index()]);  // here: atomic_each
}

__global__ void atomic_last(const float* x, float* sum, int n) {
  float own = 0;
#pragma unroll 8
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) own += x[i];
  own = warp_sum(own);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

// Each block takes its sum from its elements.
template <bool kWarpsFirst>
__global__ void center(const float* x, float* y) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  float v = x[thread_index()], own = kWarpsFirst ? warp_sum(v) : v;
  if (!kWarpsFirst || threadIdx.x % 32 == 0) {
    atomicAdd(&sum, own);  // here: center<false>
  }
  __syncthreads();
  y[thread_index()] = v - sum;
}

// Each warp adds the sums of the warps before it to its elements.
__global__ void warps_take_turns(const float* x, float* y) {
  __shared__ float carry[33];
  int warp = threadIdx.x / 32;
  float v = x[thread_index()], own = warp_sum(v);
  for (int turn = 0; turn < blockDim.x / 32; turn++) {
    if (turn == warp) carry[warp + 1] = own + (warp ? carry[warp] : 0);
    __syncthreads();  // here: warps_take_turns
  }
  y[thread_index()] = v + (warp ? carry[warp] : 0);
}

__global__ void warps_at_once(const float* x, float* y) {
  __shared__ float sums[32];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  float v = x[thread_index()];
  sums[warp] = warp_sum(v);
  __syncthreads();
  y[thread_index()] = v + warp_sum(lane < warp ? sums[lane] : 0);
}

// Each element is drawn to the first 64, by the inverse square of its distance.
__global__ void attract_exactly(const float* x, float* y) {
  float own = x[thread_index()], pull = 0;
  for (int j = 0; j < 64; j++) {
    float distance = x[j] - own, square = distance * distance + 0.5f;
    pull += distance / (square * sqrtf(square));  // here: attract_exactly
  }
  y[thread_index()] = pull;
}

__global__ void attract_quickly(const float* x, float* y) {
  float own = x[thread_index()], pull = 0;
  for (int j = 0; j < 64; j++) {
    float distance = x[j] - own, inverse = rsqrtf(distance * distance + 0.5f);
    pull += distance * inverse * inverse * inverse;
  }
  y[thread_index()] = pull;
}

template <bool kMultiply>
__global__ void cubes(const float* x, float* y) {
  float first = x[thread_index()], sum = 0;
  for (int j = 0; j < 8; j++) {
    float v = first + j;
    sum += kMultiply ? v * v * v : powf(v, 3);  // here: cubes<false>
  }
  y[thread_index()] = sum;
}

// The compiler turns a division by a constant into a multiplication or a shift.
template <bool kKnownBase>
__global__ void digit_sum(const float* x, float* y, int base) {
  if (kKnownBase) base = 8;
  unsigned rest = thread_index(), sum = 0;
  for (int j = 0; j < 16; j++) {
    sum += rest % base, rest /= base;  // here: digit_sum<false>
  }
  y[thread_index()] = x[thread_index()] * sum;
}

// Each element becomes the sum of the 5 by 5 around it, with the edges repeated.
__device__ float clamped_sum(const float* x, int row, int col) {
  float sum = 0;
#pragma unroll 1
  for (int j = 0; j < 25; j++) {
    int r = row + j / 5 - 2, c = col + j % 5 - 2;
    sum += x[min(max(r, 0), kSide - 1) * kSide + min(max(c, 0), kSide - 1)];  // here: clamp_all
  }
  return sum;
}

__global__ void clamp_all(const float* x, float* y) {
  y[thread_index()] = clamped_sum(x, thread_index() / kSide, thread_index() % kSide);
}

__global__ void clamp_edges(const float* x, float* y) {
  int i = thread_index(), row = i / kSide, col = i % kSide;
  float sum = 0;
  if (min(row, col) < 2 || max(row, col) >= kSide - 2) {
    sum = clamped_sum(x, row, col);
  } else {
    const float* middle = x + i;
#pragma unroll
    for (int j = 0; j < 25; j++) sum += middle[(j / 5 - 2) * kSide + j % 5 - 2];
  }
  y[i] = sum;
}

// This one is slow or not by its indexes.
__global__ void look_up(const float* x, const int* index, float* y) {
  y[thread_index()] = x[index[thread_index()]];  // here: look_up
}

// Each warp does 64 products of 16x16x16 on the tensor cores.
__global__ void tensor_products(const __half* x, float* y) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  int tile = thread_index() / 32 * 256;
  load_matrix_sync(a, x + tile, 16);
  load_matrix_sync(b, x + tile, 16);
  fill_fragment(c, 0);
  for (int j = 0; j < 64; j++) mma_sync(c, a, b, c);
  store_matrix_sync(y + tile, c, 16, mem_row_major);
}

void three_launches(const float* x, float* y, int n) {
  by_rows<<<n / 256, 256>>>(x, y, n);
  by_columns<<<n / 256, 256>>>(x, y, n);
  by_rows<<<n / 256, 256>>>(x, y, n);
}

template <int kStage>
__global__ void stage(const float* x, float* y) {
  y[thread_index()] = x[thread_index()] + kStage;
}

// If y fits in L2, only the first launch reads DRAM.
void stages(const float* x, float* y, int n, int repeats) {
  stage<0><<<n / 256, 256>>>(x, y);
  for (int j = 0; j < repeats; j++) stage<1><<<n / 256, 256>>>(y, y);
}
