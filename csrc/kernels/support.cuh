// Kernels that prepare and inspect buffers for the others, so that big arrays stay on the device.
#pragma once

#include "any_array.cuh"
#include "bounds.cuh"
#include "clock.cuh"

namespace CK_NAMESPACE {

// Its time is the floor under every launch.
static __global__ void empty() {}

// Gives the same bits as workload.Random: SplitMix64 of the index, mapped to (low, low + span].
template <typename T>
__global__ void fill_random(T* out, Index count, std::uint64_t key, double low, double span,
                            double step, std::int64_t masked) {
  for_each_strided({count}, [=](Index i) {
    const double unit = random_unit(key, i);
    double value = fma(unit, span, low);
    if (step != 0) value = fma(ceil(unit * floor(span / step + 1e-9)), step, low);
    if (masked && (random_unit(~key, i) < 0.2 || random_unit(~key, ~(i / 128)) < 0.125)) {
      value = bit_cast<double>(0xfff0000000000000u);  // -inf
    }
    out[i] = narrow<T>(static_cast<Arithmetic<T>>(value));
  });
}

// The same for integers, which lie in [low, low + span).
static __global__ void fill_random_integers(AnyArray out, Index count, std::uint64_t key,
                                            double low, double span) {
  for_each_strided({count}, [=](Index i) {
    const double value = fmax(low, ceil(fma(random_unit(key, i), span, low)) - 1);
    out.set_bits(i, static_cast<std::int64_t>(value));
  });
}

static __global__ void copy_bytes(std::uint8_t* out, const std::uint8_t* in, Index count) {
  for_each_strided({count}, [=](Index i) { out[i] = in[i]; });
}

// Watches the clock for that long, and reports the longest time for which it was not running. A GPU
// that serves another process stops this kernel for a time slice.
static __global__ void longest_pause(std::uint64_t ns, std::uint64_t* pause_ns) {
  const std::uint64_t start = now_ns();
  std::uint64_t longest = 0;
  for (std::uint64_t before = start, now; before - start < ns; before = now) {
    now = now_ns();
    if (now - before > longest) longest = now - before;
  }
  *pause_ns = longest;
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
