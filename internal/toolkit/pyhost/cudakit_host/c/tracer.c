// Records when each kernel, copy and fill runs, through CUPTI. Package hostcall links this too. It
// needs none of CUPTI's headers: new versions of a record only add fields, and a test compares
// these with the toolkit's.
#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// What the records of kernels, copies and fills have in common. Only a kernel's has a name.
typedef struct {
  uint32_t kind;
  char unused[12];
  uint64_t start, end;
  char also_unused[72];
  const char* name;
} Record;

enum { kCopy = 1, kFill = 2, kKernel = 10, kPeerCopy = 22, kForcedFlush = 1 };
static const int kKinds[] = {kKernel, kCopy, kPeerCopy, kFill};

// CUPTI clears each buffer that it is given, so a small one keeps a short trace cheap.
enum { kBufferBytes = 128 << 10 };

// Its readers declare this too.
typedef struct {
  const char* name;  // stays valid, and is the same pointer for the same text
  uint64_t start, end;
  int is_transfer;  // a copy or a fill
} Activity;

typedef struct {
  Activity* items;
  size_t count, room, lost;
} Trace;

static struct {
  int (*register_callbacks)(void (*)(uint8_t**, size_t*, size_t*),
                            void (*)(void*, uint32_t, uint8_t*, size_t, size_t));
  int (*enable)(int kind);
  int (*disable)(int kind);
  int (*flush)(uint32_t flags);
  int (*next_record)(uint8_t* buffer, size_t used, Record** record);
  int (*dropped_records)(void* context, uint32_t stream, size_t* count);
  int (*result_string)(int result, const char** text);
} cupti;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;  // CUPTI calls back from its own threads
static Trace running, reported;
static void* names;
static uint8_t* spare_buffer;

static int compare_names(const void* a, const void* b) { return strcmp(a, b); }

static const char* intern(const char* name) {
  const char** found = tfind(name, &names, compare_names);
  if (!found) found = tsearch(strdup(name), &names, compare_names);
  return *found;
}

static void add(const Record* record, const char* name) {
  if (record->start == 0 || record->end < record->start) {  // unfinished, or CUPTI had no memory
    ++running.lost;
    return;
  }
  if (running.count == running.room) {
    running.room = 2 * running.room + 64;
    running.items = realloc(running.items, running.room * sizeof *running.items);
    if (!running.items) abort();
  }
  running.items[running.count++] =
      (Activity){intern(name), record->start, record->end, record->kind != kKernel};
}

static void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  pthread_mutex_lock(&mutex);
  *buffer = spare_buffer ? spare_buffer : malloc(kBufferBytes);
  spare_buffer = NULL;
  pthread_mutex_unlock(&mutex);
  *size = *buffer ? kBufferBytes : 0;
  *most_records = 0;  // as many as fit
}

static void take_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
  (void)context, (void)stream, (void)size;
  // No lock is held across a call to CUPTI, which may hold its own while it asks for a buffer.
  Record* record = NULL;
  while (used > 0 && cupti.next_record(buffer, used, &record) == 0) {
    pthread_mutex_lock(&mutex);
    if (record->kind == kKernel) add(record, record->name ? record->name : "kernel");
    if (record->kind == kCopy || record->kind == kPeerCopy) add(record, "copy");
    if (record->kind == kFill) add(record, "fill");
    pthread_mutex_unlock(&mutex);
  }
  pthread_mutex_lock(&mutex);
  free(spare_buffer);
  spare_buffer = buffer;
  pthread_mutex_unlock(&mutex);
}

static const char* describe(int result) {
  const char* text = NULL;
  if (result == 0) return NULL;
  return cupti.result_string(result, &text) == 0 && text ? text : "an unknown error";
}

static int disable(void) {
  int first = 0;
  for (size_t i = 0; i < sizeof kKinds / sizeof *kKinds; ++i) {
    const int result = cupti.disable(kKinds[i]);
    if (first == 0) first = result;
  }
  return first;
}

// These three return the text of an error, or null.

const char* cudakit_trace_open(const char* cupti_path) {
  void* library = dlopen(cupti_path, RTLD_NOW);
  if (!library) return "a library that does not load";
  const int found = (cupti.register_callbacks = dlsym(library, "cuptiActivityRegisterCallbacks")) &&
                    (cupti.enable = dlsym(library, "cuptiActivityEnable")) &&
                    (cupti.disable = dlsym(library, "cuptiActivityDisable")) &&
                    (cupti.flush = dlsym(library, "cuptiActivityFlushAll")) &&
                    (cupti.next_record = dlsym(library, "cuptiActivityGetNextRecord")) &&
                    (cupti.dropped_records = dlsym(library, "cuptiActivityGetNumDroppedRecords")) &&
                    (cupti.result_string = dlsym(library, "cuptiGetResultString"));
  return found ? NULL : "a library without the activity functions";
}

const char* cudakit_trace_start(void) {
  // Each time, since the user's code may have run a profiler that took the callbacks.
  int result = cupti.register_callbacks(give_buffer, take_buffer);
  if (result != 0) return describe(result);
  pthread_mutex_lock(&mutex);
  running.count = running.lost = 0;
  pthread_mutex_unlock(&mutex);
  for (size_t i = 0; i < sizeof kKinds / sizeof *kKinds && result == 0; ++i) {
    result = cupti.enable(kKinds[i]);
  }
  if (result != 0) disable();
  return describe(result);
}

// The activities stay valid until the next stop.
const char* cudakit_trace_stop(const Activity** activities, size_t* count, size_t* lost) {
  const int flushed = cupti.flush(kForcedFlush);
  size_t dropped = 0;
  cupti.dropped_records(NULL, 0, &dropped);
  const int disabled = disable();

  pthread_mutex_lock(&mutex);
  const Trace older = reported;
  reported = running;
  running = older;
  pthread_mutex_unlock(&mutex);
  *activities = reported.items;
  *count = reported.count;
  *lost = reported.lost + dropped;
  return describe(flushed != 0 ? flushed : disabled);
}
