// Kernels that prepare and inspect buffers for the others, so that big arrays stay on the device.
#pragma once

#include "bounds.cuh"
#include "scalar.cuh"

namespace CK_NAMESPACE {

// Its time is the floor under every launch.
static __global__ void empty() {}

// The twin of workload.Random, bit for bit: SplitMix64 of the index, mapped to (low, low + span].
template <typename T>
__global__ void fill_random(T* out, Index count, std::uint64_t key, double low, double span) {
  for_each_strided({count}, [=](Index i) {
    std::uint64_t h = key + static_cast<std::uint64_t>(i) * 0x9e3779b97f4a7c15u;
    h = (h ^ h >> 30) * 0xbf58476d1ce4e5b9u;
    h = (h ^ h >> 27) * 0x94d049bb133111ebu;
    const double unit = static_cast<double>(((h ^ h >> 31) >> 11) + 1) * 0x1p-53;
    out[i] = narrow<T>(static_cast<Arithmetic<T>>(fma(unit, span, low)));
  });
}

// Adds to total the elements whose bytes all equal byte.
template <typename Word>
__global__ void count_filled(const Word* data, Index count, std::uint8_t byte,
                             unsigned long long* total) {
  const auto pattern = static_cast<Word>(byte * 0x0101010101010101u);
  unsigned long long found = 0;
  for_each_strided({count}, [&](Index i) { found += data[i] == pattern; });
  if (found != 0) atomicAdd(total, found);
}

// Sets changed[i] where two arrays differ, and leaves earlier marks.
template <typename Word>
__global__ void mark_changes(const Word* before, const Word* after, Index count,
                             std::uint8_t* changed) {
  for_each_strided({count}, [=](Index i) {
    if (before[i] != after[i]) changed[i] = 1;
  });
}

}  // namespace CK_NAMESPACE
