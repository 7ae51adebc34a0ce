// Copies that differ only in which elements a warp asks for at once. Memory is fetched in sectors
// of 32 bytes, so 32 neighbouring floats cost four, and 32 scattered ones cost 32. Each kernel
// reads every element once, and so they all do the same useful work.
#pragma once

#include "../kernels/bounds.cuh"

namespace CK_NAMESPACE {

// Neighbouring threads read a stride apart. At the end of the 2^bits elements they wrap round, one
// element further on.
static __global__ void read_strided(const float* x, float* out, int bits, Index stride) {
  const Index count = Index{1} << bits;
  for_own_element(LinearBounds{count}, [=](Index i) {
    const Index reach = i * stride;
    out[i] = x[(reach & (count - 1)) + (reach >> bits)];
  });
}

// Neighbours read neighbours, but from an offset that may make a warp straddle a fifth sector.
static __global__ void read_offset(const float* x, float* out, int bits, Index offset) {
  const Index count = Index{1} << bits;
  for_own_element(LinearBounds{count}, [=](Index i) { out[i] = x[(i + offset) & (count - 1)]; });
}

// A warp is consecutive in x, so x should run along a row.
static __global__ void copy_by_rows(const float* x, float* out, Index rows, Index cols) {
  const Index row = thread_y(), col = thread_x();
  if (row < rows && col < cols) out[row * cols + col] = x[row * cols + col];
}

// The common slip: x for the row, because both come first.
static __global__ void copy_by_columns(const float* x, float* out, Index rows, Index cols) {
  const Index row = thread_x(), col = thread_y();
  if (row < rows && col < cols) out[row * cols + col] = x[row * cols + col];
}

}  // namespace CK_NAMESPACE
