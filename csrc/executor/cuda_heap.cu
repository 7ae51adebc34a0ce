// Measures what is left of the heap from which kernels malloc. This has a file to itself, so that
// its code is loaded only for a user's kernel that has a heap already.
#include "cuda_queue.cuh"

namespace cudakit::gpu {
namespace {

// CUDA has no call for this, so one thread takes all that it can, in ever smaller pieces, and gives
// it back. The pieces form a list through their first words.
__global__ void take_all(size_t heap_bytes, int64_t* available) {
  const size_t smallest = heap_bytes / 2048 < 1024 ? 1024 : heap_bytes / 2048;
  void* last = nullptr;
  int64_t total = 0;
  for (size_t bytes = heap_bytes; bytes >= smallest; bytes /= 2) {
    while (void* piece = malloc(bytes)) {
      *static_cast<void**>(piece) = last;
      last = piece;
      total += bytes;
    }
  }
  while (last) {
    void* const before = *static_cast<void**>(last);
    free(last);
    last = before;
  }
  *available = total;
}

}  // namespace

ck_status measure_heap(int64_t* available, int64_t* size) {
  size_t heap_bytes;
  CK_TRY(cudaDeviceGetLimit(&heap_bytes, cudaLimitMallocHeapSize));
  *size = static_cast<int64_t>(heap_bytes);
  int64_t* answer;
  CK_TRY(cudaMalloc(&answer, sizeof *answer));
  take_all<<<1, 1>>>(heap_bytes, answer);
  ck_status status = status_of(cudaGetLastError(), CK_AT_LAUNCH);
  if (status.code == 0) {
    status = status_of(cudaMemcpy(available, answer, sizeof *answer, cudaMemcpyDeviceToHost));
  }
  status_of(cudaFree(answer));
  return status;
}

}  // namespace cudakit::gpu
