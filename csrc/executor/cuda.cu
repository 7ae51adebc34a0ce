// The CUDA executor.
#include <cuda_occupancy.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "../table/table.h"
#include "cuda_mapping.cuh"
#include "cuda_sampler.cuh"

namespace cudakit::gpu {

ck_status measure_heap(int64_t* available, int64_t* size);  // in cuda_heap.cu

namespace {

struct Context {
  Queue queue;
  Hold hold;
  cudaDeviceProp properties;
};

ck_limit tightest_limit(const cudaOccResult& result) {
  if (result.limitingFactors & OCC_LIMIT_WARPS) return CK_BY_THREADS;
  if (result.limitingFactors & OCC_LIMIT_REGISTERS) return CK_BY_REGISTERS;
  if (result.limitingFactors & OCC_LIMIT_SHARED_MEMORY) return CK_BY_SHARED_MEMORY;
  return CK_BY_BLOCKS;
}

class Executor final : public ck_executor {
 public:
  ck_build build() override { return {CUDART_VERSION, CK_ARCHITECTURES}; }

  int driver_version() override {
    int version = 0;
    return status_of(cudaDriverGetVersion(&version)).code == 0 ? version : 0;
  }

  const char* error_name(int code) override { return cudaGetErrorName(cudaError_t(code)); }
  const char* error_text(int code) override { return cudaGetErrorString(cudaError_t(code)); }
  const std::vector<ck_entry>& table() override { return table_.entries(); }

  ck_status device_count(int* count) override {
    *count = 0;  // a failed call leaves it unwritten
    return status_of(cudaGetDeviceCount(count));
  }

  ck_status properties(int device, ck_properties* out) override {
    cudaDeviceProp p;
    CK_TRY(cudaGetDeviceProperties(&p, device));
    *out = {};
    memcpy(out->name, p.name, sizeof out->name - 1);
    memcpy(out->uuid, p.uuid.bytes, sizeof out->uuid);
    out->major = p.major;
    out->minor = p.minor;
    out->sms = p.multiProcessorCount;
    out->max_threads_per_sm = p.maxThreadsPerMultiProcessor;
    out->concurrent_managed_access = p.concurrentManagedAccess;
    out->memory_bus_bits = p.memoryBusWidth;
    out->memory_bytes = static_cast<int64_t>(p.totalGlobalMem);
    out->l2_bytes = p.l2CacheSize;
    out->max_shared_bytes_per_block = static_cast<int64_t>(p.sharedMemPerBlockOptin);
    // CUDA 13 has the clock only as an attribute. Without it the peak is unknown, which is no
    // error.
    status_of(cudaDeviceGetAttribute(&out->memory_clock_khz, cudaDevAttrMemoryClockRate, device));
    status_of(cudaDeviceGetAttribute(&out->sm_clock_khz, cudaDevAttrClockRate, device));
    return kSuccess;
  }

  ck_status open(int device) override {
    const std::lock_guard lock(mutex_);
    if (contexts_.count(device)) return kSuccess;
    Context context;
    CK_TRY(cudaSetDevice(device));
    CK_TRY(cudaGetDeviceProperties(&context.properties, device));
    CK_TRY(context.queue.open(device));
    CK_TRY(context.hold.open(context.properties));
    contexts_.emplace(device, context);
    return kSuccess;
  }

  ck_status free_bytes(int device, int64_t* bytes) override {
    size_t available = 0, total = 0;
    CK_TRY(cudaSetDevice(device));
    CK_TRY(cudaMemGetInfo(&available, &total));
    *bytes = static_cast<int64_t>(available);
    return kSuccess;
  }

  ck_status heap_bytes(int device, int64_t* available, int64_t* size) override {
    CK_TRY(cudaSetDevice(device));
    return measure_heap(available, size);
  }

  int64_t l2_set_aside(int device) override {
    size_t bytes = 0;
    status_of(cudaSetDevice(device));
    status_of(cudaDeviceGetLimit(&bytes, cudaLimitPersistingL2CacheSize));
    return static_cast<int64_t>(bytes);
  }

  ck_status set_l2_set_aside(int device, int64_t bytes) override {
    CK_TRY(cudaSetDevice(device));
    return status_of(
        cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, static_cast<size_t>(bytes)));
  }

  ck_status enable_peer(int device, int peer, int* direct) override {
    CK_TRY(cudaSetDevice(device));
    CK_TRY(cudaDeviceCanAccessPeer(direct, device, peer));
    if (!*direct) return kSuccess;
    const ck_status enabled = status_of(cudaDeviceEnablePeerAccess(peer, 0));
    *direct = enabled.code != cudaErrorTooManyPeers;  // PCIe allows a device eight
    return *direct && enabled.code != cudaErrorPeerAccessAlreadyEnabled ? enabled : kSuccess;
  }

  ck_status alloc(int device, ck_memory memory, size_t bytes, void** address) override {
    CK_TRY(cudaSetDevice(device));
    if (memory == CK_PINNED) return status_of(cudaMallocHost(address, bytes));
    if (memory == CK_MANAGED) return status_of(cudaMallocManaged(address, bytes));
    if (memory != CK_PAGEABLE) return status_of(cudaMalloc(address, bytes));
    return status_of(posix_memalign(address, 256, bytes) ? cudaErrorMemoryAllocation : cudaSuccess);
  }

  ck_status release(int device, ck_memory memory, void* address) override {
    if (memory == CK_PAGEABLE) {
      free(address);
      return kSuccess;
    }
    CK_TRY(cudaSetDevice(device));
    return status_of(memory == CK_PINNED ? cudaFreeHost(address) : cudaFree(address));
  }

