// Keeps streams waiting: all of them while a timed call is queued, as csrc/executor/cuda_hold.cuh
// does, or some of them, so that work which is out of order surely runs too early or too late.
#include <pthread.h>
#include <string.h>

#include "driver.h"

// Host memory that the device can read. A hold ends when it has lasted for the limit, which the
// host may lower meanwhile. So no hold can hang a function that waits for the device.
typedef struct {
  volatile uint64_t limit_ns;
  volatile uint64_t limit_at_end_ns;
} Latch;

// The first block watches the latch, which is across the bus, and the others watch for it to write
// this hold's number. Package activity finds both kernels in a trace by their names.
static const char kKernels[] =
    ".version 6.3\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".global .u32 last_ended;\n"
    ".entry cudakit_marker() { ret; }\n"
    ".entry cudakit_hold(.param .u64 latch_, .param .u32 number_, .param .u64 longest_) {\n"
    "  .reg .pred p;\n"
    "  .reg .u32 index, number, ended;\n"
    "  .reg .u64 latch, limit, start, elapsed;\n"
    "  ld.param.u64 latch, [latch_];\n"
    "  ld.param.u32 number, [number_];\n"
    "  ld.param.u64 limit, [longest_];\n"
    "  mov.u64 start, %globaltimer;\n"
    "  mov.u32 index, %tid.x;\n"
    "  setp.ne.u32 p, index, 0;\n"
    "  @p bra DONE;\n"
    "  mov.u32 index, %ctaid.x;\n"
    "  setp.ne.u32 p, index, 0;\n"
    "  @p bra FOLLOW;\n"
    "LEAD:\n"
    "  ld.volatile.global.u64 limit, [latch];\n"
    "  mov.u64 elapsed, %globaltimer;\n"
    "  sub.u64 elapsed, elapsed, start;\n"
    "  setp.lt.u64 p, elapsed, limit;\n"
    "  @p bra LEAD;\n"
    "  st.volatile.global.u64 [latch+8], limit;\n"
    "  st.volatile.global.u32 [last_ended], number;\n"
    "  bra DONE;\n"
    "FOLLOW:\n"
    "  ld.volatile.global.u32 ended, [last_ended];\n"
    "  mov.u64 elapsed, %globaltimer;\n"
    "  sub.u64 elapsed, elapsed, start;\n"
    "  setp.lt.u64 p, elapsed, limit;\n"
    "  setp.ne.and.u32 p, ended, number, p;\n"
    "  @p bra FOLLOW;\n"
    "DONE:\n"
    "  barrier.sync 0;\n"  // the other threads keep their places on the SM
    "  ret;\n"
    "}\n";

enum {
  kFillingThreads = 512,  // divides the threads of every kind of SM
  kDeviceHoldNs = 25000000,
  kMostPauses = 24,
};

static void *hold_kernel, *marker_kernel;
static unsigned filling_blocks;
static Latch* latches;  // one for each pause, and then the default stream's

int open_holds(void) {
  void* module;
  TRY(cuModuleLoadData(&module, kKernels));
  TRY(cuModuleGetFunction(&hold_kernel, module, "cudakit_hold"));
  TRY(cuModuleGetFunction(&marker_kernel, module, "cudakit_marker"));
  int sms, threads;
  TRY(cuDeviceGetAttribute(&sms, kSmCountAttribute, 0));
  TRY(cuDeviceGetAttribute(&threads, kThreadsPerSmAttribute, 0));
  filling_blocks = sms * (threads / kFillingThreads);
  return cuMemHostAlloc((void**)&latches, (kMostPauses + 1) * sizeof *latches, kMappedHostMemory);
}

