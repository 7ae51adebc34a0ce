// Hopper's ways to share work: mbarrier, bulk copies, clusters, dependent launches and wgmma.
// needs: hopper
#include <cooperative_groups.h>

#include <cstdint>

#include "common.cuh"

__device__ uint32_t shared_address(const void* p) { return __cvta_generic_to_shared(p); }

// Orders this thread's accesses to shared memory with those of bulk copies and wgmma.
__device__ void fence_async() { asm volatile("fence.proxy.async;" ::: "memory"); }

struct Barrier {
  uint64_t state;

  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
    fence_async();
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  // Arrives, and has the phase wait for the copy too.
  __device__ void copy_in(void* to, const void* from, int bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;\n"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
        :
        : "r"(shared_address(this)), "r"(shared_address(to)), "l"(from), "r"(bytes)
        : "memory");
  }
  __device__ void wait(int phase) {
    spin_until([=, address = shared_address(this)] {
      int over;
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
          : "=r"(over)
          : "r"(address), "r"(phase % 2)
          : "memory");
      return over;
    });
  }
};

// check: --call 'right_fold_bulk,right_fold_cluster_pull,right_fold_cluster_push,
//   right_fold_dependent,wrong_fold_bulk_released_early,wrong_fold_cluster_block_barrier'
//   --reference fold_cpu --n 2^17

constexpr int kRun = 2 * kBlock;

// Subtracts from each element half of its mirror image in its run of 512. There are zeros past n.
void fold_cpu(const double* x, double* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] - ((i ^ (kRun - 1)) < n ? x[i ^ (kRun - 1)] / 2 : 0);
}

__global__ void fold(const float* x, float* y, int n) {
  const int i = thread_index(), mirror = i ^ (kRun - 1);
  if (i < n) y[i] = x[i] - (mirror < n ? x[mirror] / 2 : 0);
}

// One thread keeps two stages filled by bulk copies, and eight warps use them.
template <bool kReleasesEarly>
__global__ void pipelined(const float* x, float* y, int runs) {
  __shared__ __align__(128) float stages[2][kRun];
  __shared__ Barrier full[2], empty[2];
  if (threadIdx.x < 2) {
    full[threadIdx.x].init(1);
    empty[threadIdx.x].init(kBlock);
  }
  __syncthreads();
  for (int turn = 0, run = blockIdx.x; run < runs; ++turn, run += gridDim.x) {
    const int s = turn % 2;
    if (threadIdx.x == kBlock) {
      if (turn >= 2) empty[s].wait(turn / 2 - 1);
      full[s].copy_in(stages[s], x + run * kRun, sizeof stages[s]);
    } else if (threadIdx.x < kBlock) {
      full[s].wait(turn / 2);
      if (kReleasesEarly) empty[s].arrive();
      for (int j = threadIdx.x; j < kRun; j += kBlock) {
        y[run * kRun + j] = stages[s][j] - stages[s][kRun - 1 - j] / 2;
      }
      if (!kReleasesEarly) empty[s].arrive();
    }
  }
}
template <bool kReleasesEarly>
void launch_pipelined(const float* x, float* y, int n) {
  if (n % kRun == 0 && is_aligned(x)) {
    pipelined<kReleasesEarly><<<blocks(n, 8 * kRun), kBlock + 32>>>(x, y, n / kRun);
  } else {
    fold<<<blocks(n), kBlock>>>(x, y, n);
  }
}
void right_fold_bulk(const float* x, float* y, int n) { launch_pipelined<false>(x, y, n); }
// Gives a stage back before it has read it. The next copy is seldom quick enough to show that.
void wrong_fold_bulk_released_early(const float* x, float* y, int n) {
  launch_pipelined<true>(x, y, n);
}

// Two blocks share a run, and each reads the other's shared memory.
template <bool kWaitsForCluster>
__global__ void __cluster_dims__(2) pulled(const float* x, float* y, int n) {
  __shared__ float own[kBlock];
  const auto cluster = cooperative_groups::this_cluster();
  const int i = thread_index();
  cluster.sync();  // both blocks have started
  own[threadIdx.x] = i < n ? x[i] : 0;
  if (kWaitsForCluster) {
    cluster.sync();
  } else {
    __syncthreads();
  }
  const float* other = cluster.map_shared_rank(own, cluster.block_rank() ^ 1);
  if (i < n) y[i] = own[threadIdx.x] - other[kBlock - 1 - threadIdx.x] / 2;
  cluster.sync();  // a block's memory ends with it
}
void right_fold_cluster_pull(const float* x, float* y, int n) {
  pulled<true><<<2 * blocks(n, kRun), kBlock>>>(x, y, n);
}
void wrong_fold_cluster_block_barrier(const float* x, float* y, int n) {
  pulled<false><<<2 * blocks(n, kRun), kBlock>>>(x, y, n);
}

// Each block writes into the other's shared memory, and the first barrier is split in two.
__global__ void __cluster_dims__(2) pushed(const float* x, float* y, int n) {
  extern __shared__ float received[];
  const auto cluster = cooperative_groups::this_cluster();
  const int i = thread_index();
  cluster.barrier_arrive();
  const float value = i < n ? x[i] : 0;
  cluster.barrier_wait();
  cluster.map_shared_rank(received, cluster.block_rank() ^ 1)[kBlock - 1 - threadIdx.x] = value;
  cluster.sync();
  if (i < n) y[i] = value - received[threadIdx.x] / 2;
}
void right_fold_cluster_push(const float* x, float* y, int n) {
  pushed<<<2 * blocks(n, kRun), kBlock, kBlock * sizeof(float)>>>(x, y, n);
}

