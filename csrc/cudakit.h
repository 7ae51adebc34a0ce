/* The interface between Go and the two executors. No function is about a particular kernel.
 *
 * Goroutines move between threads, and CUDA keeps the current device and the last error per thread.
 * So every call names its device and returns its own error. No call keeps a pointer to its
 * arguments.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ck_executor ck_executor;
typedef struct ck_steps ck_steps;
typedef struct ck_sampler ck_sampler;

/* An integer, so that Go's collector never takes a device pointer for one of its own. */
typedef uint64_t ck_address;

typedef enum { CK_AT_CALL, CK_AT_LAUNCH, CK_AT_COMPLETION } ck_stage;

/* Both executors report cudaError_t values; 0 is success. */
typedef struct {
  int code;
  ck_stage stage;
} ck_status;

typedef struct {
  const char *kernel, *variant, *dtype;
  int64_t rows, cols; /* 0 for the generic shape */
  const char* instantiation;
  const char* needs; /* if not empty, what this executor lacks to run the kernel */
  ck_address handle;
  const uint32_t* parameter_sizes;
  size_t parameter_count;
} ck_entry;

/* Versions are 1000 * major + 10 * minor. */
typedef struct {
  int runtime_version;
  const char* architectures;
} ck_build;

typedef struct {
  char name[256];
  unsigned char uuid[16];
  int major, minor, sms, max_threads_per_sm;
  int sm_clock_khz, memory_clock_khz, memory_bus_bits;
  int concurrent_managed_access;
  int64_t memory_bytes, l2_bytes, max_shared_bytes_per_block;
} ck_properties;

typedef enum {
  CK_BY_THREADS,
  CK_BY_BLOCKS,
  CK_BY_REGISTERS,
  CK_BY_SHARED_MEMORY,
  CK_BY_UNKNOWN
} ck_limit;

typedef struct {
  int registers, max_threads, blocks_per_sm;
  int64_t static_shared_bytes, local_bytes;
  ck_limit limited_by;
} ck_resources;

typedef enum { CK_DEVICE_MEMORY, CK_PAGEABLE, CK_PINNED, CK_MANAGED } ck_memory;

typedef enum {
  CK_LAUNCH,
  CK_COPY,
  CK_FILL,
  CK_WAIT_DEVICE,
  CK_WAIT_STREAM,
  CK_WAIT_EVENT,
  CK_PREFETCH_TO_DEVICE,
  CK_PREFETCH_TO_HOST,
  CK_HOST_COPY, /* the CPU copies, at once, whatever the streams are doing */
  CK_CALL,      /* kernel is a ck_library_call */
  CK_UNPIN_L2   /* persisting lines of L2 become ordinary ones, at once */
} ck_step_kind;

/* A host function that queues work on a stream, as a library does. It returns a cudaError_t. */
typedef int (*ck_library_call)(void* const* args, void* stream);

enum { CK_STREAMS = 4 };

typedef struct {
  ck_step_kind kind;
  int stream;
  ck_address kernel;
  uint32_t grid[3], block[3], shared_bytes;
  uint32_t cluster[3]; /* zero leaves it to the kernel */
  uint8_t cluster_policy, has_carveout, carveout_percent;
  ck_address dst, src;
  uint64_t bytes;
  uint8_t fill_byte, cooperative;
} ck_step;

typedef enum {
  CK_HELD_GRAPH,   /* events around a graph, all queued behind a kernel that waits for the host */
  CK_EVENTS,       /* events around the steps as they are queued */
  CK_HOST,         /* the host's clock, until the steps have finished */
  CK_HOST_ENQUEUE, /* the host's clock, until the steps are queued */
  CK_HOST_GRAPH    /* the host's clock, until a graph of the steps has finished */
} ck_timer;

typedef struct {
  double microseconds;
  int hold_broken; /* the holding kernel gave up before the host released it */
} ck_timing;

ck_executor* ck_cpu_executor(void);
ck_executor* ck_cuda_executor(void); /* only in libcudakit.a */

