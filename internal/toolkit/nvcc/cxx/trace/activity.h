// Reads CUPTI's records of when each kernel, copy and fill ran. Their layout changes between
// versions, so this is compiled on the user's machine. KERNEL_RECORD, MEMCPY_RECORD,
// PEER_MEMCPY_RECORD, MEMSET_RECORD and DEVICE_RECORD name the newest structs in that machine's
// header. The members read here keep their places, so another version that a program has loaded
// works too.
#pragma once

#include <cupti_activity.h>

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>

namespace {

// Work is one kernel, copy or fill.
struct Work {
  CUpti_ActivityKind kind;
  const char* name;  // a kernel's symbol, or what the transfer is
  uint32_t device;
  uint64_t start, end;

  bool is_kernel() const {
    return kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
  // It had not finished, or CUPTI ran out of memory.
  bool is_lost() const { return start == 0 || end < start; }
};

template <class Record>
Work work_of(const CUpti_Activity* activity, const char* name) {
  const auto* record = reinterpret_cast<const Record*>(activity);
  return {activity->kind, name, record->deviceId, record->start, record->end};
}

const char* copy_name(const CUpti_Activity* activity) {
  switch (reinterpret_cast<const MEMCPY_RECORD*>(activity)->copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return "copy to the device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return "copy to the host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return "copy on the host";
    default:
      return "copy on the device";
  }
}

std::optional<Work> work_of(const CUpti_Activity* activity) {
  switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const char* name = reinterpret_cast<const KERNEL_RECORD*>(activity)->name;
      return work_of<KERNEL_RECORD>(activity, name ? name : "kernel");
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return work_of<MEMCPY_RECORD>(activity, copy_name(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return work_of<PEER_MEMCPY_RECORD>(activity, "copy between devices");
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return work_of<MEMSET_RECORD>(activity, "fill");
    default:
      return std::nullopt;
  }
}

// Whoever gets the buffer back frees it.
void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  // A small buffer is soon complete, so a process that is killed loses little.
  constexpr size_t kBytes = 120 << 10;  // malloc would map 128 KiB anew each time
  *buffer = static_cast<uint8_t*>(malloc(kBytes));
  *size = *buffer ? kBytes : 0;
  *max_records = 0;  // as many as fit
}

CUptiResult record_all_work() {
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
    const CUptiResult result = cuptiActivityEnable(kind);
    if (result != CUPTI_SUCCESS) return result;
  }
  return CUPTI_SUCCESS;
}

// Returns CUPTI's name for an error.
const char* describe(CUptiResult result) {
  const char* text = nullptr;
  return cuptiGetResultString(result, &text) == CUPTI_SUCCESS && text ? text : "an unknown error";
}

}  // namespace
