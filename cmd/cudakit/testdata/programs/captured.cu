// Kernels that find their data in different ways. With any argument but "plain", it launches those
// that cannot be captured.
#include <cooperative_groups.h>
#include <cstdio>
#include <string>
#include <thread>

constexpr int n = 1 << 16;
struct Row {
  const float* values;
  int length;
};
__constant__ float taps[2];
__device__ float* hidden;
namespace {
__device__ int calls;
}

__global__ void fill(float* x, float first) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = first + i % 97 / 7.0f;
}
__global__ void gather(const Row* rows, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] += rows[i % 2].values[i % rows[i % 2].length];
}
__global__ void gather_twice(const Row* rows, float* out) {
  out[threadIdx.x] = 2 * rows[0].values[threadIdx.x];
}
__global__ void variables() {
  static int own;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  hidden[i] = hidden[i] * taps[0] + taps[1];
  if (i == 0) calls += ++own;
}
__global__ void clustered(float* out) {
  extern __shared__ float tile[];
  tile[20000 + threadIdx.x] = cooperative_groups::this_grid().size();
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = tile[20000];
#if __CUDA_ARCH__ >= 900
  out[blockIdx.x * blockDim.x + threadIdx.x] += cooperative_groups::this_cluster().block_rank();
#endif
}
__global__ void cooperative(const float* x, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i];
  cooperative_groups::this_grid().sync();
  out[1024 + i] = out[1023 - i];
}
__global__ void total(const float* x, float* out) {
  atomicAdd(out + threadIdx.x % 8, x[blockIdx.x * blockDim.x + threadIdx.x]);
}
__global__ void queue(int* out) {
  out[1 + atomicAdd(out, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}
__global__ void textured(cudaTextureObject_t t, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(t, threadIdx.x);
}
__global__ void from_host(const float* x, float* out) { out[threadIdx.x] = x[threadIdx.x] + 1; }
__global__ void in_graph(float* out) { out[threadIdx.x] += 1; }

int main(int, char** argv) {
  const std::string mode = argv[1];
  float *a, *b, *out, *unrelated;
  cudaMalloc(&a, n * sizeof(float));
  cudaMallocAsync(&b, n * sizeof(float), 0);
  cudaMalloc(&out, (n + 1) * sizeof(float));
  cudaMalloc(&unrelated, 64 << 20);
  cudaMemset(out, 0, (n + 1) * sizeof(float));
  fill<<<n / 256, 256>>>(a, 1);
  fill<<<n / 256, 256>>>(b, 200);
  puts("started");
  if (mode == "plain") {
    const Row rows[] = {{a, n}, {b, 1000}};
    Row* stored;
    cudaMalloc(&stored, sizeof rows);
    cudaMemcpy(stored, rows, sizeof rows, cudaMemcpyHostToDevice);
    gather_twice<<<1, 32>>>(stored, out);
    std::thread([&] {
      for (int i = 0; i < 300; ++i) gather<<<n / 256, 256>>>(stored, out);
    }).join();
    const float values[] = {3, 4};
    cudaMemcpyToSymbol(taps, values, sizeof values);
    cudaMemcpyToSymbol(hidden, &a, sizeof a);
    for (int i = 0; i < 2; ++i) variables<<<n / 256, 256>>>();
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    cudaFuncSetAttribute(clustered, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000);
    cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {2, 1, 1};
    const cudaLaunchConfig_t config{8, 128, 90000, 0, &cluster, device.major >= 9};
    cudaLaunchKernelEx(&config, clustered, out);
    void* arguments[] = {&a, &out};
    cudaLaunchCooperativeKernel(reinterpret_cast<void*>(cooperative), 4, 256, arguments);
    total<<<n / 256, 256>>>(b, out);
    cudaMemset(out, 0, sizeof(int));
    queue<<<n / 256, 256>>>(reinterpret_cast<int*>(out));
  } else {
    cudaResourceDesc resource{cudaResourceTypeLinear};
    resource.res.linear = {a, cudaCreateChannelDesc<float>(), n * sizeof(float)};
    const cudaTextureDesc sampling{};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    textured<<<1, 32>>>(texture, out);
    float* pinned;
    cudaMallocHost(&pinned, 128);
    for (int i = 0; i < 32; ++i) pinned[i] = i;
    from_host<<<1, 32>>>(pinned, out);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    in_graph<<<1, 32, 0, stream>>>(out);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    cudaGraphLaunch(instance, stream);
  }
  const cudaError_t error = cudaDeviceSynchronize();
  printf("ended: %s\n", cudaGetErrorName(error == cudaSuccess ? cudaGetLastError() : error));
}
