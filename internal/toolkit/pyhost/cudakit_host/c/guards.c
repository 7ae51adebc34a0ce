// A freed block is not used again until the device has been idle and its guards have been read. So
// a new block can be poisoned at once, whatever the user's streams are doing or waiting for.
#include "guards.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum {
  kBefore = 4 << 10,
  kAfter = 64 << 10,
  kBlocksPerRead = 32,
  kMostOverruns = 16,
};
static const size_t kMostFreedBytes = (size_t)4 << 30, kMostSpareBytes = (size_t)512 << 20;

typedef struct Block {
  struct Block* next;
  Address data;
  size_t bytes;
  unsigned char guard;
  enum { kLive, kFreed, kSpare } state;
} Block;

// guards.py declares this too.
typedef struct {
  uint64_t allocation_bytes;
  uint64_t reach;  // from the allocation to the far end of what was written
  int is_before;
} Overrun;

int cudakit_poison = -1;
Overrun cudakit_overruns[kMostOverruns];
int cudakit_overrun_count;
Stream guard_stream;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Block* blocks;
static size_t freed_bytes;
static struct {
  unsigned char before[kBefore], after[kAfter];
}* copies;

// What a block that is not in use counts for, so that the list stays short too.
static size_t weight(const Block* block) {
  const size_t least = 2 << 20;
  return block->bytes > least ? block->bytes : least;
}

int open_guards(void) {
  // Streams of one priority share a few hardware queues, where this one could be stuck behind a
  // held one.
  int least, greatest;
  TRY(cuCtxGetStreamPriorityRange(&least, &greatest));
  TRY(cuStreamCreateWithPriority(&guard_stream, kNonBlockingStream, greatest));
  return cuMemHostAlloc((void**)&copies, kBlocksPerRead * sizeof *copies, 0);
}

static int write_guards(const Block* block) {
  TRY(cuMemsetD8Async(block->data - kBefore, block->guard, kBefore, guard_stream));
  return cuMemsetD8Async(block->data + block->bytes, block->guard, kAfter, guard_stream);
}

// Notes an overrun, and mends the guard so that it is reported once.
static int inspect(const Block* block, const unsigned char* band, size_t bytes, int is_before) {
  if (band[0] == block->guard && memcmp(band, band + 1, bytes - 1) == 0) return 0;
  size_t reach = bytes;
  while (band[is_before ? bytes - reach : reach - 1] == block->guard) --reach;
  if (cudakit_overrun_count < kMostOverruns) {
    cudakit_overruns[cudakit_overrun_count++] = (Overrun){block->bytes, reach, is_before};
  }
  return write_guards(block);
}

static int read_guards(void) {
  for (const Block* next = blocks; next;) {
    const Block* batch[kBlocksPerRead];
    int count = 0;
    for (; next && count < kBlocksPerRead; next = next->next) {
      if (next->state == kSpare) continue;
      TRY(cuMemcpyAsync((Address)copies[count].before, next->data - kBefore, kBefore,
                        guard_stream));
      TRY(cuMemcpyAsync((Address)copies[count].after, next->data + next->bytes, kAfter,
                        guard_stream));
      batch[count++] = next;
    }
    TRY(cuStreamSynchronize(guard_stream));
    for (int i = 0; i < count; ++i) {
      TRY(inspect(batch[i], copies[i].before, kBefore, 1));
      TRY(inspect(batch[i], copies[i].after, kAfter, 0));
    }
  }
  return cuStreamSynchronize(guard_stream);
}

// Waits for the device and reads every guard. Of the blocks not in use, it keeps the newest.
static int sweep(size_t spare_bytes) {
  TRY(cuCtxSynchronize());
  TRY(read_guards());
  freed_bytes = 0;
  for (Block** link = &blocks; *link;) {
    Block* block = *link;
    if (block->state != kLive && weight(block) > spare_bytes) {
      TRY(cuMemFree_v2(block->data - kBefore));
      *link = block->next;
      free(block);
      continue;
    }
    if (block->state != kLive) {
      block->state = kSpare;
      spare_bytes -= weight(block);
    }
    link = &block->next;
  }
  return 0;
}

// Puts a block of that size first in the list.
static int find_block(size_t bytes) {
  Block** link = &blocks;
  while (*link && ((*link)->state != kSpare || (*link)->bytes != bytes)) link = &(*link)->next;
  Block* block = *link;
  if (block) {
    *link = block->next;
  } else {
    Address start;
    TRY(cuMemAlloc_v2(&start, kBefore + bytes + kAfter));
    block = malloc(sizeof *block);
    if (!block) abort();
    *block = (Block){.data = start + kBefore, .bytes = bytes, .state = kSpare};
  }
  block->next = blocks;
  blocks = block;
  return 0;
}

static int allocate(size_t bytes) {
  if (freed_bytes > kMostFreedBytes) TRY(sweep(kMostFreedBytes));
  int error = find_block(bytes);
  if (error == kOutOfMemory) {
    TRY(sweep(0));
    error = find_block(bytes);
  }
  TRY(error);
  // Neighbours in time differ, so that copying one guard to another shows. Read as a float of any
  // width, each of these bytes gives a huge number, which a read past the end brings to the result.
  static unsigned turn;
  blocks->guard = 0xF1 + turn++ % 13;
  TRY(write_guards(blocks));
  TRY(cuMemsetD8Async(blocks->data, cudakit_poison, bytes, guard_stream));
  TRY(cuStreamSynchronize(guard_stream));
  blocks->state = kLive;
  return 0;
}

void* cudakit_allocate(size_t bytes) {
  if (bytes > SIZE_MAX / 2 || cudakit_enter() != 0) return NULL;
  int mode = kRelaxedCapture;  // or allocating would spoil a capture on another stream
  cuThreadExchangeStreamCaptureMode(&mode);
  pthread_mutex_lock(&mutex);
  void* data = allocate(bytes) == 0 ? (void*)blocks->data : NULL;
  pthread_mutex_unlock(&mutex);
  cuThreadExchangeStreamCaptureMode(&mode);
  return data;
}

void cudakit_free(void* data) {
  pthread_mutex_lock(&mutex);
  Block* block = blocks;
  while (block && block->data != (Address)data) block = block->next;
  if (block) {
    block->state = kFreed;
    freed_bytes += weight(block);
  }
  pthread_mutex_unlock(&mutex);
}

// Adds to cudakit_overruns. With only_if_freed it does nothing unless there is memory to regain.
int cudakit_sweep(int only_if_freed) {
  pthread_mutex_lock(&mutex);
  const int error = !blocks || (only_if_freed && !freed_bytes) ? 0 : sweep(kMostSpareBytes);
  pthread_mutex_unlock(&mutex);
  return error;
}
