#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "calls.h"

namespace {

// Memory follows the program's allocations, since the driver cannot list them.
class Memory {
 public:
  struct Allocation {
    size_t size;
    bool is_piece;  // from cuMemMap, so an array may go on in the next one
  };
  using Allocations = std::map<CUdeviceptr, Allocation>;

  // Notes a call that succeeded.
  void track(CUpti_CallbackId id, const void* arguments) {
    switch (id) {
      case CALL(cuMemAlloc_v2):
      case CALL(cuMemAllocManaged):
      case CALL(cuMemAllocAsync):
      case CALL(cuMemAllocAsync_ptsz):
      case CALL(cuMemAllocFromPoolAsync):
      case CALL(cuMemAllocFromPoolAsync_ptsz):
      case CALL(cuMemAllocHost_v2):
      case CALL(cuMemHostAlloc): {
        const auto& call = as<AllocateArguments>(arguments);
        return add(*call.address, {call.size, false});
      }
      case CALL(cuMemAllocPitch_v2): {
        const auto& call = as<PitchedArguments>(arguments);
        return add(*call.address, {*call.pitch * call.height, false});
      }
      case CALL(cuMemMap):
      case CALL(cuMemHostRegister_v2): {
        const auto& call = as<RangeArguments>(arguments);
        return add(call.address, {call.size, id == CALL(cuMemMap)});
      }
      case CALL(cuMemFree_v2):
      case CALL(cuMemFreeAsync):
      case CALL(cuMemFreeAsync_ptsz):
      case CALL(cuMemFreeHost):
      case CALL(cuMemHostUnregister):
        return remove(as<CUdeviceptr>(arguments), 1);
      case CALL(cuMemUnmap): {
        const auto& call = as<RangeArguments>(arguments);
        return remove(call.address, call.size);
      }
      case CALL(cuTexObjectCreate):
      case CALL(cuSurfObjectCreate):
        return add_texture(*as<CUtexObject*>(arguments));
    }
  }

  Allocations allocations() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return allocations_;
  }

  std::set<uint64_t> textures() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return textures_;
  }

 private:
  void add(CUdeviceptr address, Allocation allocation) {
    if (allocation.size == 0) return;
    remove(address, allocation.size);  // what a destroyed context left behind
    const std::lock_guard<std::mutex> lock(mutex_);
    allocations_[address] = allocation;
  }

  void remove(CUdeviceptr address, size_t size) {
    const std::lock_guard<std::mutex> lock(mutex_);
    auto first = allocations_.lower_bound(address);
    if (first != allocations_.begin()) {
      const auto before = std::prev(first);
      if (before->first + before->second.size > address) first = before;
    }
    allocations_.erase(first, allocations_.lower_bound(address + size));
  }

  void add_texture(uint64_t handle) {
    const std::lock_guard<std::mutex> lock(mutex_);
    textures_.insert(handle);
  }

  std::mutex mutex_;
  Allocations allocations_;
  std::set<uint64_t> textures_;
};

Memory& memory = *new Memory;

}  // namespace
