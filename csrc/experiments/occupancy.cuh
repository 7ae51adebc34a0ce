// A kernel that lives on occupancy: each thread has one load in flight, so only more threads can
// hide the memory's latency.
#pragma once

#include "../kernels/bounds.cuh"

namespace CK_NAMESPACE {

// Needs Live registers, since every value is read and written in every round.
template <int Live>
CK_DEVICE float stir(float seed, int rounds) {
  float values[Live];
  CK_UNROLL
  for (int k = 0; k < Live; ++k) values[k] = seed + k;
  CK_NO_UNROLL
  for (int round = 0; round < rounds; ++round) {
    CK_UNROLL
    for (int k = 0; k < Live; ++k) values[k] = fmaf(values[k], values[(k + 1) % Live], seed);
  }
  float sum = 0;
  CK_UNROLL
  for (int k = 0; k < Live; ++k) sum += values[k];
  return sum;
}

// Doubles x when rounds is 0, as it always is. But a thread is given the registers of the kernel's
// hungriest path, taken or not, so Live changes the occupancy and leaves the work alone.
template <int Live>
__global__ void double_or_stir(const float* x, float* out, Index count, int rounds) {
  const Index i = thread_x();
  if (i >= count) return;
  if (rounds == 0) {
    out[i] = 2 * x[i];
  } else {
    out[i] = stir<Live>(x[i], rounds);
  }
}

}  // namespace CK_NAMESPACE
