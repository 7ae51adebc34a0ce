// y = a*x + y, as an ordinary program. cudakit takes the kernel and ignores main.
//
//   cudakit bench examples/saxpy.cu --n 2^20..2^28 --arg a=2
#include <cstdio>
#include <vector>

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
  const int n = 1 << 20;
  const size_t bytes = n * sizeof(float);
  std::vector<float> host(n, 1.0f);
  float *x, *y;
  cudaMalloc(&x, bytes);
  cudaMalloc(&y, bytes);
  cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(y, host.data(), bytes, cudaMemcpyHostToDevice);
  saxpy<<<(n + 255) / 256, 256>>>(n, 2.0f, x, y);
  if (cudaMemcpy(host.data(), y, bytes, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("y[0] = %g\n", host[0]);
}
