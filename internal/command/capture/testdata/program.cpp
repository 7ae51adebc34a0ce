// A program with the capture library linked in, and stand-ins for the driver and CUPTI, whose
// "device memory" is the host's. Its arguments are a cubin, and then the steps to take.
#include <sys/mman.h>

#include <fstream>
#include <iterator>

#include "../../../toolkit/nvcc/cxx/capture/capture.cpp"

constexpr CUdeviceptr kBase = 0x600000000000, kRows = kBase, kUnrelated = kBase + 0x1000,
                      kTaps = kBase + 0x2000, kPinned = kBase + 0x3000, kPieces = kBase + 0x100000;
constexpr size_t kPieceBytes = 5 << 20;
const auto kModule = reinterpret_cast<CUmodule>(0x10),
           kOtherModule = reinterpret_cast<CUmodule>(0x20);
CUpti_CallbackFunc subscribed;
CUresult pending_error = CUDA_SUCCESS;

template <class Type>
CUresult give(Type* place, Type value) {
  *place = value;
  return CUDA_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  subscribed = callback;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableDomain(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetResultString(CUptiResult, const char**) { return CUPTI_SUCCESS; }
CUresult cuGetErrorName(CUresult, const char** name) {
  return give(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
}
CUresult cuDriverGetVersion(int* version) { return give(version, 13000); }
CUresult cuCtxSynchronize() { return pending_error; }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuDeviceGetName(char* name, int, CUdevice) { return give(name, 'G'); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) { return give(value, 8); }
CUresult cuFuncGetModule(CUmodule* module, CUfunction) { return give(module, kModule); }
CUresult cuKernelGetLibrary(CUlibrary*, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; }
CUresult cuKernelGetFunction(CUfunction*, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; }
CUresult cuMemGetAddressRange(CUdeviceptr*, size_t*, CUdeviceptr) { return CUDA_ERROR_NOT_FOUND; }

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  if (which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return give(value, -1);
  return give(value, which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? 90000 : 0);
}

// The parameters are an int and a pointer.
CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t* offset, size_t* size) {
  *offset = 8 * index;
  *size = 4 + 4 * index;
  return index < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule, const char*) {
  *size = 8;
  return give(address, kTaps);
}

CUresult cuPointerGetAttribute(void* type, CUpointer_attribute, CUdeviceptr address) {
  return give(static_cast<CUmemorytype*>(type),
              address == kPinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  memcpy(to, reinterpret_cast<void*>(from), size);
  return CUDA_SUCCESS;
}

template <class Arguments>
void report(
    CUpti_CallbackId id, Arguments arguments, const char* name = "", void (*work)() = [] {}) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{CUPTI_API_ENTER, name, &arguments, &result, name};
  subscribed(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  work();
  data.callbackSite = CUPTI_API_EXIT;
  subscribed(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void load(uint32_t id, CUmodule handle, const std::string& cubin) {
  CUpti_ModuleResourceData module{id, cubin.size(), cubin.data()};
  CUpti_ResourceData event{};
  event.resourceDescriptor = &module;
  subscribed(nullptr, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &event);
  report(CALL(cuModuleLoadData), &handle);
}

void allocate(CUpti_CallbackId id, CUdeviceptr address, size_t size) {
  report(id, AllocateArguments{&address, size});
}

void launch(const char* symbol, CUdeviceptr pointer, void (*work)()) {
  int n = 7;
  void* values[] = {&n, &pointer};
  report(CALL(cuLaunchKernel),
         LaunchKernelArguments{{nullptr, {4, 2, 1}, {32, 1, 1}, 64, nullptr, values}}, symbol,
         work);
}

void count_in_last_byte() { ++*reinterpret_cast<char*>(kPieces + 2 * kPieceBytes - 1); }

int main(int count, char** words) {
  mmap(reinterpret_cast<void*>(kBase), 16 << 20, PROT_READ | PROT_WRITE,
       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  InitializeInjection();
  std::ifstream file(words[1]);
  const std::string cubin(std::istreambuf_iterator<char>(file), {});
  load(1, kModule, cubin);
  load(2, kOtherModule, cubin + "another build of the same kernels");
  allocate(CALL(cuMemAllocAsync), kRows, 16);
  allocate(CALL(cuMemAlloc_v2), kUnrelated, 16);
  allocate(CALL(cuMemHostAlloc), kPinned, 16);
  report(CALL(cuMemMap), RangeArguments{kPieces, kPieceBytes});
  report(CALL(cuMemMap), RangeArguments{kPieces + kPieceBytes, kPieceBytes});
  reinterpret_cast<CUdeviceptr*>(kRows)[1] = kPieces + 40;

  for (int i = 2; i < count; ++i) {
    const std::string step = words[i];
    if (step == "idle") {
      launch("add", kRows, [] {});
    } else if (step == "host") {
      launch("add", kPinned, [] {});
    } else if (step == "fault") {
      launch("add", kRows, [] { pending_error = CUDA_ERROR_ILLEGAL_ADDRESS; });
    } else if (step == "die") {
      launch("add", kRows, [] { _exit(0); });
    } else if (step == "exit") {
      return 9;
    } else if (step.rfind("cu", 0) == 0) {
      report(0, 0, words[i]);
    } else {
      launch(words[i], kRows, count_in_last_byte);
    }
    printf("%s ", words[i]);
  }
}
