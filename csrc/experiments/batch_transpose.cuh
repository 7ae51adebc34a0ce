// A kernel that is mostly indexing, and so has something to gain from a precompiled shape.
#pragma once

#include "../kernels/bounds.cuh"

namespace CK_NAMESPACE {

// Transposes many small matrices, a thread for each element of the output. A GPU has no instruction
// to divide integers: by a variable that takes dozens, and by a constant a multiplication or a
// shift.
template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void batch_transpose(const T* x, T* out, Index count, unsigned rows, unsigned cols) {
  if constexpr (Rows != kGeneric) {
    rows = Rows;
    cols = Cols;
  }
  for_own_element(LinearBounds{count}, [=](Index i) {
    const unsigned in_matrix = static_cast<std::uint64_t>(i) % (rows * cols);
    out[i] = x[i - in_matrix + in_matrix % rows * cols + in_matrix / rows];
  });
}

}  // namespace CK_NAMESPACE
