// A PyTorch extension. cudakit calls its own entry, so the launch is checked with the kernel.
//
//   cudakit check examples/rms_norm.cu --call rms_norm --reference examples/ref.py:rms_norm
//       --inputs examples/ref.py:inputs --arg rows=1,7,4096
#include <c10/cuda/CUDAStream.h>
#include <torch/extension.h>

constexpr int kThreads = 256;

// One block normalises one row.
__global__ void normalize_rows(const float* x, const float* weight, float* y, int cols, float eps) {
  __shared__ float warp_sums[kThreads / 32];
  x += size_t(blockIdx.x) * cols;
  y += size_t(blockIdx.x) * cols;

  float sum = 0;
  for (int col = threadIdx.x; col < cols; col += kThreads) sum += x[col] * x[col];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();

  float total = 0;
  for (float warp_sum : warp_sums) total += warp_sum;
  const float scale = rsqrtf(total / cols + eps);
  for (int col = threadIdx.x; col < cols; col += kThreads) y[col] = x[col] * scale * weight[col];
}

torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight, float eps = 1e-6f) {
  TORCH_CHECK(x.dim() == 2 && weight.numel() == x.size(1), "weight must match the rows of x");
  x = x.contiguous();
  weight = weight.contiguous();
  torch::Tensor y = torch::empty_like(x);
  normalize_rows<<<x.size(0), kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), weight.data_ptr<float>(), y.data_ptr<float>(), x.size(1), eps);
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("rms_norm", &rms_norm); }
