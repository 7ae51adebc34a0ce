// The C++ side of cudakit.h: what an executor implements. cudakit.h documents each call.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "../cudakit.h"

namespace cudakit {

inline constexpr ck_status kSuccess{0, CK_AT_CALL};
inline constexpr ck_status kAddressTaken{208, CK_AT_CALL};  // cudaErrorAlreadyMapped

// A step with its own copy of a launch's arguments.
struct Step : ck_step {
  struct Arguments {
    std::vector<std::max_align_t> storage;
    std::vector<void*> pointers;
  };
  // Shared, so that the pointers stay good in a copy of the step.
  std::shared_ptr<Arguments> arguments;
};

inline void* pointer(ck_address address) { return reinterpret_cast<void*>(address); }

class Stopwatch {
 public:
  double microseconds() const {
    return std::chrono::duration<double, std::micro>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cudakit

struct ck_steps : std::vector<cudakit::Step> {};

struct ck_sampler {
  virtual ~ck_sampler() = default;
  virtual ck_status sample(ck_timing* timing) = 0;
};

struct ck_executor {
  virtual ~ck_executor() = default;

  virtual ck_build build() = 0;
  virtual int driver_version() = 0;
  virtual const char* error_name(int code) = 0;
  virtual const char* error_text(int code) = 0;
  virtual const std::vector<ck_entry>& table() = 0;

  virtual ck_status device_count(int* count) = 0;
  virtual ck_status properties(int device, ck_properties* properties) = 0;
  virtual ck_status open(int device) = 0;
  virtual ck_status free_bytes(int device, int64_t* bytes) = 0;
  virtual ck_status heap_bytes(int device, int64_t* available, int64_t* size) = 0;
  virtual int64_t l2_set_aside(int /*device*/) { return 0; }
  virtual ck_status set_l2_set_aside(int /*device*/, int64_t /*bytes*/) { return {}; }
  virtual ck_status enable_peer(int /*device*/, int /*peer*/, int* direct) {
    *direct = 0;
    return {};
  }

  virtual ck_status alloc(int device, ck_memory memory, size_t bytes, void** address) = 0;
  virtual ck_status release(int device, ck_memory memory, void* address) = 0;
  virtual ck_status map(int device, ck_address address, size_t bytes) = 0;
  virtual ck_status unmap(int device, ck_address address, size_t bytes) = 0;
  virtual ck_status share(int device, void* allocation, void* handle) = 0;
  virtual ck_status copy(int device, void* dst, const void* src, size_t bytes) = 0;

  virtual ck_status load_module(int device, const char* path, ck_address* module) = 0;
  virtual ck_status unload_module(int device, ck_address module) = 0;
  virtual ck_status find_kernel(int device, ck_address module, const char* symbol,
                                ck_address* kernel) = 0;
  virtual ck_status find_variable(int device, ck_address module, const char* symbol,
                                  ck_address* address) = 0;
  virtual ck_status resources(int device, ck_address kernel, int block_threads, size_t shared_bytes,
                              ck_resources* resources) = 0;

  virtual ck_status run(int device, const ck_steps& steps) = 0;
  virtual ck_status start_hold(int device) = 0;
  virtual ck_status end_hold(int device, int* broken) = 0;
  virtual ck_status new_sampler(int device, const ck_steps& setup, const ck_steps& timed,
                                ck_timer timer, ck_sampler** sampler) = 0;
};
