// Plays the driver, CUPTI and a program, so that the tracer runs without a GPU. Each argument is a
// step.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>

// The members that the tracer reads have the same places in later versions.
union Record {
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityDevice5 device;
};

CUpti_BuffersCallbackRequestFunc give;
CUpti_BuffersCallbackCompleteFunc take;
CUpti_CallbackFunc callback;
CUpti_ActivityKind kernel_kind;
CUptiResult subscribed = CUPTI_SUCCESS;
std::recursive_mutex mutex;
uint8_t* buffer;
size_t size, used;

void add(const Record& record) {
  const std::lock_guard lock(mutex);
  if (used + sizeof record > size) cuptiActivityFlushAll(0);
  size_t most;
  if (!buffer) give(&buffer, &size, &most);
  memcpy(buffer + used, &record, sizeof record);
  used += sizeof record;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  const std::lock_guard lock(mutex);
  if (buffer) take(nullptr, 0, buffer, size, used);
  buffer = nullptr;
  used = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* first, size_t bytes, CUpti_Activity** record) {
  uint8_t* next = *record ? reinterpret_cast<uint8_t*>(*record) + sizeof(Record) : first;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < first + bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  Record record = {};
  record.device.kind = kind;
  record.device.name = "Played GPU";
  add(record);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock(mutex);
  give = request;
  take = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc function, void*) {
  callback = function;
  return subscribed;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    kernel_kind = kind;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain,
                                CUpti_CallbackId) {
  return CUPTI_SUCCESS;
}

// Each launch starts 1 µs after the last one ended.
void launch(const char* symbol, int count, uint64_t nanoseconds) {
  static uint64_t now = 1'000'000;
  for (int i = 0; i < count; ++i) {
    Record record = {};
    record.kernel.kind = kernel_kind;
    record.kernel.name = symbol;
    record.kernel.start = now;
    record.kernel.end = now + nanoseconds;
    now += nanoseconds + 1000;
    add(record);
  }
}

// Calls the driver with cuLaunchKernel's arguments, and prints how a kernel would be timed.
void call_driver(CUpti_CallbackId id, unsigned blocks, CUstream stream = nullptr) {
  const struct {
    CUfunction function;
    unsigned dimensions[7];
    CUstream stream;
  } arguments = {nullptr, {blocks, 1, 1, 256, 1, 1}, stream};
  CUpti_CallbackData call = {CUPTI_API_ENTER, "", &arguments};
  callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  if (blocks > 0) {
    printf(kernel_kind == CUPTI_ACTIVITY_KIND_KERNEL ? "serial " : "concurrent ");
    launch("called", 1, 1000);
  }
  call.callbackSite = CUPTI_API_EXIT;
  callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    Record record = {};
    if (step == "init") {
      void* library = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
      reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    } else if (step == "long") {
      launch("_ZN2ns4slowIfEEvPT_", 3, 2'000'000);
    } else if (step == "many") {
      launch("quick", 5000, 1000);
    } else if (step == "small" || step == "large") {
      call_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, step == "small" ? 100 : 100'000);
    } else if (step == "large-on-stream") {
      call_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 100'000, reinterpret_cast<CUstream>(64));
    } else if (step == "stream") {
      call_driver(CUPTI_DRIVER_TRACE_CBID_cuStreamCreate, 0);
    } else if (step == "sleep") {
      sleep(1);
    } else if (step == "copy") {
      record.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD};
      record.copy.start = 500'000;
      record.copy.end = 1'500'000;
      add(record);
    } else if (step == "unfinished") {
      record.kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
      add(record);
    } else if (step == "profile") {
      cuptiActivityRegisterCallbacks(give, [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {});
    } else if (step == "subscribe") {
      subscribed = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    } else if (step == "unsupported") {
      subscribed = CUPTI_ERROR_INVALID_DEVICE;
    } else if (step == "fork") {  // the child takes the remaining steps, and then the parent does
      if (fork() > 0) wait(nullptr);
    } else if (step == "fork-and-exit") {
      if (fork() == 0) exit(0);
      wait(nullptr);
    } else if (step == "exec") {
      argv[i] = argv[0];
      execv(argv[0], argv + i);
    } else if (step == "failed-exec") {
      execv("/", argv);
    } else if (step == "_exit") {
      _exit(7);
    } else if (step == "no-files" || step == "files") {
      const rlimit limit = {step == "files" ? 256u : 0u, 256};
      setrlimit(RLIMIT_NOFILE, &limit);
    } else if (step == "flush") {
      cuptiActivityFlushAll(0);
    } else if (step == "kill") {
      raise(SIGKILL);
    }
  }
}
