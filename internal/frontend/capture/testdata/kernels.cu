// Go plays these kernels in the tests, so only their declarations matter.
#ifndef EDITED
#define EDITED 0
#endif

__device__ int edited = EDITED;
__constant__ float weight = 1;
__device__ float total;
__device__ float* to_total = &total;

namespace {
#ifndef REORDERED
template <typename T>
__global__ void __launch_bounds__(512) axpy(int n, T a, const T* x, T* y) {
#else
template <typename T>
__global__ void axpy(T* y, const T* x, T a, size_t n, int extra) {
#endif
  y[n] = a * x[n] + edited;
}
}  // namespace

struct Vectors {
  const float* in;
  float* out;
};

__global__ void follow(const Vectors* v, int n) { v->out[n] = v->in[n] + edited; }

#ifndef POINT
#define POINT float2
#endif
__global__ void shift(POINT* points) {}

extern "C" __global__ void packed(Vectors v) {}

__global__ void tally(const float* x, int n) {
  static int calls;
  *to_total += total + weight * x[n] + edited + calls++;
  {
    static int calls;
    total = calls++;
  }
}

#ifndef REORDERED
void launch() { axpy<float><<<1, 1>>>(0, 0, nullptr, nullptr); }
#endif
