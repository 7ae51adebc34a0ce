#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "calls.h"

namespace {

// Modules keeps the cubin of each loaded module. CUPTI does not say which handle a cubin belongs
// to, and many can have a kernel of one name, as Triton's do. So a cubin is given the handle of the
// call during which it was loaded.
class Modules {
 public:
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData* event) {
    const bool loaded = id == CUPTI_CBID_RESOURCE_MODULE_LOADED;
    if (!loaded && id != CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) return;
    const auto& module = as<CUpti_ModuleResourceData>(event->resourceDescriptor);
    const std::lock_guard<std::mutex> lock(mutex_);
    images_.erase(module.moduleId);
    if (!loaded || !module.pCubin) return;
    images_[module.moduleId].cubin.assign(module.pCubin, module.cubinSize);
    just_loaded_ = module.moduleId;
  }

  // Notes a call that succeeded.
  void track(CUpti_CallbackId id, const void* params) {
    if (!just_loaded_) return;
    switch (id) {
      case CALL(cuModuleLoad):
      case CALL(cuModuleLoadData):
      case CALL(cuModuleLoadDataEx):
      case CALL(cuModuleLoadFatBinary):
      case CALL(cuLibraryGetModule):
      case CALL(cuLibraryLoadData):
      case CALL(cuLibraryLoadFromFile):
        return name_just_loaded(*as<void**>(params));  // each begins with the handle's address
    }
    just_loaded_.reset();
  }

  void name_just_loaded(const void* handle) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto image = just_loaded_ ? images_.find(*just_loaded_) : images_.end();
    if (image != images_.end()) image->second.handle = handle;
    just_loaded_.reset();
  }

  // Returns the cubin of a kernel, or "". It prefers one with either handle, then one with
  // none, and then the newest.
  std::string find(const std::string& symbol, CUmodule module, CUlibrary library) {
    const std::string section = ".text." + symbol + '\0';
    const std::lock_guard<std::mutex> lock(mutex_);
    const Image* best = nullptr;
    int best_rank = 0;
    for (const auto& [id, image] : images_) {
      const int rank = !image.handle                                       ? 1
                       : image.handle == module || image.handle == library ? 2
                                                                           : 0;
      if (rank < best_rank || image.cubin.find(section) == std::string::npos) continue;
      best = &image;
      best_rank = rank;
    }
    return best ? best->cubin : "";
  }

 private:
  struct Image {
    std::string cubin;
    const void* handle = nullptr;  // a CUmodule or a CUlibrary
  };

  static inline thread_local std::optional<uint32_t> just_loaded_;
  std::mutex mutex_;
  std::map<uint32_t, Image> images_;  // by CUPTI's number, so oldest first
};

Modules& modules = *new Modules;

}  // namespace
