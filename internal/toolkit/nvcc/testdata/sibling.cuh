#pragma once

constexpr int kTile = 64;

namespace ns {
template <class T, int N>
__global__ void add(const T* x, T* y) {
  *y = x[N];
}
}  // namespace ns
