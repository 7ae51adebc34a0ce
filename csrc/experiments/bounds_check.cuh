// Five ways for a kernel to learn whether its thread is inside the array. Each doubles x.
#pragma once

#include <new>

#include "../kernels/bounds.cuh"

namespace CK_NAMESPACE {

// Written out by hand, once for each number of dimensions.
static __global__ void double_inline_1d(const float* x, float* out, Index count) {
  const Index i = thread_in_grid();
  if (i < count) out[i] = 2 * x[i];
}

static __global__ void double_inline_2d(const float* x, float* out, Index rows, Index cols) {
  const Index row = thread_y(), col = thread_x(), i = row * cols + col;
  if (row < rows && col < cols) out[i] = 2 * x[i];
}

static __global__ void double_inline_3d(const float* x, float* out, Index depth, Index rows,
                                        Index cols) {
  const Index layer = thread_z(), row = thread_y(), col = thread_x();
  const Index i = (layer * rows + row) * cols + col;
  if (layer < depth && row < rows && col < cols) out[i] = 2 * x[i];
}

// With one strategy as Bounds, the calls are inlined. With AnyBounds they branch on its tag, which
// as an argument lies in constant memory.
template <typename Bounds>
__global__ void double_by_value(const float* x, float* out, Bounds bounds) {
  for_own_element(bounds, [=](Index i) { out[i] = 2 * x[i]; });
}

// A thread must now wait for the tag and the extents before it can even ask for its element.
static __global__ void double_by_pointer(const float* x, float* out, const AnyBounds* bounds) {
  for_own_element(*bounds, [=](Index i) { out[i] = 2 * x[i]; });
}

struct VirtualBounds {
  CK_DEVICE virtual Position position() const = 0;
  CK_DEVICE virtual bool contains(Position p) const = 0;
  CK_DEVICE virtual Index index(Position p) const = 0;
};

template <typename Bounds>
struct Overriding final : VirtualBounds {
  Bounds bounds;

  CK_DEVICE explicit Overriding(Bounds b) : bounds(b) {}
  CK_DEVICE Position position() const override { return bounds.position(); }
  CK_DEVICE bool contains(Position p) const override { return bounds.contains(p); }
  CK_DEVICE Index index(Position p) const override { return bounds.index(p); }
};

// An object copied from the host would point to the host's table of functions, so it has to be
// constructed here. Go gives it the room of an AnyBounds.
static __global__ void construct_bounds(void* place, AnyBounds any) {
  static_assert(sizeof(Overriding<CubeBounds>) <= sizeof(AnyBounds));
  any.visit([=](auto bounds) { new (place) Overriding<decltype(bounds)>(bounds); });
}

// The object's type is settled in another kernel, so the compiler cannot inline these calls.
static __global__ void double_virtual(const float* x, float* out, const VirtualBounds* bounds) {
  for_own_element(*bounds, [=](Index i) { out[i] = 2 * x[i]; });
}

}  // namespace CK_NAMESPACE
