// Records when each kernel, copy and fill runs, for package hostcall. The layout of CUPTI's records
// changes between versions, so this is compiled on the user's machine. KERNEL_RECORD,
// MEMCPY_RECORD, PEER_MEMCPY_RECORD and MEMSET_RECORD name the newest structs in that machine's
// header.
#include <cupti_activity.h>

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

// tracer.go declares this too.
struct cudakit_activity {
  const char* name;  // stays valid, and is the same pointer for the same text
  uint64_t start, end;
  int is_transfer;  // a copy or a fill
};

namespace {

// CUPTI clears each buffer that it is given, so a small one keeps a short trace cheap.
constexpr size_t kBufferBytes = 128 << 10;
constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                         CUPTI_ACTIVITY_KIND_MEMSET};

struct Trace {
  std::mutex mutex;  // CUPTI calls back from threads of its own
  std::vector<uint8_t*> spare_buffers;
  std::unordered_set<std::string> names;
  std::vector<cudakit_activity> activities, reported;
  size_t lost = 0;
};
Trace& trace = *new Trace;  // never destroyed, since CUPTI may call back while the process exits

template <class Record>
void add(const CUpti_Activity* activity, const char* name) {
  const auto* record = reinterpret_cast<const Record*>(activity);
  if (record->start == 0 ||
      record->end < record->start) {  // unfinished, or CUPTI ran out of memory
    ++trace.lost;
    return;
  }
  const bool is_transfer = activity->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  trace.activities.push_back(
      {trace.names.insert(name).first->c_str(), record->start, record->end, is_transfer});
}

void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::lock_guard<std::mutex> lock(trace.mutex);
  if (trace.spare_buffers.empty()) {
    *buffer = static_cast<uint8_t*>(malloc(kBufferBytes));
  } else {
    *buffer = trace.spare_buffers.back();
    trace.spare_buffers.pop_back();
  }
  *size = *buffer ? kBufferBytes : 0;
  *max_records = 0;  // as many as fit
}

void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  // No lock is held across a call to CUPTI, which may hold its own while it asks for a buffer.
  CUpti_Activity* activity = nullptr;
  while (used > 0 && cuptiActivityGetNextRecord(buffer, used, &activity) == CUPTI_SUCCESS) {
    const std::lock_guard<std::mutex> lock(trace.mutex);
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const char* name = reinterpret_cast<const KERNEL_RECORD*>(activity)->name;
      add<KERNEL_RECORD>(activity, name ? name : "kernel");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      add<MEMCPY_RECORD>(activity, "copy");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      add<PEER_MEMCPY_RECORD>(activity, "copy");
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      add<MEMSET_RECORD>(activity, "fill");
    }
  }
  const std::lock_guard<std::mutex> lock(trace.mutex);
  if (buffer) trace.spare_buffers.push_back(buffer);
}

const char* describe(CUptiResult result) {
  const char* text = nullptr;
  if (result == CUPTI_SUCCESS) return nullptr;
  return cuptiGetResultString(result, &text) == CUPTI_SUCCESS && text ? text : "an unknown error";
}

CUptiResult disable() {
  CUptiResult first = CUPTI_SUCCESS;
  for (const CUpti_ActivityKind kind : kKinds) {
    const CUptiResult result = cuptiActivityDisable(kind);
    if (first == CUPTI_SUCCESS) first = result;
  }
  return first;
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
  for (const CUpti_ActivityKind kind : kKinds) {
    const CUptiResult result = cuptiActivityEnable(kind);
    if (result != CUPTI_SUCCESS) {
      disable();
      return describe(result);
    }
  }
  return nullptr;
}

// The activities stay valid until the next stop.
extern "C" const char* cudakit_trace_stop(const cudakit_activity** activities, size_t* count,
                                          size_t* lost) {
  const CUptiResult flushed = cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  const CUptiResult disabled = disable();

  const std::lock_guard<std::mutex> lock(trace.mutex);
  trace.reported.swap(trace.activities);
  *activities = trace.reported.data();
  *count = trace.reported.size();
  *lost = trace.lost + dropped;
  return describe(flushed != CUPTI_SUCCESS ? flushed : disabled);
}
