#pragma once

#include <cstring>
#include <iterator>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "memory.h"
#include "modules.h"

#if CUDA_VERSION < 12050
#error "capturing a launch needs CUDA 12.5 or later"
#endif

namespace {

void check(CUresult result, const char* what) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw std::runtime_error(std::string(what) + " failed with " +
                           (name ? name : "an unknown error"));
}

bool is_launch(CUpti_CallbackId id) {
  return id == CALL(cuLaunchKernel) || id == CALL(cuLaunchKernel_ptsz) ||
         id == CALL(cuLaunchKernelEx) || id == CALL(cuLaunchKernelEx_ptsz) ||
         id == CALL(cuLaunchCooperativeKernel) || id == CALL(cuLaunchCooperativeKernel_ptsz);
}

// Launch is a call that is about to launch a kernel.
class Launch {
 public:
  Launch(const char* symbol, CUpti_CallbackId id, const void* params) : symbol_(symbol) {
    if (id == CALL(cuLaunchKernelEx) || id == CALL(cuLaunchKernelEx_ptsz)) {
      const auto& call = as<LaunchExArguments>(params);
      config_ = *call.config;
      function_ = call.function;
      values_ = call.values;
      extra_ = call.extra;
    } else {
      const auto& call = as<LaunchArguments>(params);
      config_ = {call.grid[0],  call.grid[1],  call.grid[2],     call.block[0],
                 call.block[1], call.block[2], call.shared_bytes};
      function_ = call.function;
      values_ = call.values;
      cooperative_ = id != CALL(cuLaunchKernel) && id != CALL(cuLaunchKernel_ptsz);
      if (!cooperative_) extra_ = as<LaunchKernelArguments>(params).extra;
    }
    int driver = 0;
    cuDriverGetVersion(&driver);
    if (driver < 12050) throw std::runtime_error("capturing needs driver 555 or later");
    check(cuCtxSynchronize(), "the program's earlier work");
    load();
  }

  // Returns the JSON that process.go reads as a description.
  std::string describe() const {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out << "{\"grid\":[" << config_.gridDimX << ',' << config_.gridDimY << ',' << config_.gridDimZ
        << "],\"block\":[" << config_.blockDimX << ',' << config_.blockDimY << ','
        << config_.blockDimZ << "],\"shared_bytes\":" << config_.sharedMemBytes;
    write_attributes(out);
    write_device(out);
    const std::vector<Param> params = read_params();
    write_list(out, "params", params, [&](const Param& param) {
      out << "{\"offset\":" << param.offset;
      write_list(out, "bytes", param.bytes, [&](unsigned char byte) { out << int{byte}; });
      out << '}';
    });
    write_list(out, "allocations", live_allocations(params), [&](const Range& range) {
      out << "{\"address\":" << range.address << ",\"size\":" << range.size << std::boolalpha
          << ",\"piece\":" << range.is_piece << ",\"host\":" << range.is_host << '}';
    });
    write_list(out, "textures", memory.textures(), [&](uint64_t handle) { out << handle; });
    out << '}';
    return out.str();
  }

  std::string code() const {
    std::string cubin = modules.find(symbol_, module_, library_);
    if (cubin.empty()) throw std::runtime_error("CUPTI did not show the kernel's code");
    return cubin;
  }

  // Returns "ADDRESS SIZE", or "" if the driver hides the variable.
  std::string variable(const std::string& symbol) const {
    CUdeviceptr address = 0;
    size_t size = 0;
    if (cuModuleGetGlobal(&address, &size, module_, symbol.c_str()) != CUDA_SUCCESS) return "";
    return std::to_string(address) + ' ' + std::to_string(size);
  }

 private:
  struct Param {
    size_t offset;
    std::string bytes;
  };
  struct Range {
    CUdeviceptr address;
    size_t size;
    bool is_piece, is_host;
  };

  // A launch takes a CUkernel in place of a CUfunction, and may be the first to need its module.
  void load() {
    if (cuFuncGetModule(&module_, function_) == CUDA_SUCCESS) return;
    const auto kernel = reinterpret_cast<CUkernel>(function_);
    check(cuKernelGetLibrary(&library_, kernel), "finding the kernel's library");
    check(cuKernelGetFunction(&function_, kernel), "loading the kernel");
    check(cuFuncGetModule(&module_, function_), "finding the kernel's module");
    modules.name_just_loaded(module_);
  }

