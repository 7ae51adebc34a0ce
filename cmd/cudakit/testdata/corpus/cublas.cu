// Products by cuBLAS, whose kernels come with no PTX that could be rewritten.
#include <cublas_v2.h>

#include "common.cuh"

// check: --call 'right_gram,right_gram_own_handle,wrong_gram_handle_without_stream,
//   limited_gram_square' --reference gram_cpu --arg rows=64 --arg cols=64 --n rows*cols
//   --arg y=out:rows*rows
// assumes: limited_gram_square size
// check: --call right_gram_bf16 --reference gram_cpu --arg rows=128 --arg cols=512 --n rows*cols
//   --arg y=out:rows*rows

// The dot product of each row with each row.
void gram_cpu(const double* x, double* y, int rows, int cols) {
  for (int i = 0; i < rows * rows; ++i) {
    y[i] = 0;
    for (int j = 0; j < cols; ++j) y[i] += x[i / rows * cols + j] * x[i % rows * cols + j];
  }
}

cublasStatus_t gram(cublasHandle_t handle, cudaDataType type, const void* x, void* y, int rows,
                    int cols, int depth) {
  const float one = 1, zero = 0;
  return cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, rows, rows, depth, &one, x, type, cols, x,
                      type, cols, &zero, y, type, rows, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

void right_gram(cublasHandle_t handle, const float* x, float* y, int rows, int cols) {
  gram(handle, CUDA_R_32F, x, y, rows, cols, cols);
}
void right_gram_bf16(cublasHandle_t handle, const bf16* x, bf16* y, int rows, int cols) {
  gram(handle, CUDA_R_16BF, x, y, rows, cols, cols);
}
void limited_gram_square(cublasHandle_t handle, const float* x, float* y, int rows, int cols) {
  gram(handle, CUDA_R_32F, x, y, rows, cols, rows);
}

void right_gram_own_handle(const float* x, float* y, int rows, int cols, cudaStream_t stream) {
  static cublasHandle_t handle;
  if (!handle) cublasCreate(&handle);
  cublasSetStream(handle, stream);
  gram(handle, CUDA_R_32F, x, y, rows, cols, cols);
}
void wrong_gram_handle_without_stream(const float* x, float* y, int rows, int cols,
                                      cudaStream_t stream) {
  static cublasHandle_t handle;
  if (!handle) cublasCreate(&handle);
  gram(handle, CUDA_R_32F, x, y, rows, cols, cols);
}