ck_build ck_get_build(ck_executor* executor);
/* 0 when there is no driver. Unlike the calls around it, this one loads the driver. */
int ck_driver_version(ck_executor* executor);
const char* ck_error_name(ck_executor* executor, int code);
const char* ck_error_text(ck_executor* executor, int code);
const ck_entry* ck_table(ck_executor* executor, size_t* count);

ck_status ck_device_count(ck_executor* executor, int* count);
ck_status ck_get_properties(ck_executor* executor, int device, ck_properties* properties);
/* Creates the device's context. The calls below need one. */
ck_status ck_open(ck_executor* executor, int device);
ck_status ck_free_bytes(ck_executor* executor, int device, int64_t* bytes);
/* The heap from which kernels malloc. Asking fixes its size, as any kernel's malloc does. */
ck_status ck_heap_bytes(ck_executor* executor, int device, int64_t* available, int64_t* size);
/* The bytes of L2 that persisting lines may take; 0 on a device that has none. */
int64_t ck_l2_set_aside(ck_executor* executor, int device);
ck_status ck_set_l2_set_aside(ck_executor* executor, int device, int64_t bytes);
/* Lets the device's copies go straight to another open device. direct is 0 if they cannot. */
ck_status ck_enable_peer(ck_executor* executor, int device, int peer, int* direct);

ck_status ck_alloc(ck_executor* executor, int device, ck_memory memory, size_t bytes,
                   ck_address* address);
ck_status ck_free(ck_executor* executor, int device, ck_memory memory, ck_address address);
/* Allocates device memory at an address, or fails with cudaErrorAlreadyMapped. Both the address and
 * the size are multiples of 2 MiB. */
ck_status ck_map(ck_executor* executor, int device, ck_address address, size_t bytes);
ck_status ck_unmap(ck_executor* executor, int device, ck_address address, size_t bytes);
enum { CK_IPC_HANDLE_BYTES = 64 };
/* Writes the handle with which another process opens an allocation of CK_DEVICE_MEMORY. */
ck_status ck_share(ck_executor* executor, int device, ck_address allocation, void* handle);
/* These two return when the bytes have arrived, and may be called from many threads at once. */
ck_status ck_upload(ck_executor* executor, int device, ck_address dst, const void* src, size_t n);
ck_status ck_download(ck_executor* executor, int device, void* dst, ck_address src, size_t n);

ck_status ck_load_module(ck_executor* executor, int device, const char* cubin_path,
                         ck_address* module);
ck_status ck_unload_module(ck_executor* executor, int device, ck_address module);
ck_status ck_find_kernel(ck_executor* executor, int device, ck_address module, const char* symbol,
                         ck_address* kernel);
ck_status ck_find_variable(ck_executor* executor, int device, ck_address module, const char* symbol,
                           ck_address* address);
ck_status ck_get_resources(ck_executor* executor, int device, ck_address kernel, int block_threads,
                           size_t shared_bytes, ck_resources* resources);

ck_steps* ck_steps_new(void);
/* args holds a launch's arguments end to end, and sizes the size of each. */
void ck_steps_add(ck_steps* steps, const ck_step* step, const void* args, const uint32_t* sizes,
                  size_t count);
void ck_steps_free(ck_steps* steps);
/* Queues the steps and waits for them. */
ck_status ck_run(ck_executor* executor, int device, const ck_steps* steps);

/* Launches a kernel that keeps other kernels from starting, until ck_release or a time limit. */
ck_status ck_hold(ck_executor* executor, int device);
/* Queues a marker kernel, ends the hold and waits. broken is 1 if the limit had ended it already.
 */
ck_status ck_release(ck_executor* executor, int device, int* broken);

ck_status ck_sampler_new(ck_executor* executor, int device, const ck_steps* setup,
                         const ck_steps* timed, ck_timer timer, ck_sampler** sampler);
/* Runs the set-up steps, then times the others once. */
ck_status ck_sample(ck_sampler* sampler, ck_timing* timing);
void ck_sampler_free(ck_sampler* sampler);

#ifdef __cplusplus
}
#endif
