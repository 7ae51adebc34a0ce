// Keeps the GPU busy until everything to be timed is queued, so that no time spent on the host
// falls inside the timing.
#pragma once

#include "../kernels/clock.cuh"
#include "cuda_queue.cuh"

// Host memory that the device can read, through which the host ends a hold.
struct cudakit_latch {
  volatile int released, expired;
};

// The first block watches the latch, which is across the bus, and the others watch for it to write
// this hold's number. Package activity finds this kernel in a trace by its name.
static __global__ void cudakit_hold(cudakit_latch* latch, volatile unsigned* last_ended,
                                    unsigned number, std::uint64_t limit_ns) {
  using cudakit::gpu::now_ns;
  const std::uint64_t start = now_ns();
  const auto in_time = [&] { return now_ns() - start < limit_ns; };
  if (threadIdx.x == 0 && blockIdx.x == 0) {
    while (!latch->released && in_time()) {
    }
    latch->expired = !latch->released;  // the limit may pass during another process's time slice
    *last_ended = number;
  } else if (threadIdx.x == 0) {
    while (*last_ended != number && in_time()) {
    }
  }
  __syncthreads();  // the other threads keep their places on the SM
}

// Shows in a trace when all the work of the blocking streams has ended, recorded or not.
static __global__ void cudakit_marker() {}

namespace cudakit::gpu {

// Lives as long as the process. Its device must be current in every call.
class Hold {
 public:
  ck_status open(const cudaDeviceProp& properties) {
    filling_blocks_ =
        properties.multiProcessorCount * (properties.maxThreadsPerMultiProcessor / kFillingThreads);
    // This loads a kernel, so a binary with no code for the device is found out here.
    cudaFuncAttributes attributes;
    CK_TRY(cudaFuncGetAttributes(&attributes, cudakit_hold));
    CK_TRY(cudaFuncGetAttributes(&attributes, cudakit_marker));  // never behind a hold
    CK_TRY(cudaHostAlloc(&latch_, sizeof *latch_, cudaHostAllocMapped));
    CK_TRY(cudaMalloc(&last_ended_, sizeof *last_ended_));
    return status_of(cudaMemset(last_ended_, 0, sizeof *last_ended_));
  }

  // A profiler or CUDA_LAUNCH_BLOCKING=1 makes the host wait for the holding kernel while that
  // kernel waits for the host. The limit breaks the deadlock.
  ck_status hold_stream(cudaStream_t stream) { return start(stream, 1, 1, 100'000'000); }

  // Every blocking stream waits for the legacy stream. The others find no room on any SM. The limit
  // is short, as every function that waits for the GPU runs into it.
  ck_status hold_device() {
    return start(cudaStreamLegacy, filling_blocks_, kFillingThreads, 25'000'000);
  }

  static ck_status mark() {
    return status_of(cudaLaunchKernel(cudakit_marker, 1, 1, nullptr, 0, cudaStreamLegacy),
                     CK_AT_LAUNCH);
  }

  void release() { latch_->released = 1; }
  // Valid once the device has finished.
  bool expired() const { return latch_->expired; }

 private:
  static constexpr int kFillingThreads = 512;  // divides the threads of every kind of SM

  ck_status start(cudaStream_t stream, int blocks, int threads, std::uint64_t limit_ns) {
    latch_->released = 0;
    ++number_;
    void* arguments[] = {&latch_, &last_ended_, &number_, &limit_ns};
    return status_of(cudaLaunchKernel(cudakit_hold, blocks, threads, arguments, 0, stream),
                     CK_AT_LAUNCH);
  }

  cudakit_latch* latch_ = nullptr;
  unsigned* last_ended_ = nullptr;
  unsigned number_ = 0;
  int filling_blocks_ = 0;
};

}  // namespace cudakit::gpu
