// An extension that needs the operators of __half, which PyTorch's build turns off.
#include <ATen/cuda/CUDAContext.h>
#include <cuda_fp16.h>
#include <torch/types.h>

__global__ void square_all(const __half* x, __half* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * x[i];
}

torch::Tensor square(torch::Tensor x, int block = 256) {
  torch::Tensor y = torch::empty_like(x);
  square_all<<<(x.numel() + block - 1) / block, block, 0, at::cuda::getCurrentCUDAStream()>>>(
      reinterpret_cast<__half*>(x.data_ptr<at::Half>()), static_cast<__half*>(y.data_ptr()),
      x.numel());
  return y;
}
