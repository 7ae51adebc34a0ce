// Linked into every library of host functions, whose own copy of the CUDA runtime it uses. Package
// hostcall calls cudakit_run, cudakit_kernel and cudakit_variable. It is compiled for each library,
// so it does without the larger C++ headers.
#include <cuda_runtime_api.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <exception>

#include "call.h"

// hostcall.go declares this too. The message is empty after a success.
struct cudakit_outcome {
  double microseconds;
  unsigned long long value;
  int code;
  char message[2048];
};

extern "C" {
// cuBLAS's header need not be installed, and its library is linked only if these are used.
int cublasCreate_v2(cublasContext**);
int cublasSetStream_v2(cublasContext*, cudaStream_t);

char __cudaInitModule(void** module);
void __real___cudaRegisterFunction(void**, const char*, char*, const char*, int, void*, void*,
                                   void*, void*, int*);
void __real___cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int);
void __real___cudaRegisterManagedVar(void**, void**, char*, const char*, int, size_t, int, int);
}

namespace {

// Thrown when a call cannot be made.
struct Refusal {
  int code;
  char message[200];
};

__attribute__((format(printf, 2, 3), noreturn)) void refuse(int code, const char* format, ...) {
  Refusal refusal{code, ""};
  va_list args;
  va_start(args, format);
  vsnprintf(refusal.message, sizeof refusal.message, format, args);
  va_end(args);
  throw refusal;
}

// Keeps the first failure, from which any others follow.
__attribute__((format(printf, 3, 4))) void fail(cudakit_outcome* outcome, int code,
                                                const char* format, ...) {
  if (outcome->message[0]) return;
  outcome->code = code;
  va_list args;
  va_start(args, format);
  vsnprintf(outcome->message, sizeof outcome->message, format, args);
  va_end(args);
}

bool succeeds(cudakit_outcome* outcome, const char* what, cudaError_t error) {
  if (error != cudaSuccess) {
    fail(outcome, error, "%s %s (%s)", what, cudaGetErrorName(error), cudaGetErrorString(error));
  }
  return error == cudaSuccess;
}

struct Device {
  cudaStream_t stream, non_blocking;
  cublasContext* blas;
};

Device& device_of(const cudakit_call& call) {
  static Device devices[256];
  if (call.ck_device >= 256)
    refuse(cudaErrorInvalidDevice, "device %d is past 255", call.ck_device);
  return devices[call.ck_device];
}

// The runtime knows a kernel or a variable by its address on the host. Those are noted here as the
// library registers them, since a static one has no symbol by which to find it.
struct Registration {
  const char* symbol;
  const void* host;
  void** managed_module;  // null unless host holds the address of a __managed__ variable
  Registration* next;
};
Registration* registrations;

void note(const char* symbol, const void* host, void** managed_module) {
  registrations = new Registration{symbol, host, managed_module, registrations};
}

const Registration* find(const char* symbol, int device, cudakit_outcome* outcome) {
  const Registration* found = registrations;
  while (found && strcmp(found->symbol, symbol) != 0) found = found->next;
  if (!found) {
    fail(outcome, 0, "the library has no kernel or variable %s", symbol);
    return nullptr;
  }
  return succeeds(outcome, "choosing the GPU gave", cudaSetDevice(device)) ? found : nullptr;
}

double now_in_microseconds() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec * 1e-3;
}

void call_and_catch(void (*thunk)(cudakit_call&), cudakit_call& call, cudakit_outcome* outcome) {
  try {
    thunk(call);
  } catch (const Refusal& refusal) {
    fail(outcome, refusal.code, "%s", refusal.message);
  } catch (const std::exception& exception) {
    fail(outcome, 0, "threw an exception: %s", exception.what());
  } catch (const char* text) {
    fail(outcome, 0, "threw an exception: %s", text);
  } catch (...) {
    fail(outcome, 0, "threw an exception that is not a std::exception");
  }
  if (call.ck_status == 0) return;
  if (strcmp(call.ck_status_type, "cudaError_t") == 0) {
    succeeds(outcome, "returned", static_cast<cudaError_t>(call.ck_status));
  } else {
    fail(outcome, 0, "returned the %s %d", call.ck_status_type, call.ck_status);
  }
}

}  // namespace

#include "delayed.h"
#include "held_streams.h"

