// Variables of every kind, beside tables of the toolkit and the compiler, and ways to use them.
#include <cooperative_groups.h>
#include <cuda_fp8.h>
#include <curand_kernel.h>

#include <cstdio>

struct Limits {
  int count;
  float most;
};

__constant__ float taps[5];
__constant__ float weights[2] = {0, 0.5f};
__constant__ Limits p;
__device__ float table[4][2];
__device__ float* cursor = table[1];
__managed__ double total = 0.0;
namespace ns {
static __device__ unsigned finished = 0;
}

__device__ __noinline__ float tap(int i) { return taps[i]; }
__device__ __noinline__ float through(const float* values, int i) { return values[i]; }

__global__ void filters(float* x) { x[threadIdx.x] = tap(threadIdx.x) * weights[threadIdx.y]; }
__global__ void looksUp(float* x) { x[static_cast<int>(table[threadIdx.x][1])] = p.most; }
__global__ void fills(float* x) { table[threadIdx.x][0] = *x; }
__global__ void counts(float* x) { *x = atomicInc(&ns::finished, gridDim.x); }
__global__ void leaks(const float** x) { x[0] = table[threadIdx.x], x[1] = taps; }
__global__ void passes(float* x) { *x = through(table[threadIdx.y], threadIdx.x) + through(x, 1); }
__global__ void follows(float* x) { *x = *cursor; }
__global__ void prints(float* x) { printf("%f\n", sinf(*x)); }
__global__ void hides(int* x) {
  asm volatile("{ .reg .b32 p; mov.b32 p, 1; st.u32 [%0], p; }" ::"l"(x));
}

__global__ void syncs(__nv_fp8_e4m3* x, __nv_fp8_e5m2 y) { cooperative_groups::this_grid().sync(); }
__global__ void ranks(int* x) { atomicAdd(x, cooperative_groups::this_grid().thread_rank()); }
