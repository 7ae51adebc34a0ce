// Sends PyTorch's allocations to guards.c during a checked call.
//
// A CUDAPluggableAllocator would replace the whole allocator, and lacks what memory statistics,
// cuDNN's benchmark mode and torch.compile's CUDA graphs need. So this overrides one virtual
// function of PyTorch's own allocator, c10::Allocator::allocate, and timed calls run as they would
// anywhere. Each tensor carries its own deleter, so the two kinds of memory can mix.
#include <string.h>

#include "driver.h"
#include "guards.h"

// c10::DataPtr.
typedef struct {
  void* data;
  void (*deleter)(void*);
  void* context;
  int8_t device_type, device_index;
} DataPtr;

typedef DataPtr (*Allocate)(void* allocator, size_t bytes);

// A table of virtual functions has two words before it, and starts with two destructors.
enum { kPrefixSlots = 2, kAllocateSlot = 2, kMostSlots = 128 };

// Set while allocations go to a pool of CUDA graphs, which has to own them.
int cudakit_in_pool;

static Allocate original;
static int (*get_current_stream)(int device, Stream* stream);

static int is_for_graph(void) {
  Stream stream;
  return cudakit_in_pool || get_current_stream(0, &stream) != 0 || (stream && is_capturing(stream));
}

static DataPtr allocate(void* allocator, size_t bytes) {
  if (cudakit_poison < 0 || bytes == 0 || is_for_graph()) return original(allocator, bytes);
  DataPtr pointer = original(allocator, 0);
  pointer.data = pointer.context = cudakit_allocate(bytes);
  pointer.deleter = cudakit_free;
  return pointer.data ? pointer : original(allocator, bytes);  // which throws the usual error
}

void cudakit_hook_torch(void*** allocator, int (*current_stream)(int, Stream*)) {
  static void* table[kPrefixSlots + kMostSlots];
  memcpy(table, *allocator - kPrefixSlots, sizeof table);
  void** slots = table + kPrefixSlots;
  original = (Allocate)slots[kAllocateSlot];
  get_current_stream = current_stream;
  slots[kAllocateSlot] = (void*)allocate;
  *allocator = slots;
}
