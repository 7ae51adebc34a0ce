// A fake libnvidia-ml with the functions that cudakit calls. nvmltest.Build writes script.h.
// It has no nvmlErrorString, so that printing an nvml.Return kills the test.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kNotSupported = 3, kNotFound = 6, kInsufficientSize = 7, kGpuLost = 15 };
enum { kSmClock = 1, kPowerInstant = 186, kUnsignedInt = 1, kMiB = 1 << 20 };

typedef struct {
  const char* symbol;
  int code;
} Refusal;

typedef struct {
  unsigned pid;
  uint64_t memory;
} Process;

typedef struct {
  const char* uuid;
  unsigned temperature, sm_clock, width, generation, caller_pid, other_count, lost_after;
  uint64_t throttle, ecc[2];
  bool remap_pending, remap_failed, hide_caller;
  unsigned power_limit, max_sm_clock, memory_clock, max_generation, idle_readings;
  unsigned retired[2], graphics_pid;
  bool retires, retirement_pending, no_ecc;
  const Process* others;
  _Atomic unsigned width_readings;
  unsigned replays, new_replays, nvlinks, nvlink_errors[3];
  _Atomic unsigned readings;
  _Atomic uint64_t millijoules;
} Gpu;

typedef struct {
  unsigned version;
  uint64_t total, reserved, free, used;
} MemoryV2;

typedef struct {
  unsigned id, scope;
  int64_t timestamp, latency;
  unsigned type, code;
  uint64_t value;
} Field;

#include "script.h"

static _Atomic int sessions;

// enter begins every call that needs a session, and returns the scripted code.
static int enter(const char* symbol, Gpu* gpu) {
  if (sessions <= 0) {
    fprintf(stderr, "fake NVML: %s was called with no session\n", symbol);
    abort();
  }
  while (strcmp(symbol, HANG) == 0) pause();
  for (const Refusal* r = refusals; r->symbol; r++) {
    if (strcmp(r->symbol, symbol) == 0) return r->code;
  }
  return gpu && gpu->lost_after && ++gpu->readings > gpu->lost_after ? kGpuLost : 0;
}

static bool is_mig(const Gpu* gpu) { return strncmp(gpu->uuid, "MIG-", 4) == 0; }

static int enter_board(const char* symbol, Gpu* gpu) {
  int code = enter(symbol, gpu);
  return is_mig(gpu) ? kNotSupported : code;
}

// Both run their assignments only if the call succeeds. A MIG instance has no sensors of its own.
#define ANSWER(gpu, ...) return enter(__func__, gpu) ?: ((__VA_ARGS__), 0)
#define SENSE(...) return enter_board(__func__, gpu) ?: ((__VA_ARGS__), 0)
#define SENSE_IF(has, ...) \
  return enter_board(__func__, gpu) ?: !(has) ? kNotSupported : ((__VA_ARGS__), 0)

static int init(void) { return INIT_ERROR ?: (sessions++, 0); }
int nvmlInit(void) { return init(); }
int nvmlInit_v2(void) { return init(); }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  ANSWER(NULL, snprintf(text, size, DRIVER));
}
int nvmlSystemGetProcessName(unsigned pid, char* text, unsigned size) {
  ANSWER(NULL,
         snprintf(text, size, pid == gpus->graphics_pid ? "/usr/lib/Xorg" : "/usr/bin/python3"));
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Gpu** out) {
  for (Gpu* gpu = gpus; gpu < gpus + sizeof gpus / sizeof *gpus; gpu++) {
    if (!*gpu->uuid || strcmp(gpu->uuid, uuid) == 0) ANSWER(NULL, *out = gpu);
  }
  return enter(__func__, NULL) ?: kNotFound;
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Gpu* gpu, Gpu** out) { ANSWER(gpu, *out = gpus); }

int nvmlDeviceGetTemperature(Gpu* gpu, int kind, unsigned* out) { SENSE(*out = gpu->temperature); }
int nvmlDeviceGetPowerUsage(Gpu* gpu, unsigned* out) { SENSE(*out = 61000); }
int nvmlDeviceGetFieldValues(Gpu* gpu, int count, Field* out) {
  int code = enter("NVML_FI_DEV_POWER_INSTANT", NULL)
                 ?: out->id == kPowerInstant ? 0
                                             : kNotSupported;
  SENSE(out->code = code, out->type = kUnsignedInt, out->value = code ? 0 : 88000);
}
int nvmlDeviceGetEnforcedPowerLimit(Gpu* gpu, unsigned* out) {
  SENSE(*out = gpu->power_limit * 1000);
}
int nvmlDeviceGetTotalEnergyConsumption(Gpu* gpu, uint64_t* out) {
  SENSE(*out = gpu->millijoules += 1500);
}
int nvmlDeviceGetClockInfo(Gpu* gpu, int clock, unsigned* out) {
  SENSE(*out = clock == kSmClock ? gpu->sm_clock : gpu->memory_clock);
}
int nvmlDeviceGetMaxClockInfo(Gpu* gpu, int clock, unsigned* out) {
  SENSE(*out = clock == kSmClock ? gpu->max_sm_clock : gpu->memory_clock + 1);
}
int nvmlDeviceGetCurrentClocksEventReasons(Gpu* gpu, uint64_t* out) { SENSE(*out = gpu->throttle); }
int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, uint64_t* out) {
  SENSE(*out = gpu->throttle);
}
int nvmlDeviceGetUtilizationRates(Gpu* gpu, unsigned* out) { SENSE(out[0] = 7, out[1] = 3); }

