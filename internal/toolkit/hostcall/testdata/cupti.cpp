// Stands in for libcupti. Each flush delivers a kernel, a copy and a fill, of the kinds that are
// enabled.
#include <cupti_activity.h>

#include <cstdlib>
#include <cstring>
#include <set>

namespace {

constexpr size_t kRecordBytes = 512;
CUpti_BuffersCallbackRequestFunc request;
CUpti_BuffersCallbackCompleteFunc complete;
std::set<CUpti_ActivityKind> enabled;

// Later versions of these records only add fields.
template <class Record>
Record* add(uint8_t* buffer, size_t* used, CUpti_ActivityKind kind, uint64_t start) {
  auto* record = static_cast<Record*>(memset(buffer + *used, 0, kRecordBytes));
  record->kind = kind;
  record->start = start;
  record->end = start + 5;
  if (enabled.count(kind)) *used += kRecordBytes;
  return record;
}

}  // namespace

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
  request = on_request;
  complete = on_complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return enabled.insert(kind).second ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  enabled.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  uint8_t* buffer;
  size_t size, max_records, used = 0;
  request(&buffer, &size, &max_records);
  add<CUpti_ActivityKernel9>(buffer, &used, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 20)->name =
      "_ZN2ns4blurIfLi16EEEvPT_";
  add<CUpti_ActivityMemcpy6>(buffer, &used, CUPTI_ACTIVITY_KIND_MEMCPY, 30);
  add<CUpti_ActivityMemset4>(buffer, &used, CUPTI_ACTIVITY_KIND_MEMSET, 10);
  complete(nullptr, 0, buffer, size, used);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record ? reinterpret_cast<uint8_t*>(*record) + kRecordBytes : buffer;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = getenv("FAKE_CUPTI_DROPS") ? 2 : 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "CUPTI_ERROR_INVALID_OPERATION";
  return CUPTI_SUCCESS;
}