  ck_status map(int device, ck_address address, size_t bytes) override {
    CK_TRY(cudaSetDevice(device));
    return gpu::map(device, address, bytes);
  }

  ck_status unmap(int device, ck_address address, size_t bytes) override {
    CK_TRY(cudaSetDevice(device));
    return gpu::unmap(address, bytes);
  }

  ck_status share(int device, void* allocation, void* handle) override {
    static_assert(sizeof(cudaIpcMemHandle_t) == CK_IPC_HANDLE_BYTES);
    CK_TRY(cudaSetDevice(device));
    return status_of(cudaIpcGetMemHandle(static_cast<cudaIpcMemHandle_t*>(handle), allocation));
  }

  // Not cudaMemcpy: from pageable memory it may return before the bytes have reached the device.
  ck_status copy(int device, void* dst, const void* src, size_t bytes) override {
    CK_TRY(cudaSetDevice(device));
    CK_TRY(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, cudaStreamPerThread));
    return status_of(cudaStreamSynchronize(cudaStreamPerThread));
  }

  ck_status load_module(int device, const char* path, ck_address* module) override {
    CK_TRY(cudaSetDevice(device));
    cudaLibrary_t library;
    CK_TRY(cudaLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
    *module = reinterpret_cast<ck_address>(library);
    return kSuccess;
  }

  ck_status unload_module(int device, ck_address module) override {
    CK_TRY(cudaSetDevice(device));
    return status_of(cudaLibraryUnload(reinterpret_cast<cudaLibrary_t>(module)));
  }

  ck_status find_kernel(int device, ck_address module, const char* symbol,
                        ck_address* kernel) override {
    CK_TRY(cudaSetDevice(device));
    cudaKernel_t found;
    CK_TRY(cudaLibraryGetKernel(&found, reinterpret_cast<cudaLibrary_t>(module), symbol));
    *kernel = reinterpret_cast<ck_address>(found);
    cudaFuncAttributes attributes;  // loads it on this device now, so that errors show here
    return status_of(cudaFuncGetAttributes(&attributes, pointer(*kernel)));
  }

  ck_status find_variable(int device, ck_address module, const char* symbol,
                          ck_address* address) override {
    CK_TRY(cudaSetDevice(device));
    void* found;
    CK_TRY(cudaLibraryGetGlobal(&found, nullptr, reinterpret_cast<cudaLibrary_t>(module), symbol));
    *address = reinterpret_cast<ck_address>(found);
    return kSuccess;
  }

  ck_status resources(int device, ck_address kernel, int block_threads, size_t shared_bytes,
                      ck_resources* out) override {
    CK_TRY(cudaSetDevice(device));
    const cudaDeviceProp& properties = context(device).properties;
    cudaFuncAttributes attributes;
    CK_TRY(cudaFuncGetAttributes(&attributes, pointer(kernel)));
    *out = {attributes.numRegs,
            attributes.maxThreadsPerBlock,
            0,
            static_cast<int64_t>(attributes.sharedSizeBytes),
            static_cast<int64_t>(attributes.localSizeBytes),
            CK_BY_SHARED_MEMORY};
    if (attributes.sharedSizeBytes + shared_bytes > properties.sharedMemPerBlockOptin) {
      return kSuccess;  // no block fits
    }
    CK_TRY(allow_shared_bytes(pointer(kernel), shared_bytes));
    CK_TRY(cudaFuncGetAttributes(&attributes, pointer(kernel)));
    CK_TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&out->blocks_per_sm, pointer(kernel),
                                                         block_threads, shared_bytes));
    // The runtime gives only the count. The toolkit's calculator also says what limits it.
    const cudaOccDeviceProp device_limits(properties);
    const cudaOccFuncAttributes kernel_needs(attributes);
    const cudaOccDeviceState state;
    cudaOccResult result;
    const bool known =
        cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device_limits, &kernel_needs, &state,
                                                block_threads, shared_bytes) == CUDA_OCC_SUCCESS;
    out->limited_by = known ? tightest_limit(result) : CK_BY_UNKNOWN;
    return kSuccess;
  }

  ck_status run(int device, const ck_steps& steps) override {
    CK_TRY(cudaSetDevice(device));
    const ck_status queued = context(device).queue.enqueue(steps);
    // Wait even after an error, so that the caller may free what the earlier steps use.
    CK_TRY(Queue::finish());
    return queued;
  }

  ck_status start_hold(int device) override {
    CK_TRY(cudaSetDevice(device));
    return context(device).hold.hold_device();
  }

  ck_status end_hold(int device, int* broken) override {
    Hold& hold = context(device).hold;
    ck_status marked = status_of(cudaSetDevice(device));
    if (marked.code == 0) marked = Hold::mark();
    hold.release();  // on every path
    CK_TRY(Queue::finish());
    CK_TRY(marked);
    *broken = hold.expired();
    return kSuccess;
  }

  ck_status new_sampler(int device, const ck_steps& setup, const ck_steps& timed, ck_timer timer,
                        ck_sampler** out) override {
    CK_TRY(cudaSetDevice(device));
    Context& own = context(device);
    auto sampler = std::make_unique<Sampler>(own.queue, own.hold, setup, timed, timer);
    CK_TRY(sampler->prepare());
    *out = sampler.release();
    return kSuccess;
  }

 private:
  Context& context(int device) {
    const std::lock_guard lock(mutex_);
    return contexts_.at(device);
  }

  const Table table_ = build_table();
  std::mutex mutex_;
  std::map<int, Context> contexts_;
};

}  // namespace
}  // namespace cudakit::gpu

ck_executor* ck_cuda_executor(void) {
  // Never destroyed: a launch may still be running at exit.
  static auto* const executor = new cudakit::gpu::Executor;
  return executor;
}
