// The middle way between seeding a generator for each element and having none to seed, which are
// both variants of mat-gen: a generator for each thread. The values then depend on the grid.
#pragma once

#include "../kernels/bounds.cuh"

#ifdef __CUDACC__
#include <curand_kernel.h>

namespace CK_NAMESPACE {

static_assert(sizeof(curandState) == 48, "curandStateBytes in bench/rng.go");

CK_DEVICE curandState seeded_state(std::uint64_t seed) {
  curandState state;
  curand_init(seed, thread_in_grid(), 0, &state);
  return state;
}

CK_DEVICE void draw_strided(float* out, Index count, curandState& state) {
  for_each_strided({count}, [&](Index i) { out[i] = curand_normal(&state); });
}

// Each launch seeds its threads, and spreads that cost over the elements that a thread fills.
static __global__ void normal_seeding_threads(float* out, Index count, std::uint64_t seed) {
  curandState state = seeded_state(seed);
  draw_strided(out, count, state);
}

static __global__ void seed_states(curandState* states, std::uint64_t seed) {
  states[thread_in_grid()] = seeded_state(seed);
}

// States outlive the launch. A thread works on a copy in its registers, and saves it so that the
// next launch does not repeat the values.
static __global__ void normal_from_states(float* out, Index count, curandState* states) {
  curandState state = states[thread_in_grid()];
  draw_strided(out, count, state);
  states[thread_in_grid()] = state;
}

}  // namespace CK_NAMESPACE
#endif
