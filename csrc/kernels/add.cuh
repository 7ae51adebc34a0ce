// out = x + y, in the three ways of elementwise.cuh.
#pragma once

#include "elementwise.cuh"

namespace CK_NAMESPACE {

struct Sum {
  template <typename Real>
  CK_DEVICE Real operator()(Real x, Real y) const {
    return x + y;
  }
};

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void add_per_element(const T* x, const T* y, T* out, AnyBounds bounds) {
  map_per_element(specialize<Rows, Cols>(bounds), Sum{}, out, x, y);
}

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void add_grid_stride(const T* x, const T* y, T* out, AnyBounds bounds) {
  map_grid_stride(specialize<Rows, Cols>(bounds).count, Sum{}, out, x, y);
}

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void add(const T* x, const T* y, T* out, Walk walk, AnyBounds bounds) {
  map_packs(walk, specialize<Rows, Cols>(bounds).count, Sum{}, out, x, y);
}

}  // namespace CK_NAMESPACE
