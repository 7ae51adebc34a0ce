// Chooses how CUPTI times each launch. Its concurrent records add code to every block, which slows
// a kernel of many short blocks by up to a tenth. Its serial records add about 2 µs to a launch,
// and keep streams from overlapping. So a large grid gets those, while the program has one stream.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

namespace {

constexpr CUpti_CallbackId kStreamCalls[] = {
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
    CUPTI_DRIVER_TRACE_CBID_cuStreamCreate,
    CUPTI_DRIVER_TRACE_CBID_cuStreamCreateWithPriority,
    CUPTI_DRIVER_TRACE_CBID_cuGreenCtxStreamCreate,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz,
};

// The first arguments of cuLaunchKernel and cuLaunchCooperativeKernel, as a callback gets them.
struct LaunchArguments {
  CUfunction function;
  unsigned grid[3], block[3], shared_bytes;
  CUstream stream;
};

struct GraphArguments {
  CUgraphExec graph;
  CUstream stream;
};

class KernelTimer {
 public:
  // Takes the entry and the exit of each of kStreamCalls.
  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    // Between the two kinds CUPTI records nothing, so no other thread may be launching then.
    static thread_local bool holds_mutex;
    if (call.callbackSite == CUPTI_API_EXIT) {
      if (holds_mutex) mutex_.unlock();
      holds_mutex = false;
    } else if (!may_overlap_ && !holds_mutex) {
      // A launch into a full queue can block until this thread's work has run.
      holds_mutex = mutex_.try_lock_for(std::chrono::seconds(1));
      const bool is_large = holds_mutex && note_call(id, call);
      const bool may_overlap = may_overlap_ || !holds_mutex || streams_ + uses_default_ > 1;
      set_serial(is_large && !may_overlap);
      if (may_overlap) may_overlap_ = true;
    }
  }

 private:
  // Returns whether the call launches a large grid.
  bool note_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    switch (id) {
      case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
      case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel: {
        const auto& a = *static_cast<const LaunchArguments*>(call.functionParams);
        note_launch(call.context, a.stream);
        return is_large(1ull * a.grid[0] * a.grid[1] * a.grid[2],
                        a.block[0] * a.block[1] * a.block[2]);
      }
      case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx: {
        const auto* c = *static_cast<const CUlaunchConfig* const*>(call.functionParams);
        if (!c) return false;
        note_launch(call.context, c->hStream);
        // An attribute may let it overlap the kernel before it.
        return c->numAttrs == 0 && is_large(1ull * c->gridDimX * c->gridDimY * c->gridDimZ,
                                            c->blockDimX * c->blockDimY * c->blockDimZ);
      }
      case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch:
        note_launch(call.context, static_cast<const GraphArguments*>(call.functionParams)->stream);
        return false;
      case CUPTI_DRIVER_TRACE_CBID_cuStreamCreate:
      case CUPTI_DRIVER_TRACE_CBID_cuStreamCreateWithPriority:
        ++streams_;
        return false;
      default:  // each thread may have a stream
        streams_ += 2;
        return false;
    }
  }

  void note_launch(CUcontext context, CUstream stream) {
    if (stream == nullptr || stream == CU_STREAM_LEGACY) uses_default_ = true;
    if (stream == CU_STREAM_PER_THREAD || (context_ && context != context_)) streams_ += 2;
    context_ = context;
  }

  // From about here the two kinds cost the same.
  static bool is_large(uint64_t blocks, unsigned threads) {
    return blocks >= 1 << 15 || blocks * threads >= 1 << 23;
  }

  void set_serial(bool wanted) {
    if (is_serial_.exchange(wanted) == wanted) return;
    const auto kind = [](bool serial) {
      return serial ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    };
    cuptiActivityDisable(kind(!wanted));
    if (cuptiActivityEnable(kind(wanted)) != CUPTI_SUCCESS) {
      cuptiActivityEnable(kind(!wanted));
      is_serial_ = !wanted;
    }
  }

  std::timed_mutex mutex_;
  std::atomic<bool> may_overlap_{false};  // for good
  std::atomic<bool> is_serial_{false};
  int streams_ = 0;
  bool uses_default_ = false;
  CUcontext context_ = nullptr;
};

}  // namespace
