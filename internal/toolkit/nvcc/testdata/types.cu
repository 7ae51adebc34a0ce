// Every kind of parameter.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

enum class Mode : unsigned char { fast, exact };
enum Sign { minus = -1, plus = 1 };
struct Base {
  int rows;
};
struct Node {
  Node* next;
  float value;
};
union Either {
  int i;
  float f;
};
struct Flags {
  int whole;
  unsigned low : 3;
};
struct Large {
  float values[2000];
};
struct Copied {
  __host__ __device__ Copied(const Copied& other) : n(other.n) {}
  int n;
};

namespace geo {
template <class T>
struct Pair {
  T first, second;
};
struct Shape : Base {
  double weights[2][3];
  Pair<short> pad;
  const float* data;
};
}  // namespace geo

__global__ void integers(char a, signed char b, unsigned char c, short d, unsigned short e, int f,
                         unsigned g, long h, unsigned long long i, size_t j, int64_t k, bool l) {}
__global__ void characters(wchar_t w, char16_t s, char32_t l) {}
__global__ void floats(float a, const double b, half c, __nv_bfloat16 d) {}
__global__ void enums(Mode mode, Sign sign) {}
__global__ void vectors(half2 a, __nv_bfloat162 b, float4 c, uchar3 d) {}
__global__ void pointers(const float* __restrict__ x, void* raw, int* const* table,
                         float (*rows)[4]) {}
__global__ void structs(const __grid_constant__ geo::Shape shape, Node list) {}
__global__ void opaque(Either either, Flags flags, int& ref, void (*call)(int), __int128 wide) {}
__global__ void unnamed(int, float arg0, char*) {}
__global__ void large(float* out, Large table) { *out = table.values[threadIdx.x]; }
__global__ void largeUnused(int before, Large table, float after) {}
__global__ void copied(Copied c) {}
template <class... T>
__global__ void pack(T... item) {}
template __global__ void pack(int, float);
