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
inline constexpr int kPacksPerThread = Normal ? 8 : 4;

// A pack's counters never straddle 2^32, so they share their high word.
template <bool Normal, typename T>
CK_DEVICE Pack<T> draw_pack(const StreamOf<T>& stream, std::uint32_t low, std::uint32_t high) {
  Pack<T> pack;
  CK_UNROLL
  for (int i = 0; i < kCountersPerPack<T>; ++i) {
    draw<Normal>(stream, philox(low + i, high, stream.keys),
                 pack.values + i * kDrawn<Arithmetic<T>>);
  }
  return pack;
}

template <bool Normal, typename T>
CK_DEVICE void generate_packs(T* out, const StreamOf<T>& stream, Index packs) {
  // A small array is done soonest with a thread for each pack, and then comes with such a grid.
  const bool small = Index{gridDim.x} * blockDim.x >= packs;
  const unsigned threads = blockDim.x, tile = small ? threads : threads * kPacksPerThread<Normal>;
  for (Index first = Index{blockIdx.x} * tile; first < packs; first += Index{gridDim.x} * tile) {
    const auto counter = static_cast<std::uint64_t>(first) * kCountersPerPack<T>;
    const auto low = static_cast<std::uint32_t>(counter);
    if (!small && first + tile <= packs && tile * kCountersPerPack<T> - 1 <= ~low) {
      // The tile is whole and has one high word, so the products that depend on it alone are made
      // once for the block.
      T* const tile_out = out + first * Pack<T>::size;
      CK_UNROLL
      for (int k = 0; k < kPacksPerThread<Normal>; ++k) {
        const unsigned p = k * threads + threadIdx.x;
        store_pack(tile_out, p,
                   draw_pack<Normal, T>(stream, low + p * kCountersPerPack<T>, counter >> 32));
      }
      continue;
    }
    CK_NO_UNROLL
    for (Index p = first + threadIdx.x; p < first + tile && p < packs; p += threads) {
      const auto own = static_cast<std::uint64_t>(p) * kCountersPerPack<T>;
      store_pack(out, p, draw_pack<Normal, T>(stream, own, own >> 32));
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
