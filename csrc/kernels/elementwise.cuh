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

// How map_packs goes over an array. It repeats the launch's size because the built-in variables lie
// in another line of the constant cache than the arguments, and a small array's time shows the
// second miss. Go builds this struct in kernels.walk.
struct Walk {
  std::uint32_t blocks;
  std::uint16_t threads;
  std::uint16_t prefetch_blocks;  // how far ahead, or 0
};

// Asks L2 for the packs of a later block, in one bulk request an input. It is only a hint, and
// before sm_90 does nothing.
template <typename... In>
CK_DEVICE void prefetch_packs([[maybe_unused]] Walk walk, [[maybe_unused]] Index packs,
                              [[maybe_unused]] const In*... in) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (CK_LIKELY(walk.prefetch_blocks == 0 || threadIdx.x != 0)) return;
  const Index first = Index{blockIdx.x + walk.prefetch_blocks} * walk.threads;
  if (first + walk.threads > packs) return;
  const auto request = [=](const void* array) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                 :
                 : "l"(static_cast<const Bytes16*>(array) + first), "r"(walk.threads * 16u));
  };
  (request(in), ...);
#endif
}

struct TwoPacks {
  Bytes16 first, second;
};

// Sixteen bytes per access, which keeps four times the data in flight that a float does. A thread
// with a second pack loads both before it uses either.
template <typename T, typename Op, typename... In>
CK_DEVICE void map_packs(Walk walk, Index count, Op op, T* out, const In*... in) {
  const Index packs = static_cast<std::uint64_t>(count) / Pack<T>::size;
  const Index stride = Index{walk.blocks} * walk.threads;
  prefetch_packs(walk, packs, in...);
  CK_NO_UNROLL
  for (Index p = Index{blockIdx.x} * walk.threads + threadIdx.x; CK_LIKELY(p < packs);
       p += 2 * stride) {
    const Index next = p + stride;
    const auto map_two = [=](auto... loaded) {
      store_pack(out, p, map_pack<T>(op, widen_pack<In>(loaded.first)...));
      if (next < packs) store_pack(out, next, map_pack<T>(op, widen_pack<In>(loaded.second)...));
    };
    map_two(TwoPacks{load_bytes(in, p), next < packs ? load_bytes(in, next) : Bytes16{}}...);
  }
  const Index tail = static_cast<std::uint64_t>(count) % Pack<T>::size;
  if (CK_LIKELY(tail == 0)) return;
  map_grid_stride(tail, op, out + count - tail, (in + count - tail)...);
}

}  // namespace CK_NAMESPACE
