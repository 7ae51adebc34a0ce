// The sum of an array, added to *total with atomics: one for each warp, or one for each block.
//
//   cudakit bench examples/reduce.cu --kernel sum_warps,sum_blocks --n 2^22 --arg total=zeros:1
//       --shared 'sum_blocks=block/32*4' --grid sum_blocks=1024

// Each thread's share of the array, summed over its warp. The block must be whole warps.
__device__ float warp_sum(const float* x, size_t n) {
  float sum = 0;
  const size_t stride = size_t(gridDim.x) * blockDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) sum += x[i];
  for (int gap = warpSize / 2; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
  return sum;
}

__global__ void sum_warps(const float* x, float* total, size_t n) {
  const float sum = warp_sum(x, n);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

// It needs a float of dynamic shared memory for each warp.
__global__ void sum_blocks(const float* x, float* total, size_t n) {
  extern __shared__ float of_warp[];
  float sum = warp_sum(x, n);
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < blockDim.x / warpSize; ++warp) sum += of_warp[warp];
  atomicAdd(total, sum);
}
