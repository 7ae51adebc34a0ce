// A program for `cudakit trace`. Its first argument says what it does.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__device__ void wait_for(unsigned long long nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

template <int Microseconds>
__global__ void spin() {
  wait_for(Microseconds * 1000ull);
}

__global__ void empty() {}

__global__ void scale(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= -1.0f;
}

template <int Microseconds>
void launch(int count, cudaStream_t stream = nullptr) {
  for (int i = 0; i < count; ++i) spin<Microseconds><<<1, 1, 0, stream>>>();
}

// From two threads, 20 small launches between 20 large ones. Then 30 from a graph, and 5 that are
// long.
void everything() {
  const auto alternate = [] {
    for (int i = 0; i < 10; ++i) {
      launch<100>(1);
      empty<<<1 << 16, 32>>>();
    }
  };
  std::thread other(alternate);
  alternate();
  other.join();

  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch<10>(3, stream);
  cudaGraph_t graph;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t runnable;
  cudaGraphInstantiate(&runnable, graph);
  for (int i = 0; i < 10; ++i) cudaGraphLaunch(runnable, stream);
  cudaDeviceSynchronize();

  usleep(100000);
  launch<50000>(5);
  int* device;
  int host = 0;
  cudaMalloc(&device, 1 << 20);
  cudaMemset(device, 0, 1 << 20);
  cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
}

// Each child launches one kernel 3 times, and ends in a way of its own.
void children() {
  for (const std::string ending : {"exit", "_exit", "exec", "reset"}) {
    if (fork() == 0) {
      launch<100>(3);
      cudaDeviceSynchronize();
      if (ending == "_exit") _exit(0);
      if (ending == "exec") {
        char name[] = "true";
        char* const arguments[] = {name, nullptr};
        execvp(name, arguments);
      }
      if (ending == "reset") cudaDeviceReset();
      exit(0);
    }
  }
  while (wait(nullptr) > 0) {
  }
}

// Prints the seconds that the launches took.
void repeat(const std::string& what, long count) {
  const int n = 40 << 20;
  float* x;
  cudaMalloc(&x, n * sizeof *x);
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) {
    if (what == "empty") empty<<<1, 1>>>();
    if (what == "scale") scale<<<n / 256, 256>>>(x, n);
    if (what == "queued" || what == "waited") launch<100>(1);
    if (what == "waited") cudaDeviceSynchronize();
  }
  cudaDeviceSynchronize();
  printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

int main(int argc, char** argv) {
  const std::string what = argv[1];
  if (what == "children") {
    children();
    return 0;
  }
  if (what == "everything") {
    everything();
  } else {
    repeat(what, atol(argv[2]));
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
