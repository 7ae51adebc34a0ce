// Keeps Hopper's tensor cores busy with wgmma, in which four warps (a warpgroup) share one product.
// Only sm_90a has that instruction. For any other target the kernel is empty, and is never
// launched.
#pragma once

#include "../kernels/platform.cuh"

#ifdef __CUDACC__
namespace CK_NAMESPACE {

// internal/engine/ceilings/tensor.go has the same numbers. Three warpgroups leave no gap between
// products, and take too many registers for an SM to get a second block.
constexpr int kWarpgroupBlock = 384;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr int kRowsOfA = 64, kColumnsOfB = 128, kDepth = 64, kPassesPerRound = 8;
constexpr int kLines = kRowsOfA + kColumnsOfB;
constexpr int kSums = kRowsOfA * kColumnsOfB / 128;  // in each thread

// Tells wgmma where 16 elements of each column of B lie in shared memory: the first 8 of them from
// `first` on, and the other 8 a slab later. All distances are in units of 16 bytes.
CK_DEVICE std::uint64_t describe_columns(const uint4* first) {
  constexpr std::uint64_t kToNextSlab = kLines, kToNextEightColumns = 8;
  return __cvta_generic_to_shared(first) / 16 % (1 << 14) | kToNextSlab << 16 |
         kToNextEightColumns << 32;
}

#define CK_FOUR(i) "+f"(c[i]), "+f"(c[i + 1]), "+f"(c[i + 2]), "+f"(c[i + 3])
#define CK_SIXTEEN(i) CK_FOUR(i), CK_FOUR(i + 4), CK_FOUR(i + 8), CK_FOUR(i + 12)

// Starts a 64x16 by 16x128 product of halves, which is added to c or else replaces it.
CK_DEVICE void start_product(float (&c)[kSums], const std::uint32_t (&a)[4], std::uint64_t b,
                             bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %69, 0;"
      " wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16"
      " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "  %16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
      "  %32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
      "  %48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63},"
      " {%64,%65,%66,%67}, %68, add, 1, 1, 0; }"
      : CK_SIXTEEN(0), CK_SIXTEEN(16), CK_SIXTEEN(32), CK_SIXTEEN(48)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int{add}));
}

#undef CK_SIXTEEN
#undef CK_FOUR

CK_DEVICE void finish_products(float (&c)[kSums]) {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  // The compiler must not read a sum before the wait.
  CK_UNROLL
  for (float& sum : c) asm volatile("" : "+f"(sum));
}
#endif

// x is a stack of slabs. Each has the next 8 halves of every row of A, and then of every column of
// B. They are whole numbers, and a round is short enough that its f32 sums are exact. Each thread
// writes the total of its sums from all rounds. While one warpgroup adds them up, the others keep
// the tensor cores busy.
static __global__ void __launch_bounds__(kWarpgroupBlock, 1)
    multiply_in_warpgroups(const uint4* x, std::uint32_t* out, int rounds) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr int kSlabs = kDepth / 8, kSteps = kDepth / 16;
  __shared__ alignas(128) uint4 slabs[kSlabs][kLines];
  for (int i = threadIdx.x; i < kSlabs * kLines; i += kWarpgroupBlock) {
    slabs[i / kLines][i % kLines] = x[i];
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");  // lets wgmma see those stores
  __syncthreads();

  const int row = threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
  std::uint32_t a[kSteps][4];
  CK_UNROLL
  for (int i = 0; i < kSteps * 4; ++i) {
    a[i / 4][i % 4] = reinterpret_cast<const std::uint32_t*>(&slabs[i / 2][row + i % 2 * 8])[pair];
  }

  float sums[kSums] = {};
  std::uint32_t total = 0;
  CK_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    CK_UNROLL
    for (int i = 0; i < kPassesPerRound * kSteps; ++i) {
      const int step = i % kSteps;
      start_product(sums, a[step], describe_columns(&slabs[2 * step][kRowsOfA]), i > 0);
    }
    finish_products(sums);
    CK_UNROLL
    for (float sum : sums) total += __float2int_rn(sum);
  }
  out[thread_in_grid()] = total;
#endif
}

}  // namespace CK_NAMESPACE
#endif
