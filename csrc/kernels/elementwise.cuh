// Three ways to apply out[i] = op(in[i]...) to whole arrays, simplest first. No pointer is
// __restrict__, so out may be one of the inputs.
#pragma once

#include "bounds.cuh"
#include "scalar.cuh"

namespace CK_NAMESPACE {

// One thread per element.
template <typename T, typename Op, typename... In>
CK_DEVICE void map_per_element(const AnyBounds& bounds, Op op, T* out, const In*... in) {
  for_own_element(bounds, [=](Index i) { out[i] = narrow<T>(op(widen(in[i])...)); });
}

// A grid of any size strides over the elements.
template <typename T, typename Op, typename... In>
CK_DEVICE void map_grid_stride(Index count, Op op, T* out, const In*... in) {
  for_each_strided({count}, [=](Index i) { out[i] = narrow<T>(op(widen(in[i])...)); });
}

template <typename T, typename Op, typename... Packs>
CK_DEVICE Pack<T> map_pack(Op op, const Packs&... in) {
  Pack<T> out;
  CK_UNROLL
  for (int i = 0; i < Pack<T>::size; ++i) out.values[i] = op(in.values[i]...);
  return out;
}

// Sixteen bytes per access, which keeps four times the data in flight that a float does.
template <typename T, typename Op, typename... In>
CK_DEVICE void map_packs(Index count, Op op, T* out, const In*... in) {
  const auto map_one = [=](Index p) { store_pack(out, p, map_pack<T>(op, load_pack(in, p)...)); };
  const Index packs = static_cast<std::uint64_t>(count) / Pack<T>::size;
  const Index tail = static_cast<std::uint64_t>(count) % Pack<T>::size;
  // It is fastest with one pack per thread. Such a thread runs straight through, since even a loop
  // that it jumps over shows in a small array's time.
  if (CK_LIKELY(thread_x() >= tail && Index{gridDim.x} * blockDim.x >= packs)) {
    return for_own_element(LinearBounds{packs}, map_one);
  }
  for_each_strided({packs}, map_one);
  map_grid_stride(tail, op, out + count - tail, (in + count - tail)...);
}

}  // namespace CK_NAMESPACE
