// Fills an array with random values. The variants stand simplest first.
#pragma once

#include "bounds.cuh"
#include "stream.cuh"

#ifdef __CUDACC__
#include <curand_kernel.h>
#endif

namespace CK_NAMESPACE {

template <typename T>
using StreamOf = Stream<Arithmetic<T>>;

#ifdef __CUDACC__
// One copy serves every instantiation: inlined, curand_init would be most of the binary.
template <typename Real>
__device__ __noinline__ Real textbook_draw(std::uint64_t seed, Index i, bool normal) {
  curandState state;
  curand_init(seed, i, 0, &state);
  if constexpr (std::is_same_v<Real, double>) {
    return normal ? curand_normal_double(&state) : curand_uniform_double(&state);
  } else {
    return normal ? curand_normal(&state) : curand_uniform(&state);
  }
}

// As tutorials write it: seed a generator for each element and draw from it once. Seeding skips
// ahead by matrix powers, which costs a thousand times the draw. It has a stream of its own.
template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void mat_gen_textbook(T* out, StreamOf<T> stream, AnyBounds bounds) {
  const std::uint64_t seed = std::uint64_t{stream.keys.round[0][1]} << 32 | stream.keys.round[0][0];
  for_own_element(specialize<Rows, Cols>(bounds), [&](Index i) {
    const auto value = textbook_draw<Arithmetic<T>>(seed, i, stream.normal);
    out[i] = narrow<T>(value * stream.spread + stream.offset);
  });
}
#endif

// Philox needs no seeding, but a thread that keeps one value throws the rest of its draw away.
template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void mat_gen_per_element(T* out, StreamOf<T> stream, AnyBounds bounds) {
  for_own_element(specialize<Rows, Cols>(bounds),
                  [&](Index i) { out[i] = narrow<T>(stream_element(stream, i)); });
}

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void mat_gen_grid_stride(T* out, StreamOf<T> stream, AnyBounds bounds) {
  for_each_strided({specialize<Rows, Cols>(bounds).count},
                   [&](Index i) { out[i] = narrow<T>(stream_element(stream, i)); });
}

// Counters that fill one pack: two for the 16-bit types, else one.
template <typename T>
inline constexpr int kCountersPerPack = Pack<T>::size / kDrawn<Arithmetic<T>>;

// More packs spread the cost of indexing, and fewer keep the writes closer together. Normal values
// are bound by the first and uniform ones by the second. kernels.matGenTuning sizes the grid to
// match.
template <bool Normal>
inline constexpr int kPacksPerThread = Normal ? 16 : 4;

// The threads that take neighbouring packs. It is a constant so that the distance between one
// thread's packs is too, and their addresses and counters cost no multiplication.
inline constexpr unsigned kTeamThreads = 128;

// A pack's counters never straddle 2^32.
template <bool Normal, typename T>
CK_DEVICE Pack<T> draw_pack(const StreamOf<T>& stream, PhiloxCounter counter) {
  Pack<T> pack;
  CK_UNROLL
  for (int i = 0; i < kCountersPerPack<T>; ++i) {
    draw<Normal>(stream, philox(counter.plus(i), stream.keys),
                 pack.values + i * kDrawn<Arithmetic<T>>);
  }
  return pack;
}

template <bool Normal, typename T>
CK_DEVICE void generate_packs(T* out, const StreamOf<T>& stream, Index packs) {
  constexpr unsigned kEach = kPacksPerThread<Normal>, kCounters = kCountersPerPack<T>;
  // A small array is done soonest with a thread for each pack, and then comes with such a grid.
  const bool small = Index{gridDim.x} * blockDim.x >= packs;
  const unsigned threads = blockDim.x, tile = small ? threads : threads * kEach;
  for (Index first = Index{blockIdx.x} * tile; first < packs; first += Index{gridDim.x} * tile) {
    const auto counter = static_cast<std::uint64_t>(first) * kCounters;
    const bool whole = !small && threads % kTeamThreads == 0 && first + tile <= packs;
    if (whole && tile * kCounters - 1 <= ~static_cast<std::uint32_t>(counter)) {
      // The tile's counters have one high word, so the products that depend on it alone are made
      // once for the block.
      const unsigned lane = threadIdx.x % kTeamThreads, own = (threadIdx.x - lane) * kEach + lane;
      const PhiloxCounter own_counter = PhiloxCounter(counter).plus(own * kCounters);
      T* const own_out = out + (first + own) * Pack<T>::size;
      CK_UNROLL
      for (unsigned p = 0; p < kEach * kTeamThreads; p += kTeamThreads) {
        store_pack(own_out, p, draw_pack<Normal, T>(stream, own_counter.plus(p * kCounters)));
      }
      continue;
    }
    CK_NO_UNROLL
    for (Index p = first + threadIdx.x; p < first + tile && p < packs; p += threads) {
      store_pack(out, p, draw_pack<Normal, T>(stream, PhiloxCounter(p * kCounters)));
    }
  }
}

// Keeps every value drawn and stores sixteen bytes at a time.
template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void __launch_bounds__(1024) mat_gen(T* out, StreamOf<T> stream, AnyBounds bounds) {
  const Index count = specialize<Rows, Cols>(bounds).count;
  const Index packs = static_cast<std::uint64_t>(count) / Pack<T>::size;
  stream.normal ? generate_packs<true>(out, stream, packs)
                : generate_packs<false>(out, stream, packs);
  const Index done = packs * Pack<T>::size;
  if (done == count) return;
  for_each_strided({count - done},
                   [&](Index i) { out[done + i] = narrow<T>(stream_element(stream, done + i)); });
}

}  // namespace CK_NAMESPACE
