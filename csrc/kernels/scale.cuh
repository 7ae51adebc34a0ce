// out = alpha * x, in the three ways of elementwise.cuh.
#pragma once

#include "elementwise.cuh"

namespace CK_NAMESPACE {

template <typename T>
struct Times {
  Arithmetic<T> alpha;
  CK_DEVICE Arithmetic<T> operator()(Arithmetic<T> x) const { return alpha * x; }
};

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void scale_per_element(const T* x, T* out, Arithmetic<T> alpha, AnyBounds bounds) {
  map_per_element(specialize<Rows, Cols>(bounds), Times<T>{alpha}, out, x);
}

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void scale_grid_stride(const T* x, T* out, Arithmetic<T> alpha, AnyBounds bounds) {
  map_grid_stride(specialize<Rows, Cols>(bounds).count, Times<T>{alpha}, out, x);
}

template <typename T, Index Rows = kGeneric, Index Cols = kGeneric>
__global__ void scale(const T* x, T* out, Arithmetic<T> alpha, Walk walk, AnyBounds bounds) {
  map_packs(walk, specialize<Rows, Cols>(bounds).count, Times<T>{alpha}, out, x);
}

}  // namespace CK_NAMESPACE