  std::vector<Param> read_params() const {
    const char* packed = nullptr;
    size_t packed_size = 0;
    for (void** option = extra_; option && option[0] != CU_LAUNCH_PARAM_END; option += 2) {
      if (option[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<char*>(option[1]);
      if (option[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) packed_size = as<size_t>(option[1]);
    }
    std::vector<Param> params;
    for (size_t offset = 0, size = 0;;) {
      const CUresult result = cuFuncGetParamInfo(function_, params.size(), &offset, &size);
      if (result == CUDA_ERROR_INVALID_VALUE) return params;  // there are no more
      check(result, "finding the kernel's parameters");
      std::string bytes(size, '\0');
      if (values_) {
        memcpy(bytes.data(), values_[params.size()], size);
      } else if (packed && offset < packed_size) {
        memcpy(bytes.data(), packed + offset, std::min(size, packed_size - offset));
      }
      params.push_back({offset, bytes});
    }
  }

  // Adds what the parameters point to and no call of this process allocated, such as another
  // process's memory or another module's variable. Leaves out what the driver no longer knows.
  static std::vector<Range> live_allocations(const std::vector<Param>& params) {
    Memory::Allocations all = memory.allocations();
    for (const Param& param : params) {
      for (size_t i = 0; i + sizeof(CUdeviceptr) <= param.bytes.size(); i += sizeof(CUdeviceptr)) {
        CUdeviceptr word = 0, base = 0;
        size_t size = 0;
        memcpy(&word, &param.bytes[i], sizeof word);
        if (cuMemGetAddressRange(&base, &size, word) != CUDA_SUCCESS) continue;
        const auto next = all.lower_bound(base + size);
        const bool known =
            next != all.begin() && std::prev(next)->first + std::prev(next)->second.size > base;
        if (!known) all[base] = {size, false};
      }
    }
    std::vector<Range> live;
    for (const auto& [address, allocation] : all) {
      CUmemorytype type{};
      if (cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS) {
        live.push_back({address, allocation.size, allocation.is_piece, type == CU_MEMORYTYPE_HOST});
      }
    }
    return live;
  }

  int attribute(CUfunction_attribute which) const {
    int value = 0;
    check(cuFuncGetAttribute(&value, which, function_), "reading the kernel's attributes");
    return value;
  }

  void write_attributes(std::ostream& out) const {
    std::vector<int> cluster = {attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                                attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                                attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
    bool cooperative = cooperative_;
    std::map<int, int> of_launch;
    for (unsigned i = 0; i < config_.numAttrs; ++i) {
      const CUlaunchAttributeValue& value = config_.attrs[i].value;
      switch (config_.attrs[i].id) {
        case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
          cooperative = value.cooperative;
          break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
          cluster.assign({static_cast<int>(value.clusterDim.x),
                          static_cast<int>(value.clusterDim.y),
                          static_cast<int>(value.clusterDim.z)});
          break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
        case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
          of_launch[config_.attrs[i].id] = as<int>(&value);
          break;
        default:  // events, priorities and the like belong to the program's streams
          break;
      }
    }
    constexpr int kDefaultSharedBytes = 48 << 10;
    const std::pair<CUfunction_attribute, int> defaults[] = {
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
         kDefaultSharedBytes - attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)},
        {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_SHAREDMEM_CARVEOUT_DEFAULT},
        {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 0},
        {CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 0}};
    std::map<int, int> of_function;
    for (const auto& [which, unset] : defaults) {
      if (attribute(which) != unset) of_function[which] = attribute(which);
    }
    out << ",\"cooperative\":" << std::boolalpha << cooperative;
    write_list(out, "cluster", cluster, [&](int size) { out << size; });
    const auto write_pair = [&](const auto& pair) {
      out << '"' << pair.first << "\":" << pair.second;
    };
    write_list(out, "launch_attributes", of_launch, write_pair, "{}");
    write_list(out, "function_attributes", of_function, write_pair, "{}");
  }

  static void write_device(std::ostream& out) {
    CUdevice device = 0;
    char name[256] = {};
    int major = 0, minor = 0, driver = 0;
    check(cuCtxGetDevice(&device), "finding the GPU");
    cuDeviceGetName(name, sizeof name - 1, device);
    cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    cuDriverGetVersion(&driver);
    out << ",\"device\":{\"name\":\"" << name << "\",\"arch\":\"sm_" << major << minor
        << "\",\"driver\":" << driver << "},\"ordinal\":" << device;
  }

  template <class Items, class Write>
  static void write_list(std::ostream& out, const char* key, const Items& items, Write write,
                         const char* brackets = "[]") {
    out << ",\"" << key << "\":" << brackets[0];
    const char* separator = "";
    for (const auto& item : items) {
      out << std::exchange(separator, ",");
      write(item);
    }
    out << brackets[1];
  }

  std::string symbol_;
  CUlaunchConfig config_{};
  bool cooperative_ = false;
  CUfunction function_ = nullptr;
  CUmodule module_ = nullptr;
  CUlibrary library_ = nullptr;
  void** values_ = nullptr;
  void** extra_ = nullptr;
};

}  // namespace
