// How the threads of a block work together: in steps, through shared memory.
#pragma once

#include "platform.cuh"

#ifndef __CUDACC__
#include <vector>
#define __shared__
#endif

namespace CK_NAMESPACE {

// Shares out the items from 0 to count among the block's threads, and waits until all are done. The
// next step may therefore read what any item wrote, and no result depends on the size of the block.
// Every thread of the block must make the call, or the barrier never opens.
template <typename Work>
CK_DEVICE void block_step(int count, Work work) {
#ifdef __CUDACC__
  CK_NO_UNROLL
  for (int item = thread_in_block(); item < count; item += block_threads()) work(item);
  __syncthreads();
#else
  // The CPU executor has no barrier, and needs none if the first thread takes every item.
  if (thread_in_block() != 0) return;
  for (int item = 0; item < count; ++item) work(item);
#endif
}

// The shared memory whose size is given at the launch. It has one name and so one type in the whole
// program, which is why a template has to cast it.
template <typename T>
CK_DEVICE T* dynamic_shared() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) unsigned char launch_shared[];
  return reinterpret_cast<T*>(launch_shared);
#else
  constexpr int kBytes = 64 << 10;  // what every supported GPU allows
  static thread_local std::vector<T> shared(kBytes / sizeof(T));
  return shared.data();
#endif
}

}  // namespace CK_NAMESPACE