static int hold(Stream stream, Latch* latch, unsigned blocks, unsigned threads, uint64_t limit_ns) {
  static unsigned number;
  ++number;
  latch->limit_ns = limit_ns;
  void* arguments[] = {&latch, &number, &limit_ns};
  return cuLaunchKernel(hold_kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

// Every blocking stream waits for the default one. The others find no room on any SM.
int cudakit_hold_device(void) {
  return hold(NULL, &latches[kMostPauses], filling_blocks, kFillingThreads, kDeviceHoldNs);
}

int cudakit_mark(void) {
  return cuLaunchKernel(marker_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

// Queues the marker, ends the hold and waits. broken is 1 if the limit had ended it already.
int cudakit_release_device(int* broken) {
  const int marked = cudakit_mark();
  latches[kMostPauses].limit_ns = 0;
  TRY(cuCtxSynchronize());
  *broken = latches[kMostPauses].limit_at_end_ns != 0;
  return marked;
}

int cudakit_hold_default_stream(uint64_t nanoseconds) {
  return hold(NULL, &latches[kMostPauses], 1, 1, nanoseconds);
}

// The rest holds the other streams. It learns of them from CUPTI's callbacks on the driver's
// functions, so it does not matter who made them, or when.

// Where a function's stream lies among its parameters.
static const struct {
  const char* name;
  enum { kWork, kWorkWithConfig, kRecord } kind;
  size_t offset;
} kCalls[] = {
    {"cuLaunchKernelEx", kWorkWithConfig, 32},
    {"cuLaunchKernel", kWork, 40},
    {"cuLaunchCooperativeKernel", kWork, 40},
    {"cuGraphLaunch", kWork, 8},
    {"cuMemcpyAsync", kWork, 24},
    {"cuMemcpyDtoDAsync", kWork, 24},
    {"cuMemcpyHtoDAsync", kWork, 24},
    {"cuMemcpy2DAsync", kWork, 8},
    {"cuMemcpy3DAsync", kWork, 8},
    {"cuMemsetD8Async", kWork, 24},
    {"cuMemsetD16Async", kWork, 24},
    {"cuMemsetD32Async", kWork, 24},
    {"cuEventRecord", kRecord, 8},
    {"cuEventRecordWithFlags", kRecord, 8},
};

// The start of CUpti_CallbackData.
typedef struct {
  int is_exit;
  const char* name;
  const char* parameters;
} Call;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Stream paused[kMostPauses];  // null once an event has been recorded behind that pause
static int pauses;
static uint64_t pause_ns;

// A join waits out the pause before its event. So a pause that no event follows has to last longer,
// and work after an event is paused anew.
static void see(Stream stream, int is_record) {
  int i = 0;
  while (i < pauses && paused[i] != stream) ++i;
  if (is_record && i < pauses) {
    latches[i].limit_ns = pause_ns;
    paused[i] = NULL;
  } else if (!is_record && i == pauses && pauses < kMostPauses && !is_capturing(stream)) {
    paused[pauses++] = stream;
    hold(stream, &latches[i], 1, 1, 4 * pause_ns);  // if the stream is bad, the user's call says so
  }
}

void cudakit_on_driver_call(void* unused, int domain, uint32_t id, const Call* call) {
  (void)unused, (void)domain, (void)id;
  static __thread int is_ours;
  if (call->is_exit || is_ours) return;
  for (size_t i = 0; i < sizeof kCalls / sizeof *kCalls; ++i) {
    const size_t length = strcspn(call->name, "_");  // without _v2 or _ptsz
    if (strncmp(call->name, kCalls[i].name, length) != 0 || kCalls[i].name[length]) continue;
    const char* holder = call->parameters;
    if (kCalls[i].kind == kWorkWithConfig) holder = *(const char* const*)holder;
    const Stream stream = holder ? *(const Stream*)(holder + kCalls[i].offset) : NULL;
    // The handles up to 2 name the default streams.
    if ((uintptr_t)stream <= 2 || stream == guard_stream) return;
    is_ours = 1;
    pthread_mutex_lock(&mutex);
    see(stream, kCalls[i].kind == kRecord);
    pthread_mutex_unlock(&mutex);
    is_ours = 0;
    return;
  }
}

void cudakit_start_pauses(uint64_t nanoseconds) {
  pauses = 0;
  pause_ns = nanoseconds;
}

// Waits for the default stream, and only then lets the others go.
int cudakit_end_pauses(void) {
  const int error = cuStreamSynchronize(NULL);
  for (int i = 0; i < pauses; ++i) latches[i].limit_ns = 0;
  return error;
}
