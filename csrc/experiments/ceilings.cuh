// Kernels that each keep one part of the GPU as busy as it can be. Every load and every operation
// counts towards the output, so a right answer shows that all the work was done.
#pragma once

#include "../kernels/block.cuh"

namespace CK_NAMESPACE {

// internal/engine/ceilings has the same four numbers.
constexpr int kCeilingBlock = 256;
constexpr int kChains = 8;  // independent sums in a thread, which hide each other's latency
constexpr int kStepsPerRound = 32;
constexpr int kDistinctStarts = 61;

// Repeats v = v*factor + addend. Only kDistinctStarts threads differ, which keeps the check quick.
template <typename T>
__global__ void multiply_add(T* out, T factor, T addend, int rounds) {
  const Index thread = thread_in_grid();
  T values[kChains];
  CK_UNROLL
  for (int k = 0; k < kChains; ++k) values[k] = 1 + T(int(thread) % kDistinctStarts + k) / 128;
  CK_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    CK_UNROLL
    for (int step = 0; step < kStepsPerRound * kChains; ++step) {
      values[step % kChains] = std::fma(values[step % kChains], factor, addend);
    }
  }
  T sum = 0;
  CK_UNROLL
  for (int k = 0; k < kChains; ++k) sum += values[k];
  out[thread] = sum;
}

struct alignas(16) Words {
  std::uint32_t x, y, z, w;
};

CK_DEVICE std::uint32_t sum_of(Words v) { return v.x + v.y + v.z + v.w; }

CK_DEVICE Words load_past_l1(const Words* address) {
#ifdef __CUDACC__
  return bit_cast<Words>(__ldcg(reinterpret_cast<const uint4*>(address)));
#else
  return *address;
#endif
}

// x has a power of two of rows, and each thread goes round and round one column. Threads that share
// a column start on different rows. The size of x decides whether reads reach DRAM or stop in L2.
static __global__ void read_global(const Words* x, std::uint32_t* out, int rows, int columns,
                                   int rounds) {
  const int thread = int(thread_in_grid()), first = thread / columns;
  const Words* column = x + thread % columns;
  std::uint32_t sum = 0;
  CK_NO_UNROLL
  for (int round = first; round < first + rounds; ++round) {
    const Words* row = column + Index(round * kChains & (rows - 1)) * columns;
    CK_UNROLL
    for (int k = 0; k < kChains; ++k) sum += sum_of(load_past_l1(row + k * columns));
  }
  out[thread] = sum;
}

// The same for an x of one block's width, which each block first copies to shared memory.
static __global__ void read_shared(const Words* x, std::uint32_t* out, int rows, int columns,
                                   int rounds) {
  Words* copy = dynamic_shared<Words>();
  block_step(rows * columns, [=](int i) { copy[i] = x[i]; });
  const Words* column = copy + thread_in_block();
  std::uint32_t sum = 0;
  CK_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    CK_UNROLL
    for (int k = 0; k < kChains; ++k) {
      sum += sum_of(column[((round * kChains + k) & (rows - 1)) * kCeilingBlock]);
    }
  }
  out[thread_in_grid()] = sum;
}

#ifdef __CUDACC__
// Adds a 16x16 by 16x8 product of halves to c. Each argument is this thread's part of its matrix.
CK_DEVICE void add_product(float (&c)[4], const std::uint32_t (&a)[4],
                           const std::uint32_t (&b)[2]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif __CUDA_ARCH__ >= 750
  for (int k = 0; k < 2; ++k) {  // Turing's instruction is half as deep
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(b[k]));
  }
#endif
}

// x holds pairs of halves: 16 rows of A and then 8 columns of B, each 16 long. Every warp adds up
// their product again and again, and writes its own 16x8 result.
static __global__ void multiply_matrices(const std::uint32_t* x, float* out, int rounds) {
  constexpr int kSums = 4, kPairs = 8;
  const int row = threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
  const std::uint32_t* mine = x + row * kPairs + pair;
  const std::uint32_t a[4] = {mine[0], mine[8 * kPairs], mine[4], mine[8 * kPairs + 4]};
  const std::uint32_t b[2] = {mine[16 * kPairs], mine[16 * kPairs + 4]};
  float sums[kSums][4];
  // Each starts elsewhere, or the compiler would keep only one.
  CK_UNROLL
  for (int i = 0; i < kSums * 4; ++i) sums[i / 4][i % 4] = i / 4;
  CK_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    CK_UNROLL
    for (int step = 0; step < kStepsPerRound; ++step) add_product(sums[step % kSums], a, b);
  }
  float* result = out + thread_in_grid() / 32 * 128 + row * 8 + 2 * pair;
  CK_UNROLL
  for (int i = 0; i < 4; ++i) {
    result[i / 2 * 64 + i % 2] = sums[0][i] + sums[1][i] + sums[2][i] + sums[3][i];
  }
}
#endif

}  // namespace CK_NAMESPACE