// The second kernel starts while the first still runs.
__global__ void copy_first(const float* x, float* y, int n) {
  cudaTriggerProgrammaticLaunchCompletion();
  if (const int i = thread_index(); i < n) y[i] = x[i];
}
__global__ void subtract_second(const float* x, float* y, int n) {
  const int i = thread_index(), mirror = i ^ (kRun - 1);
  const float image = mirror < n ? x[mirror] / 2 : 0;
  cudaGridDependencySynchronize();
  if (i < n) y[i] -= image;
}
void right_fold_dependent(const float* x, float* y, int n) {
  copy_first<<<blocks(n), kBlock>>>(x, y, n);
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {dim3(blocks(n)), dim3(kBlock), 0, nullptr, &early, 1};
  cudaLaunchKernelEx(&config, subtract_second, x, y, n);
}

// check: --call 'right_scores_wgmma,right_scores_specialised,wrong_scores_released_early'
//   --reference scores_cpu --arg m=128 --arg n=64 --arg k=128 --arg a=random:m*k
//   --arg b=random:n*k --arg c=out:m*n

// The dot product of each row of a with each row of b.
void scores_cpu(const double* a, const double* b, double* c, int m, int n, int k) {
  for (int i = 0; i < m * n; ++i) {
    c[i] = 0;
    for (int j = 0; j < k; ++j) c[i] += a[i / n * k + j] * b[i % n * k + j];
  }
}

constexpr int kGroup = 128;  // the threads of one wgmma, which here is 64 by 8 by 16

struct __align__(128) Operands {
  bf16 a[64 * 16], b[8 * 16];
};

// Lays out 16 columns of some rows in squares of 8 by 8, as wgmma reads them.
__device__ void lay_out(bf16* to, int count, const bf16* from, int row, int rows, int col, int k) {
  for (int e = threadIdx.x % kGroup; e < count * 16; e += kGroup) {
    const int r = e / 16, j = e % 16;
    const bool inside = row + r < rows && col + j < k;
    to[r / 8 * 128 + j / 8 * 64 + r % 8 * 8 + j % 8] =
        inside ? from[(row + r) * k + col + j] : bf16(0.f);
  }
}
__device__ void load(Operands& to, const bf16* a, const bf16* b, int m, int n, int k, int col) {
  lay_out(to.a, 64, a, blockIdx.x * 64, m, col, k);
  lay_out(to.b, 8, b, blockIdx.y * 8, n, col, k);
  fence_async();
}

// The next square is 128 bytes on along a row, and 256 bytes on down a column.
__device__ uint64_t descriptor(const bf16* squares) {
  return (shared_address(squares) & 0x3ffff) >> 4 | uint64_t(128 >> 4) << 16 |
         uint64_t(256 >> 4) << 32;
}
__device__ void multiply(float (&sums)[4], const Operands& in) {
  asm volatile(
      "wgmma.fence.sync.aligned;\n"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, "
      "0;\n"
      "wgmma.commit_group.sync.aligned;\n"
      "wgmma.wait_group.sync.aligned 0;"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "l"(descriptor(in.a)), "l"(descriptor(in.b))
      : "memory");
}
__device__ void store(const float (&sums)[4], bf16* c, int m, int n) {
  for (int e = 0; e < 4; ++e) {
    const int row = blockIdx.x * 64 + threadIdx.x / 32 * 16 + lane() / 4 + e / 2 * 8;
    const int col = blockIdx.y * 8 + lane() % 4 * 2 + e % 2;
    if (row < m && col < n) c[row * n + col] = bf16(sums[e]);
  }
}

__global__ void one_group(const bf16* a, const bf16* b, bf16* c, int m, int n, int k) {
  __shared__ Operands operands;
  float sums[4] = {};
  for (int col = 0; col < k; col += 16) {
    load(operands, a, b, m, n, k, col);
    __syncthreads();
    multiply(sums, operands);
    __syncthreads();
  }
  store(sums, c, m, n);
}
void right_scores_wgmma(const bf16* a, const bf16* b, bf16* c, int m, int n, int k) {
  one_group<<<dim3(blocks(m, 64), blocks(n, 8)), kGroup>>>(a, b, c, m, n, k);
}

// The second group of warps loads, and the first multiplies.
template <bool kReleasesEarly>
__global__ void two_groups(const bf16* a, const bf16* b, bf16* c, int m, int n, int k) {
  __shared__ Operands stages[2];
  __shared__ Barrier full[2], empty[2];
  if (threadIdx.x < 2) {
    full[threadIdx.x].init(kGroup);
    empty[threadIdx.x].init(kGroup);
  }
  __syncthreads();
  float sums[4] = {};
  for (int turn = 0; turn * 16 < k; ++turn) {
    const int s = turn % 2;
    if (threadIdx.x >= kGroup) {
      if (turn >= 2) empty[s].wait(turn / 2 - 1);
      load(stages[s], a, b, m, n, k, turn * 16);
      full[s].arrive();
    } else {
      full[s].wait(turn / 2);
      if (kReleasesEarly) empty[s].arrive();
      __syncwarp();
      multiply(sums, stages[s]);
      if (!kReleasesEarly) empty[s].arrive();
    }
  }
  if (threadIdx.x < kGroup) store(sums, c, m, n);
}
void right_scores_specialised(const bf16* a, const bf16* b, bf16* c, int m, int n, int k) {
  two_groups<false><<<dim3(blocks(m, 64), blocks(n, 8)), 2 * kGroup>>>(a, b, c, m, n, k);
}
// Gives a stage back before it has multiplied it.
void wrong_scores_released_early(const bf16* a, const bf16* b, bf16* c, int m, int n, int k) {
  two_groups<true><<<dim3(blocks(m, 64), blocks(n, 8)), 2 * kGroup>>>(a, b, c, m, n, k);
}
