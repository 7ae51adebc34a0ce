// Reads CUPTI's records of when each kernel, copy and fill ran. Their layout changes between
// versions, so this is compiled on the user's machine. KERNEL_RECORD, MEMCPY_RECORD,
// PEER_MEMCPY_RECORD, MEMSET_RECORD and DEVICE_RECORD name the newest structs in that machine's
// header. The members read here keep their places, so another version that a program has loaded
// works too.
#pragma once

#include <cupti_activity.h>

#include <cstdint>
#include <cstdlib>
#include <optional>

namespace {

// Work is one kernel, copy or fill.
struct Work {
  CUpti_ActivityKind kind;
  const char* name;  // a kernel's symbol, "copy" or "fill"
  uint32_t device;
  uint64_t start, end;

  bool is_kernel() const { return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL; }
  // It had not finished, or CUPTI ran out of memory.
  bool is_lost() const { return start == 0 || end < start; }
};

template <class Record>
Work work_of(const CUpti_Activity* activity, const char* name) {
  const auto* record = reinterpret_cast<const Record*>(activity);
  return {activity->kind, name, record->deviceId, record->start, record->end};
}

std::optional<Work> work_of(const CUpti_Activity* activity) {
  switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const char* name = reinterpret_cast<const KERNEL_RECORD*>(activity)->name;
      return work_of<KERNEL_RECORD>(activity, name ? name : "kernel");
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return work_of<MEMCPY_RECORD>(activity, "copy");
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return work_of<PEER_MEMCPY_RECORD>(activity, "copy");
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return work_of<MEMSET_RECORD>(activity, "fill");
    default:
      return std::nullopt;
  }
}

// Whoever gets the buffer back frees it.
void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  // CUPTI clears each buffer that it is given, so a small one keeps a short trace cheap.
  constexpr size_t kBytes = 120 << 10;  // malloc would map 128 KiB anew each time
  *buffer = static_cast<uint8_t*>(malloc(kBytes));
  *size = *buffer ? kBytes : 0;
  *max_records = 0;  // as many as fit
}

// Applies cuptiActivityEnable or cuptiActivityDisable to every kind of Work, and returns the first
// error.
CUptiResult for_all_work(CUptiResult(CUPTIAPI* change)(CUpti_ActivityKind)) {
  constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};
  CUptiResult first = CUPTI_SUCCESS;
  for (const CUpti_ActivityKind kind : kKinds) {
    const CUptiResult result = change(kind);
    if (first == CUPTI_SUCCESS) first = result;
  }
  return first;
}

// Returns CUPTI's name for an error, or null for success.
const char* describe(CUptiResult result) {
  const char* text = nullptr;
  if (result == CUPTI_SUCCESS) return nullptr;
  return cuptiGetResultString(result, &text) == CUPTI_SUCCESS && text ? text : "an unknown error";
}

}  // namespace
