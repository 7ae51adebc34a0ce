// Records when each kernel, copy and fill runs, for package hostcall.
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "activity.h"

// tracer.go declares this too.
struct cudakit_activity {
  const char* name;  // stays valid, and is the same pointer for the same text
  uint64_t start, end;
  int is_transfer;  // a copy or a fill
};

namespace {

struct Trace {
  std::mutex mutex;  // CUPTI calls back from threads of its own
  std::unordered_set<std::string> names;
  std::vector<cudakit_activity> activities, reported;
  size_t lost = 0;
};
Trace& trace = *new Trace;  // never destroyed, since CUPTI may call back while the process exits

void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  // No lock is held across a call to CUPTI, which may hold its own while it calls us.
  CUpti_Activity* activity = nullptr;
  while (used > 0 && cuptiActivityGetNextRecord(buffer, used, &activity) == CUPTI_SUCCESS) {
    const auto work = work_of(activity);
    if (!work) continue;
    const std::lock_guard<std::mutex> lock(trace.mutex);
    if (work->is_lost()) {
      ++trace.lost;
      continue;
    }
    const char* name = trace.names.insert(work->name).first->c_str();
    trace.activities.push_back({name, work->start, work->end, !work->is_kernel()});
  }
  free(buffer);
}

}  // namespace

// Both functions return CUPTI's name for an error, or null.

extern "C" const char* cudakit_trace_start() {
  static const CUptiResult registered = cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  if (registered != CUPTI_SUCCESS) return describe(registered);
  {
    const std::lock_guard<std::mutex> lock(trace.mutex);
    trace.activities.clear();
    trace.lost = 0;
  }
  const CUptiResult enabled = for_all_work(cuptiActivityEnable);
  if (enabled != CUPTI_SUCCESS) for_all_work(cuptiActivityDisable);
  return describe(enabled);
}

// The activities stay valid until the next stop.
extern "C" const char* cudakit_trace_stop(const cudakit_activity** activities, size_t* count,
                                          size_t* lost) {
  const CUptiResult flushed = cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  const CUptiResult disabled = for_all_work(cuptiActivityDisable);

  const std::lock_guard<std::mutex> lock(trace.mutex);
  trace.reported.swap(trace.activities);
  *activities = trace.reported.data();
  *count = trace.reported.size();
  *lost = trace.lost + dropped;
  return describe(flushed != CUPTI_SUCCESS ? flushed : disabled);
}
