// Bounds strategies. Each answers three questions: where is this thread, is that inside the array,
// and which row-major element is it? A kernel takes one as a template argument, or takes AnyBounds
// and learns the strategy at run time. Neither way makes a virtual call.
#pragma once

#include "platform.cuh"

namespace CK_NAMESPACE {

struct Position {
  Index x, y, z;
};

CK_DEVICE Index thread_x() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }
CK_DEVICE Index thread_y() { return Index{blockIdx.y} * blockDim.y + threadIdx.y; }
CK_DEVICE Index thread_z() { return Index{blockIdx.z} * blockDim.z + threadIdx.z; }

// For a launch along x alone. It is also the fallback when grid y or z would pass 65,535.
struct LinearBounds {
  Index count;

  CK_DEVICE Position position() const { return {thread_x(), 0, 0}; }
  CK_DEVICE bool contains(Position p) const { return p.x < count; }
  CK_DEVICE Index index(Position p) const { return p.x; }
};

// x runs along a row, so that neighbouring threads touch neighbouring elements.
struct RectBounds {
  Index rows, cols;

  CK_DEVICE Position position() const { return {thread_x(), thread_y(), 0}; }
  CK_DEVICE bool contains(Position p) const { return p.x < cols && p.y < rows; }
  CK_DEVICE Index index(Position p) const { return p.y * cols + p.x; }
};

struct CubeBounds {
  Index depth, rows, cols;

  CK_DEVICE Position position() const { return {thread_x(), thread_y(), thread_z()}; }
  CK_DEVICE bool contains(Position p) const { return p.x < cols && p.y < rows && p.z < depth; }
  CK_DEVICE Index index(Position p) const { return (p.z * rows + p.y) * cols + p.x; }
};

// Any of the three behind a tag. Every thread takes the same branch, so none diverges. Go builds
// this struct in kernels.Bounds.
struct AnyBounds {
  enum Tag : Index { kLinear = 1, kRect = 2, kCube = 3 } tag;
  Index count, depth, rows, cols;

  template <typename Visitor>
  CK_DEVICE auto visit(Visitor visitor) const {
    if (tag == kRect) return visitor(RectBounds{rows, cols});
    if (tag == kCube) return visitor(CubeBounds{depth, rows, cols});
    return visitor(LinearBounds{count});
  }

  CK_DEVICE Position position() const {
    return visit([](auto bounds) { return bounds.position(); });
  }
  CK_DEVICE bool contains(Position p) const {
    return visit([p](auto bounds) { return bounds.contains(p); });
  }
  CK_DEVICE Index index(Position p) const {
    return visit([p](auto bounds) { return bounds.index(p); });
  }
};

// The template argument of a kernel that takes its shape at run time.
inline constexpr Index kGeneric = 0;

// Replaces the extents with an instantiation's constants, for the compiler to fold.
template <Index Rows, Index Cols>
CK_DEVICE AnyBounds specialize(AnyBounds bounds) {
  if constexpr (Rows == kGeneric) {
    return bounds;
  } else {
    return {bounds.tag, Rows * Cols, 1, Rows, Cols};
  }
}

// Calls work with this thread's element, if it has one. Too small a grid leaves elements undone.
template <typename Bounds, typename Work>
CK_DEVICE void for_own_element(const Bounds& bounds, Work work) {
  const Position p = bounds.position();
  if (bounds.contains(p)) work(bounds.index(p));
}

// Calls work with every element that is a whole number of grids past this thread. Any grid will do.
template <typename Work>
CK_DEVICE void for_each_strided(LinearBounds bounds, Work work) {
  // Unrolling would need the trip count, a 64-bit division that costs more than it saves.
  CK_NO_UNROLL
  for (Position p = bounds.position(); bounds.contains(p); p.x += Index{gridDim.x} * blockDim.x) {
    work(bounds.index(p));
  }
}

}  // namespace CK_NAMESPACE