extern "C" {

void __wrap___cudaRegisterFunction(void** module, const char* host, char* device,
                                   const char* symbol, int limit, void* thread, void* block,
                                   void* block_size, void* grid_size, int* warp_size) {
  note(symbol, host, nullptr);
  __real___cudaRegisterFunction(module, host, device, symbol, limit, thread, block, block_size,
                                grid_size, warp_size);
}

void __wrap___cudaRegisterVar(void** module, char* host, char* device, const char* symbol,
                              int external, size_t size, int constant, int global) {
  note(symbol, host, nullptr);
  __real___cudaRegisterVar(module, host, device, symbol, external, size, constant, global);
}

void __wrap___cudaRegisterManagedVar(void** module, void** host, char* device, const char* symbol,
                                     int external, size_t size, int constant, int global) {
  note(symbol, host, module);
  __real___cudaRegisterManagedVar(module, host, device, symbol, external, size, constant, global);
}

void* cudakit_value(cudakit_call& call, int index, unsigned long size) {
  if (call.ck_sizes[index] != size) {
    refuse(0, "argument %d has %lu bytes, and its parameter %lu", index, call.ck_sizes[index],
           size);
  }
  return call.ck_values[index];
}

void cudakit_wrong_count(cudakit_call& call) {
  refuse(0, "cannot be called with %d arguments", call.ck_count);
}

void* cudakit_stream(cudakit_call& call) {
  if (call.ck_device < 0 || call.ck_stream) return &call.ck_stream;
  Device& device = device_of(call);
  // A blocking stream stays in order with whatever the function puts on the default one.
  const cudaError_t error = device.stream ? cudaSuccess : cudaStreamCreate(&device.stream);
  if (error) refuse(error, "creating its stream gave %s", cudaGetErrorName(error));
  call.ck_stream = device.stream;
  if (call.ck_set_blas_stream) call.ck_set_blas_stream(call);
  return &call.ck_stream;
}

void* cudakit_blas(cudakit_call& call) {
  if (call.ck_device < 0) return &call.ck_blas;
  Device& device = device_of(call);
  if (!device.blas) {
    cublasContext* handle = nullptr;
    if (const int status = cublasCreate_v2(&handle))
      refuse(0, "cublasCreate gave status %d", status);
    device.blas = handle;
    cudaGetLastError();
  }
  call.ck_blas = device.blas;
  call.ck_set_blas_stream = [](cudakit_call& call) {
    const int status = cublasSetStream_v2(call.ck_blas, call.ck_stream);
    if (status) refuse(0, "cublasSetStream gave status %d", status);
  };
  call.ck_set_blas_stream(call);
  return &call.ck_blas;
}

void cudakit_run(void (*thunk)(cudakit_call&), int device, int count, void* const* values,
                 const unsigned long* sizes, int waits, cudakit_outcome* outcome) {
  if (device >= 0) {
    if (!succeeds(outcome, "could not start, as choosing the GPU gave", cudaSetDevice(device)))
      return;
    cudaGetLastError();  // one that an earlier call left on this thread
  }
  cudakit_call call{device, count, values, sizes, nullptr, nullptr, nullptr, nullptr, 0};
  const double start = now_in_microseconds();
  call_and_catch(thunk, call, outcome);
  const cudaError_t unchecked = device >= 0 ? cudaGetLastError() : cudaSuccess;
  const cudaError_t completion = device >= 0 && waits ? cudaDeviceSynchronize() : cudaSuccess;
  outcome->microseconds = now_in_microseconds() - start;
  fflush(stdout);

  if (!succeeds(outcome, "queued GPU work that ended with", completion)) {
    // Whatever the function made of a fault, the caller must learn that the context is lost.
    outcome->code = completion;
  }
  succeeds(outcome, "made a launch or another CUDA call that gave", unchecked);
}

void cudakit_kernel(const char* symbol, int device, cudakit_outcome* outcome) {
  const Registration* found = find(symbol, device, outcome);
  cudaKernel_t kernel = nullptr;
  if (found) succeeds(outcome, "finding the kernel gave", cudaGetKernel(&kernel, found->host));
  outcome->value = reinterpret_cast<unsigned long long>(kernel);
}

void cudakit_variable(const char* symbol, int device, cudakit_outcome* outcome) {
  const Registration* found = find(symbol, device, outcome);
  void* address = nullptr;
  if (found && found->managed_module) {
    __cudaInitModule(found->managed_module);
    address = *static_cast<void* const*>(found->host);
    if (!address) fail(outcome, 0, "the managed variable %s could not be allocated", symbol);
  } else if (found) {
    succeeds(outcome, "finding the variable gave", cudaGetSymbolAddress(&address, found->host));
  }
  outcome->value = reinterpret_cast<unsigned long long>(address);
}

}  // extern "C"
