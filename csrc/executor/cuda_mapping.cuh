// Device memory at a chosen address. Only the driver's interface has that, and the binary must
// start without a driver, so each function is looked up when it is needed.
#pragma once

#include <cuda.h>

#include "cuda_queue.cuh"

// Calls a function of the driver. Its errors have the runtime's numbers.
#define CK_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

namespace cudakit::gpu {

template <typename Function, typename... Args>
ck_status call_driver(const char* name, Args... args) {
  void* function = nullptr;
  CK_TRY(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  if (!function) return {cudaErrorNotSupported, CK_AT_CALL};
  return {reinterpret_cast<Function*>(function)(args...), CK_AT_CALL};
}

inline ck_status unmap(CUdeviceptr address, size_t bytes) {
  CK_TRY(CK_DRIVER(cuMemUnmap, address, bytes));
  return CK_DRIVER(cuMemAddressFree, address, bytes);
}

// Puts memory behind addresses that are reserved.
inline ck_status back(int device, CUdeviceptr address, size_t bytes) {
  CUmemAllocationProp kind = {};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  CUmemGenericAllocationHandle memory;
  CK_TRY(CK_DRIVER(cuMemCreate, &memory, bytes, &kind, 0));
  ck_status status = CK_DRIVER(cuMemMap, address, bytes, 0, memory, 0);
  CK_DRIVER(cuMemRelease, memory);  // it lasts as long as its mapping
  CK_TRY(status);

  const CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  status = CK_DRIVER(cuMemSetAccess, address, bytes, &access, 1);
  if (status.code != 0) CK_DRIVER(cuMemUnmap, address, bytes);
  return status;
}

inline ck_status map(int device, CUdeviceptr address, size_t bytes) {
  CUdeviceptr reserved;
  CK_TRY(CK_DRIVER(cuMemAddressReserve, &reserved, bytes, 0, address, 0));
  // To the driver the address is only a hint.
  const ck_status status = reserved == address ? back(device, address, bytes) : kAddressTaken;
  if (status.code != 0) CK_DRIVER(cuMemAddressFree, reserved, bytes);
  return status;
}

}  // namespace cudakit::gpu
