// The mean of each pixel's 3x3 neighbourhood, with the edges repeated: straight from global memory,
// and through a tile in shared memory.
//
//   cudakit bench examples/blur.cu --kernel 'blur_direct<float>,blur<float,16>'
//       --arg w=4096 --arg h=4096 --n 'w*h' --block 16x16 --grid 'w/16 x h/16'

template <typename T>
__device__ float pixel(const T* image, int x, int y, int w, int h) {
  return image[size_t(min(max(y, 0), h - 1)) * w + min(max(x, 0), w - 1)];
}

template <typename T>
__global__ void blur_direct(const T* in, T* out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) sum += pixel(in, x + dx, y + dy, w, h);
  }
  out[size_t(y) * w + x] = sum / 9;
}

// The block must be Tile x Tile.
template <typename T, int Tile>
__global__ void blur(const T* in, T* out, int w, int h) {
  __shared__ float tile[Tile + 2][Tile + 2];
  const int left = blockIdx.x * Tile, top = blockIdx.y * Tile;
  for (int row = threadIdx.y; row < Tile + 2; row += Tile) {
    for (int col = threadIdx.x; col < Tile + 2; col += Tile) {
      tile[row][col] = pixel(in, left + col - 1, top + row - 1, w, h);
    }
  }
  __syncthreads();  // threads outside the image leave only after this
  const int x = left + threadIdx.x, y = top + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int dy = 0; dy < 3; ++dy) {
    for (int dx = 0; dx < 3; ++dx) sum += tile[threadIdx.y + dy][threadIdx.x + dx];
  }
  out[size_t(y) * w + x] = sum / 9;
}
