// PyTorch's 16-bit types, which are structs around an unsigned short.
// needs: torch
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include "common.cuh"

// check: --kernel 'shrink<c10::Half>,right_shrink_clamped<c10::Half>,
//   wrong_shrink_one_sided<c10::Half>' --n 5003
// check: --kernel 'shrink<c10::BFloat16>,right_shrink_clamped<c10::BFloat16>,
//   wrong_shrink_one_sided<c10::BFloat16>' --n 5003

// The reference: moves each value 0.3 nearer to 0, and no further.
template <typename T>
__global__ void shrink(const T* x, T* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = T(copysignf(fmaxf(fabsf(float(x[i])) - 0.3f, 0), float(x[i])));
}
// Rounds the 0.3 to 16 bits, and gives +0 where the reference gives -0.
template <typename T>
__global__ void right_shrink_clamped(const T* x, T* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = x[i] - T(fminf(fmaxf(float(x[i]), -0.3f), 0.3f));
}
template <typename T>
__global__ void wrong_shrink_one_sided(const T* x, T* y, int n) {
  if (const int i = thread_index(); i < n) y[i] = T(fmaxf(float(x[i]) - 0.3f, 0));
}
