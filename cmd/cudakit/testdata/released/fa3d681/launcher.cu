__global__ void halve(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / 2;
}
void launch_halve(const float* x, float* y, int n) { halve<<<(n + 255) / 256, 256>>>(x, y, n); }
void halve_cpu(const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] / 2;
}
