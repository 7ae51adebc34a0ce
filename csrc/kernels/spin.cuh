// A kernel whose true duration is known, to check the timer against.
#pragma once

#include "clock.cuh"

namespace CK_NAMESPACE {

// The first thread reports how long it waited, so that even this kernel has a result to check.
static __global__ void spin(double* waited_ns, std::uint64_t ns) {
  const std::uint64_t start = now_ns();
  if (thread_in_grid() != 0) return;
  std::uint64_t waited = 0;
  while (waited < ns) waited = now_ns() - start;
  *waited_ns = static_cast<double>(waited);
}

}  // namespace CK_NAMESPACE
