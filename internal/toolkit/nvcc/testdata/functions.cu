// Host functions of every kind, in a program with a main of its own.
#include <cstdlib>
#include <string>
#include <vector>

struct Extent {
  int rows;
};
struct Shape : Extent {
  double scale;
  static int made;
};
struct Launcher {
  static void run(short* x) {}
};

__constant__ float taps[4];
__global__ void fill(float* x) { *x = taps[0]; }
__device__ float twice(float x) { return 2 * x; }
template <class T, int N>
__global__ void tiled(T* x) {}

static void hidden(float* x, int n = 4, cudaStream_t stream = nullptr) {
  fill<<<1, n, 0, stream>>>(x);
}
inline void fill(const float* __restrict__ x, size_t n) {}
extern "C" cudaError_t plain(unsigned long long seed, bool) { return cudaSuccess; }

namespace ns {
template <class T, int N = 16>
void launch(T* x, const Shape& shape) {
  tiled<T, N><<<1, 1>>>(x);
}
namespace {
void gamma(long* x) {}
}  // namespace
}  // namespace ns

void over(float* x) {}
void over(float* x, int n) {}
void labelled(int* x, const std::string& label = "none");
void labelled(int* x, const std::string& label) {}

void takesVector(std::vector<float> values) {}
void takesReference(int& count) {}
void takesCallback(void (*callback)()) {}

void elsewhere(float* x, int n);
void needsElsewhere(float* x) { elsewhere(x, 1); }

int main() {
  needsElsewhere(nullptr);
  std::abort();
}
