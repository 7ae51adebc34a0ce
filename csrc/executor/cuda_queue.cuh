// A device's streams, and how steps are put on them.
#pragma once

#include <cuda_runtime.h>

#include <cstring>

#include "executor.h"

// Returns early with a failed call's status.
#define CK_TRY(call)                                                            \
  do {                                                                          \
    if (const ck_status tried = status_of(call); tried.code != 0) return tried; \
  } while (0)

namespace cudakit::gpu {

inline ck_status status_of(ck_status status) { return status; }

inline ck_status status_of(cudaError_t error, ck_stage stage = CK_AT_CALL) {
  // The thread also remembers the error, and would blame it on its next launch.
  if (error != cudaSuccess) cudaGetLastError();
  return {error, stage};
}

// A kernel gets more than 48 KiB of shared memory only by asking first.
inline ck_status allow_shared_bytes(const void* kernel, size_t bytes) {
  if (bytes == 0) return kSuccess;
  cudaFuncAttributes attributes;
  CK_TRY(cudaFuncGetAttributes(&attributes, kernel));
  if (bytes <= static_cast<size_t>(attributes.maxDynamicSharedSizeBytes)) return kSuccess;
  return status_of(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(bytes)));
}

// Lives as long as the process. Its device must be current in every call.
class Queue {
 public:
  ck_status open(int device) {
    device_ = device;
    for (cudaStream_t& stream : streams_) {
      CK_TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    return status_of(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
  }

  int device() const { return device_; }
  cudaStream_t main_stream() const { return streams_[0]; }

  ck_status enqueue(const ck_steps& steps) {
    for (const Step& step : steps) CK_TRY(enqueue(step));
    return kSuccess;
  }

  // The second check of every launch: a fault shows only once the kernel has run.
  static ck_status finish() { return status_of(cudaDeviceSynchronize(), CK_AT_COMPLETION); }

 private:
  ck_status enqueue(const Step& step) {
    const cudaStream_t stream = streams_[step.stream];
    void* const dst = pointer(step.dst);
    switch (step.kind) {
      case CK_LAUNCH:
        return launch(step, stream);
      case CK_COPY:
        return status_of(
            cudaMemcpyAsync(dst, pointer(step.src), step.bytes, cudaMemcpyDefault, stream));
      case CK_FILL:
        return status_of(cudaMemsetAsync(dst, step.fill_byte, step.bytes, stream));
      case CK_WAIT_DEVICE:
        return finish();
      case CK_WAIT_STREAM:
        return status_of(cudaStreamSynchronize(stream), CK_AT_COMPLETION);
      case CK_WAIT_EVENT:
        CK_TRY(cudaEventRecord(event_, stream));
        return status_of(cudaEventSynchronize(event_), CK_AT_COMPLETION);
      case CK_PREFETCH_TO_DEVICE:
      case CK_PREFETCH_TO_HOST:
        return status_of(prefetch(dst, step.bytes, step.kind == CK_PREFETCH_TO_HOST, stream));
      case CK_HOST_COPY:
        memcpy(dst, pointer(step.src), step.bytes);
        return kSuccess;
      case CK_CALL:
        return {
            reinterpret_cast<ck_library_call>(step.kernel)(step.arguments->pointers.data(), stream),
            CK_AT_LAUNCH};
      case CK_UNPIN_L2:
        // A card with no persisting lines refuses this. A fault shows at the next step.
        status_of(cudaCtxResetPersistingL2Cache());
        return kSuccess;
    }
    return status_of(cudaErrorInvalidValue);
  }

  static ck_status launch(const Step& step, cudaStream_t stream) {
    constexpr unsigned kPortableCluster = 8;
    const void* const kernel = pointer(step.kernel);
    CK_TRY(allow_shared_bytes(kernel, step.shared_bytes));
    if (step.cluster[0] * step.cluster[1] * step.cluster[2] > kPortableCluster) {
      CK_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    }

    cudaLaunchAttribute attributes[4] = {};
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(step.grid[0], step.grid[1], step.grid[2]);
    config.blockDim = dim3(step.block[0], step.block[1], step.block[2]);
    config.dynamicSmemBytes = step.shared_bytes;
    config.stream = stream;
    config.attrs = attributes;
    const auto add = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue& {
      attributes[config.numAttrs].id = id;
      return attributes[config.numAttrs++].val;
    };
    if (step.cooperative) add(cudaLaunchAttributeCooperative).cooperative = 1;
    if (step.cluster[0] != 0) {
      add(cudaLaunchAttributeClusterDimension).clusterDim = {step.cluster[0], step.cluster[1],
                                                             step.cluster[2]};
    }
    if (step.cluster_policy != 0) {
      add(cudaLaunchAttributeClusterSchedulingPolicyPreference).clusterSchedulingPolicyPreference =
          static_cast<cudaClusterSchedulingPolicy>(step.cluster_policy);
    }
    if (step.has_carveout) {
      add(cudaLaunchAttributePreferredSharedMemoryCarveout).sharedMemCarveout =
          step.carveout_percent;
    }

    void** const args = step.arguments->pointers.data();
    return status_of(config.numAttrs == 0
                         ? cudaLaunchKernel(kernel, config.gridDim, config.blockDim, args,
                                            step.shared_bytes, stream)
                         : cudaLaunchKernelExC(&config, kernel, args),
                     CK_AT_LAUNCH);
  }

  cudaError_t prefetch(const void* data, size_t bytes, bool to_host, cudaStream_t stream) const {
#if CUDART_VERSION >= 13000
    const cudaMemLocation to{to_host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                             device_};
    return cudaMemPrefetchAsync(data, bytes, to, 0, stream);
#else
    return cudaMemPrefetchAsync(data, bytes, to_host ? cudaCpuDeviceId : device_, stream);
#endif
  }

  int device_ = 0;
  cudaStream_t streams_[CK_STREAMS] = {};
  cudaEvent_t event_ = nullptr;
};

}  // namespace cudakit::gpu