int nvmlDeviceGetMemoryInfo(Gpu* gpu, uint64_t* out) { ANSWER(gpu, out[2] = 1024 * kMiB); }
int nvmlDeviceGetMemoryInfo_v2(Gpu* gpu, MemoryV2* out) { ANSWER(gpu, out->used = 512 * kMiB); }

int nvmlDeviceGetEccMode(Gpu* gpu, int* now, int* pending) {
  SENSE_IF(!gpu->no_ecc, *now = 1, *pending = 0);
}
int nvmlDeviceGetTotalEccErrors(Gpu* gpu, int kind, int for_life, uint64_t* out) {
  SENSE_IF(!gpu->no_ecc, *out = gpu->ecc[kind] + 1000 * for_life);
}
int nvmlDeviceGetRemappedRows(Gpu* gpu, int* corrected, int* uncorrected, int* pending,
                              int* failed) {
  SENSE_IF(!gpu->no_ecc && !gpu->retires, *pending = gpu->remap_pending,
           *failed = gpu->remap_failed);
}
int nvmlDeviceGetRetiredPages(Gpu* gpu, int cause, unsigned* count, uint64_t* addresses) {
  unsigned room = *count;
  *count = gpu->retired[cause];
  return enter_board(__func__, gpu)
             ?: !gpu->retires ? kNotSupported
            : room < *count   ? kInsufficientSize
                              : 0;
}
int nvmlDeviceGetRetiredPagesPendingStatus(Gpu* gpu, int* pending) {
  SENSE_IF(gpu->retires, *pending = gpu->retirement_pending);
}

int nvmlDeviceGetCurrPcieLinkGeneration(Gpu* gpu, unsigned* out) { SENSE(*out = gpu->generation); }
int nvmlDeviceGetMaxPcieLinkGeneration(Gpu* gpu, unsigned* out) {
  SENSE(*out = gpu->max_generation);
}
int nvmlDeviceGetCurrPcieLinkWidth(Gpu* gpu, unsigned* out) {
  SENSE(*out = gpu->width_readings++ < gpu->idle_readings ? 2 : gpu->width);
}
int nvmlDeviceGetMaxPcieLinkWidth(Gpu* gpu, unsigned* out) { SENSE(*out = 16); }

// Later versions of an entry add eight bytes of MIG identifiers after the Process.
static int list(const char* symbol, Gpu* gpu, unsigned* count, char* out, size_t added) {
  unsigned room = *count;
  *count = gpu->other_count + !gpu->hide_caller;
  int code = enter(symbol, gpu) ?: room < *count ? kInsufficientSize : 0;
  Process caller = {gpu->caller_pid ?: getpid(), 512 * kMiB};
  for (unsigned i = 0; code == 0 && i < *count; i++) {
    *(Process*)(out + i * (sizeof caller + added)) = i < gpu->other_count ? gpu->others[i] : caller;
  }
  return code;
}
int nvmlDeviceGetComputeRunningProcesses(Gpu* gpu, unsigned* count, char* out) {
  return list(__func__, gpu, count, out, 0);
}
int nvmlDeviceGetComputeRunningProcesses_v2(Gpu* gpu, unsigned* count, char* out) {
  return list(__func__, gpu, count, out, 8);
}
int nvmlDeviceGetComputeRunningProcesses_v3(Gpu* gpu, unsigned* count, char* out) {
  return list(__func__, gpu, count, out, 8);
}

int nvmlDeviceGetPcieReplayCounter(Gpu* gpu, unsigned* out) {
  SENSE(*out = gpu->replays += gpu->new_replays);
}
int nvmlDeviceGetNvLinkState(Gpu* gpu, unsigned link, int* out) {
  if (!gpu->nvlinks) return enter(__func__, gpu) ?: kNotSupported;
  SENSE(*out = link < gpu->nvlinks);
}
int nvmlDeviceGetNvLinkErrorCounter(Gpu* gpu, unsigned link, int kind, uint64_t* out) {
  SENSE(*out = gpu->nvlink_errors[kind]);
}

static int list_graphics(const char* symbol, Gpu* gpu, unsigned* count, Process* out) {
  *count = gpu->graphics_pid != 0;
  return enter(symbol, gpu) ?: (*out = (Process){gpu->graphics_pid, 64 * kMiB}, 0);
}
int nvmlDeviceGetGraphicsRunningProcesses(Gpu* gpu, unsigned* count, Process* out) {
  return list_graphics(__func__, gpu, count, out);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Gpu* gpu, unsigned* count, Process* out) {
  return list_graphics(__func__, gpu, count, out);
}
