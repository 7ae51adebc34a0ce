// The variant of mat-gen that uses cuRAND. table/curand.cu says why it is kept apart.
#pragma once

#include "bounds.cuh"
#include "stream.cuh"

#ifdef __CUDACC__
#include <curand_kernel.h>

namespace CK_NAMESPACE {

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

}  // namespace CK_NAMESPACE
#endif
