// y = a*x + b on vectors of any width, with a and b in a struct passed by value.
//
//   cudakit bench examples/axpb.cu --kernel 'axpb<half,2>' --n 2^24 --arg line.a=2 --arg line.b=1
#include <cuda_fp16.h>

#include <cstdint>

namespace vec {

struct Line {
  float a, b;
};

// Aligned to its size, so that it moves in one access.
template <typename T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T lane[Width];
};

template <typename T, int Width>
__global__ void axpb(Line line, const Pack<T, Width>* x, Pack<T, Width>* y, std::int64_t count) {
  const std::int64_t i = std::int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Pack<T, Width> pack = x[i];
  for (T& value : pack.lane) value = line.a * static_cast<float>(value) + line.b;
  y[i] = pack;
}

}  // namespace vec
