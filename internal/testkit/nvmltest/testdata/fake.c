// A fake libnvidia-ml with the functions that cudakit calls. nvmltest.Build writes script.h.
// It has no nvmlErrorString, so that printing an nvml.Return kills the test.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kNotSupported = 3, kNotFound = 6, kInsufficientSize = 7, kGpuLost = 15 };
enum { kSmClock = 1, kUnsignedInt = 1, kUnsignedLongLong = 3, kMiB = 1 << 20 };
enum { kPowerInstant = 186, kReceiveErrors = 208, kRecoveryEvents = 215 };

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
  unsigned replays, new_replays, nvlinks, nvlink_errors[3], down_links;
  bool nvlink5;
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

// Runs its assignments like SENSE, and then fills *out with the scripted byte, if there is one.
#define MEASURE(...) SENSE(__VA_ARGS__, garble(__func__, out, sizeof *out))

static void garble(const char* symbol, void* answer, size_t size) {
  for (const Refusal* r = garbled; r->symbol; r++) {
    if (strcmp(r->symbol, symbol) == 0) memset(answer, r->code, size);
  }
}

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

static bool is_up(const Gpu* gpu, unsigned link) { return link < gpu->nvlinks - gpu->down_links; }
static unsigned recoveries(const Gpu* gpu, unsigned link) {
  return gpu->nvlink_errors[1] + !is_up(gpu, link);
}

int nvmlDeviceGetTemperature(Gpu* gpu, int kind, unsigned* out) {
  MEASURE(*out = gpu->temperature);
}
int nvmlDeviceGetPowerUsage(Gpu* gpu, unsigned* out) { MEASURE(*out = 61000); }
int nvmlDeviceGetFieldValues(Gpu* gpu, int count, Field* out) {
  if (gpu->nvlink5 && (out->id == kReceiveErrors || out->id == kRecoveryEvents)) {
    SENSE(out->code = out->scope < gpu->nvlinks ? 0 : kNotSupported, out->type = kUnsignedLongLong,
          out->value =
              out->id == kRecoveryEvents ? recoveries(gpu, out->scope) : gpu->nvlink_errors[2]);
  }
  int code = enter("NVML_FI_DEV_POWER_INSTANT", NULL)
                 ?: out->id == kPowerInstant ? 0
                                             : kNotSupported;
  SENSE(out->code = code, out->type = kUnsignedInt, out->value = code ? 0 : 88000,
        garble(__func__, &out->value, sizeof out->value));
}
int nvmlDeviceGetEnforcedPowerLimit(Gpu* gpu, unsigned* out) {
  MEASURE(*out = gpu->power_limit * 1000);
}
int nvmlDeviceGetTotalEnergyConsumption(Gpu* gpu, uint64_t* out) {
  MEASURE(*out = gpu->millijoules += 1500);
}
int nvmlDeviceGetClockInfo(Gpu* gpu, int clock, unsigned* out) {
  MEASURE(*out = clock == kSmClock ? gpu->sm_clock : gpu->memory_clock);
}
int nvmlDeviceGetMaxClockInfo(Gpu* gpu, int clock, unsigned* out) {
  MEASURE(*out = clock == kSmClock ? gpu->max_sm_clock : gpu->memory_clock + 1);
}
int nvmlDeviceGetCurrentClocksEventReasons(Gpu* gpu, uint64_t* out) {
  MEASURE(*out = gpu->throttle);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, uint64_t* out) {
  MEASURE(*out = gpu->throttle);
}
int nvmlDeviceGetUtilizationRates(Gpu* gpu, unsigned* out) { MEASURE(out[0] = 7, out[1] = 3); }

int nvmlDeviceGetMemoryInfo(Gpu* gpu, uint64_t* out) { ANSWER(gpu, out[2] = 1024 * kMiB); }
int nvmlDeviceGetMemoryInfo_v2(Gpu* gpu, MemoryV2* out) {
  ANSWER(gpu, out->used = 512 * kMiB, garble(__func__, &out->used, sizeof out->used));
}

int nvmlDeviceGetEccMode(Gpu* gpu, int* now, int* pending) {
  SENSE_IF(!gpu->no_ecc, *now = 1, *pending = 0);
}
int nvmlDeviceGetTotalEccErrors(Gpu* gpu, int kind, int for_life, uint64_t* out) {
  SENSE_IF(!gpu->no_ecc, *out = gpu->ecc[kind] + 1000 * for_life,
           garble(__func__, out, sizeof *out));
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

int nvmlDeviceGetCurrPcieLinkGeneration(Gpu* gpu, unsigned* out) {
  MEASURE(*out = gpu->generation);
}
int nvmlDeviceGetMaxPcieLinkGeneration(Gpu* gpu, unsigned* out) {
  MEASURE(*out = gpu->max_generation);
}
int nvmlDeviceGetCurrPcieLinkWidth(Gpu* gpu, unsigned* out) {
  MEASURE(*out = gpu->width_readings++ < gpu->idle_readings ? 2 : gpu->width);
}
int nvmlDeviceGetMaxPcieLinkWidth(Gpu* gpu, unsigned* out) { MEASURE(*out = 16); }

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
  MEASURE(*out = gpu->replays += gpu->new_replays);
}
int nvmlDeviceGetNvLinkState(Gpu* gpu, unsigned link, int* out) {
  if (!gpu->nvlinks) return enter(__func__, gpu) ?: kNotSupported;
  MEASURE(*out = is_up(gpu, link));
}
int nvmlDeviceGetNvLinkErrorCounter(Gpu* gpu, unsigned link, int kind, uint64_t* out) {
  if (gpu->nvlink5 || link >= gpu->nvlinks) return enter(__func__, gpu) ?: kNotSupported;
  MEASURE(*out = kind == 1 ? recoveries(gpu, link) : gpu->nvlink_errors[kind]);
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
