// The functions of cudakit.h, which forward to an executor because cgo cannot make virtual calls.
#include <cstring>

#include "executor.h"

using cudakit::pointer;

ck_build ck_get_build(ck_executor* executor) { return executor->build(); }
int ck_driver_version(ck_executor* executor) { return executor->driver_version(); }
const char* ck_error_name(ck_executor* executor, int code) { return executor->error_name(code); }
const char* ck_error_text(ck_executor* executor, int code) { return executor->error_text(code); }

const ck_entry* ck_table(ck_executor* executor, size_t* count) {
  *count = executor->table().size();
  return executor->table().data();
}

ck_status ck_device_count(ck_executor* executor, int* count) {
  return executor->device_count(count);
}

ck_status ck_get_properties(ck_executor* executor, int device, ck_properties* properties) {
  return executor->properties(device, properties);
}

ck_status ck_open(ck_executor* executor, int device) { return executor->open(device); }

ck_status ck_free_bytes(ck_executor* executor, int device, int64_t* bytes) {
  return executor->free_bytes(device, bytes);
}

ck_status ck_heap_bytes(ck_executor* executor, int device, int64_t* available, int64_t* size) {
  return executor->heap_bytes(device, available, size);
}

int64_t ck_l2_set_aside(ck_executor* executor, int device) {
  return executor->l2_set_aside(device);
}

ck_status ck_set_l2_set_aside(ck_executor* executor, int device, int64_t bytes) {
  return executor->set_l2_set_aside(device, bytes);
}

ck_status ck_enable_peer(ck_executor* executor, int device, int peer, int* direct) {
  return executor->enable_peer(device, peer, direct);
}

ck_status ck_alloc(ck_executor* executor, int device, ck_memory memory, size_t bytes,
                   ck_address* address) {
  void* allocated = nullptr;
  const ck_status status = executor->alloc(device, memory, bytes, &allocated);
  *address = reinterpret_cast<ck_address>(allocated);
  return status;
}

ck_status ck_free(ck_executor* executor, int device, ck_memory memory, ck_address address) {
  return executor->release(device, memory, pointer(address));
}

ck_status ck_map(ck_executor* executor, int device, ck_address address, size_t bytes) {
  return executor->map(device, address, bytes);
}

ck_status ck_unmap(ck_executor* executor, int device, ck_address address, size_t bytes) {
  return executor->unmap(device, address, bytes);
}

ck_status ck_share(ck_executor* executor, int device, ck_address allocation, void* handle) {
  return executor->share(device, pointer(allocation), handle);
}

ck_status ck_upload(ck_executor* executor, int device, ck_address dst, const void* src, size_t n) {
  return executor->copy(device, pointer(dst), src, n);
}

ck_status ck_download(ck_executor* executor, int device, void* dst, ck_address src, size_t n) {
  return executor->copy(device, dst, pointer(src), n);
}

ck_status ck_load_module(ck_executor* executor, int device, const char* cubin_path,
                         ck_address* module) {
  return executor->load_module(device, cubin_path, module);
}

ck_status ck_unload_module(ck_executor* executor, int device, ck_address module) {
  return executor->unload_module(device, module);
}

ck_status ck_find_kernel(ck_executor* executor, int device, ck_address module, const char* symbol,
                         ck_address* kernel) {
  return executor->find_kernel(device, module, symbol, kernel);
}

ck_status ck_find_variable(ck_executor* executor, int device, ck_address module, const char* symbol,
                           ck_address* address) {
  return executor->find_variable(device, module, symbol, address);
}

ck_status ck_get_resources(ck_executor* executor, int device, ck_address kernel, int block_threads,
                           size_t shared_bytes, ck_resources* resources) {
  return executor->resources(device, kernel, block_threads, shared_bytes, resources);
}

ck_steps* ck_steps_new(void) { return new ck_steps; }

void ck_steps_add(ck_steps* steps, const ck_step* step, const void* args, const uint32_t* sizes,
                  size_t count) {
  // Each argument starts a fresh, fully aligned slot: the CPU executor reads it in place.
  const auto slots = [](size_t bytes) {
    return (bytes + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t);
  };
  size_t total = 0;
  for (size_t i = 0; i < count; ++i) total += slots(sizes[i]);
  auto arguments = std::make_shared<cudakit::Step::Arguments>();
  arguments->storage.resize(total);
  std::max_align_t* slot = arguments->storage.data();
  const char* next = static_cast<const char*>(args);
  for (size_t i = 0; i < count; ++i) {
    arguments->pointers.push_back(std::memcpy(slot, next, sizes[i]));
    slot += slots(sizes[i]);
    next += sizes[i];
  }
  steps->push_back({*step, arguments});
}

void ck_steps_free(ck_steps* steps) { delete steps; }

ck_status ck_run(ck_executor* executor, int device, const ck_steps* steps) {
  return executor->run(device, *steps);
}

ck_status ck_hold(ck_executor* executor, int device) { return executor->start_hold(device); }

ck_status ck_release(ck_executor* executor, int device, int* broken) {
  return executor->end_hold(device, broken);
}

ck_status ck_sampler_new(ck_executor* executor, int device, const ck_steps* setup,
                         const ck_steps* timed, ck_timer timer, ck_sampler** sampler) {
  return executor->new_sampler(device, *setup, *timed, timer, sampler);
}

ck_status ck_sample(ck_sampler* sampler, ck_timing* timing) { return sampler->sample(timing); }

void ck_sampler_free(ck_sampler* sampler) { delete sampler; }
