// The CPU executor. It walks a kernel's grid block by block on all cores, and runs a block's
// threads one after another, which is why barriers have to go through block_step.
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "../table/table.h"
#include "executor.h"

namespace cudakit::cpu {
namespace {

// CUDA's numbers for the same troubles, so that Go has one set to explain.
constexpr ck_status kOutOfMemory{2, CK_AT_CALL};
constexpr ck_status kInvalidConfiguration{9, CK_AT_LAUNCH};
constexpr ck_status kNotSupported{801, CK_AT_CALL};

int cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1u, std::thread::hardware_concurrency()));
}

ck_status launch(const Step& step) {
  const Dim3 grid{step.grid[0], step.grid[1], step.grid[2]};
  const Dim3 block{step.block[0], step.block[1], step.block[2]};
  const Index blocks = Index{grid.x} * grid.y * grid.z;
  const Index threads = Index{block.x} * block.y * block.z;
  if (blocks == 0 || threads == 0 || threads > 1024) return kInvalidConfiguration;

  const auto& kernel = *static_cast<const HostKernel*>(pointer(step.kernel));
  const Index workers = std::min<Index>(cores(), blocks);
  const Index batch = std::max<Index>(1, blocks / (workers * 16));
  std::atomic<Index> next{0};
  const auto work = [&] {
    gridDim = grid;
    blockDim = block;
    for (Index first; (first = next.fetch_add(batch)) < blocks;) {
      for (Index b = first; b < std::min(first + batch, blocks); ++b) {
        blockIdx = {static_cast<unsigned>(b % grid.x), static_cast<unsigned>(b / grid.x % grid.y),
                    static_cast<unsigned>(b / grid.x / grid.y)};
        kernel.run_block(kernel.function, step.arguments->pointers.data());
      }
    }
  };
  std::vector<std::thread> others;
  try {
    while (static_cast<Index>(others.size()) + 1 < workers) others.emplace_back(work);
  } catch (const std::system_error&) {
    // Out of threads: those that did start take all the blocks.
  }
  work();
  for (std::thread& other : others) other.join();
  return kSuccess;
}

ck_status run_steps(const ck_steps& steps) {
  for (const Step& step : steps) {
    if (step.kind == CK_LAUNCH) {
      if (const ck_status status = launch(step); status.code != 0) return status;
    } else if (step.kind == CK_COPY || step.kind == CK_HOST_COPY) {
      memmove(pointer(step.dst), pointer(step.src), step.bytes);
    } else if (step.kind == CK_CALL) {
      return kNotSupported;
    } else if (step.kind == CK_FILL) {
      memset(pointer(step.dst), step.fill_byte, step.bytes);
    }  // Steps finish in order and in one memory, so there is nothing to wait for or to prefetch.
  }
  return kSuccess;
}

class Sampler final : public ck_sampler {
 public:
  Sampler(const ck_steps& setup, const ck_steps& timed) : setup_(setup), timed_(timed) {}

  ck_status sample(ck_timing* timing) override {
    if (const ck_status status = run_steps(setup_); status.code != 0) return status;
    const Stopwatch stopwatch;
    const ck_status status = run_steps(timed_);
    *timing = {stopwatch.microseconds(), 0};
    return status;
  }

 private:
  ck_steps setup_, timed_;
};

class Executor final : public ck_executor {
 public:
  ck_build build() override { return {0, ""}; }
  int driver_version() override { return 0; }

  const char* error_name(int code) override {
    if (code == kOutOfMemory.code) return "cudaErrorMemoryAllocation";
    if (code == kInvalidConfiguration.code) return "cudaErrorInvalidConfiguration";
    if (code == kAddressTaken.code) return "cudaErrorAlreadyMapped";
    return "cudaErrorNotSupported";
  }

  const char* error_text(int) override { return "from the CPU executor"; }

  const std::vector<ck_entry>& table() override { return table_.entries(); }

  ck_status device_count(int* count) override {
    *count = 1;
    return kSuccess;
  }

  // Go adds the name and the memory sizes, which it reads from /proc and /sys.
  ck_status properties(int, ck_properties* properties) override {
    *properties = {};
    properties->sms = cores();
    properties->max_threads_per_sm = 2048;
    return kSuccess;
  }

  ck_status open(int) override { return kSuccess; }
  ck_status free_bytes(int, int64_t*) override { return kNotSupported; }
  ck_status heap_bytes(int, int64_t*, int64_t*) override { return kNotSupported; }

  ck_status alloc(int, ck_memory, size_t bytes, void** address) override {
    constexpr size_t kAlignment = 256;  // as cudaMalloc
    return posix_memalign(address, kAlignment, bytes) == 0 ? kSuccess : kOutOfMemory;
  }

  ck_status release(int, ck_memory, void* address) override {
    free(address);
    return kSuccess;
  }

  ck_status map(int, ck_address address, size_t bytes) override {
    void* const mapped =
        mmap(pointer(address), bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return kOutOfMemory;
    if (mapped == pointer(address)) return kSuccess;
    munmap(mapped, bytes);
    return kAddressTaken;
  }

  ck_status unmap(int, ck_address address, size_t bytes) override {
    munmap(pointer(address), bytes);
    return kSuccess;
  }

  ck_status share(int, void*, void*) override { return kNotSupported; }

  ck_status copy(int, void* dst, const void* src, size_t bytes) override {
    memcpy(dst, src, bytes);
    return kSuccess;
  }

  ck_status load_module(int, const char*, ck_address*) override { return kNotSupported; }
  ck_status unload_module(int, ck_address) override { return kNotSupported; }
  ck_status find_kernel(int, ck_address, const char*, ck_address*) override {
    return kNotSupported;
  }
  ck_status find_variable(int, ck_address, const char*, ck_address*) override {
    return kNotSupported;
  }
  ck_status resources(int, ck_address, int, size_t, ck_resources*) override {
    return kNotSupported;
  }

  ck_status run(int, const ck_steps& steps) override { return run_steps(steps); }
  ck_status start_hold(int) override { return kNotSupported; }
  ck_status end_hold(int, int*) override { return kNotSupported; }

  ck_status new_sampler(int, const ck_steps& setup, const ck_steps& timed, ck_timer,
                        ck_sampler** sampler) override {
    *sampler = new Sampler(setup, timed);
    return kSuccess;
  }

 private:
  const Table table_ = build_table();
};

}  // namespace
}  // namespace cudakit::cpu

ck_executor* ck_cpu_executor(void) {
  // Never destroyed: a launch may still be running at exit.
  static auto* const executor = new cudakit::cpu::Executor;
  return executor;
}
