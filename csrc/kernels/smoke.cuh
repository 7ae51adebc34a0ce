// Kernels that test the machine rather than compute anything. internal/command/smoke launches them.
#pragma once

#include "bounds.cuh"
#include "clock.cuh"

#ifndef __CUDACC__
#include <sched.h>
#endif

namespace CK_NAMESPACE {

struct Parcel {
  std::uint64_t words[32];
};

static __global__ void echo(Parcel* out, Parcel value) { *out = value; }

// One-to-one, and each bit of the result depends on many of the argument.
CK_DEVICE std::uint64_t scramble(std::uint64_t h) {
  h = (h ^ h >> 32) * 0xd6e8feb86659fd93u;
  return h ^ h >> 29;
}

// For the CPU executor an SM is a core.
CK_DEVICE std::uint32_t current_sm() {
#ifdef __CUDACC__
  std::uint32_t id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
#else
  return static_cast<std::uint32_t>(sched_getcpu());
#endif
}

// Goes through the integer, f32 and f64 units. The products are small enough to be exact, so that
// the host can check the answer in integers.
CK_DEVICE std::uint64_t exercise(std::uint64_t h) {
  for (int round = 0; round < 16; ++round) {
    h = scramble(h + 1);
    const auto single = static_cast<float>(h & 0xfff);
    const auto wide = static_cast<double>(h >> 38);
    h += static_cast<std::uint64_t>(single * single) + static_cast<std::uint64_t>(wide * wide);
  }
  return h;
}

// Every thread gives an answer, and every block names its SM, unless preemption moved it. A block
// then keeps its place for dwell_ns, so that the blocks behind it have to go to other SMs.
static __global__ void roll_call(std::uint32_t* sm_of_block, std::uint64_t* answers,
                                 std::uint64_t dwell_ns) {
  const std::uint64_t start = now_ns();
  const std::uint32_t sm = current_sm();
  answers[thread_in_grid()] = exercise(thread_in_block()) + block_in_grid();
  if (thread_in_block() != 0) return;
  while (now_ns() - start < dwell_ns) {
  }
  if (current_sm() == sm) sm_of_block[block_in_grid()] = sm;
}

// No two addresses have the same pattern, so a write that lands on the wrong one shows.
CK_DEVICE std::uint64_t pattern_at(const std::uint64_t* word, std::uint64_t flip) {
  return scramble(reinterpret_cast<std::uintptr_t>(word)) ^ flip;
}

static __global__ void write_pattern(std::uint64_t* words, Index count, std::uint64_t flip) {
  for_each_strided({count}, [=](Index i) { words[i] = pattern_at(words + i, flip); });
}

// It counts the right words and not the wrong ones, so that a kernel that never ran cannot pass.
struct PatternTally {
  unsigned long long right;
  volatile std::uint64_t wrong_address;  // any one of them
};

static __global__ void check_pattern(const std::uint64_t* words, Index count, std::uint64_t flip,
                                     PatternTally* tally) {
  unsigned long long right = 0;
  for_each_strided({count}, [&](Index i) {
    if (words[i] == pattern_at(words + i, flip)) {
      ++right;
    } else {
      tally->wrong_address = reinterpret_cast<std::uintptr_t>(words + i);
    }
  });
  if (right != 0) atomicAdd(&tally->right, right);
}

#ifdef __CUDACC__
// Wrong on purpose: it is given an address that nothing is mapped at.
static __global__ void stray_write(std::uint64_t* nowhere) { *nowhere = 1; }
#endif

}  // namespace CK_NAMESPACE
