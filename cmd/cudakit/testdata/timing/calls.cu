// Host functions whose true times are known. Each stores 1 in done[0].
#include "spin.cuh"

static void eight_on(cudaStream_t stream, int* done) {
  for (int i = 0; i < 8; ++i) spin<<<1, 1, 0, stream>>>(done, 1);
}

// Eight launches of 1 µs.
void eight(int* done) { eight_on(nullptr, done); }
void eight_on_given_stream(int* done, cudaStream_t stream) { eight_on(stream, done); }
void eight_on_own_stream(int* done) {
  static cudaStream_t own;
  if (!own) cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
  eight_on(own, done);
}

// 10 µs.
void plain(int* done) { spin<<<1, 1>>>(done, 10); }
void waits(int* done) {
  plain(done);
  cudaDeviceSynchronize();
}
void allocates(int* done) {
  void* scratch;
  cudaMalloc(&scratch, 1 << 20);
  plain(done);
  cudaFree(scratch);
}
void leaks(int* done) {
  void* lost;
  cudaMalloc(&lost, 8 << 20);
  plain(done);
}

// 100 µs on average, though most calls take 10.
template <int Period>
void amortised(int* done) {
  static int calls;
  spin<<<1, 1>>>(done, ++calls % Period ? 10 : 10 + 90 * Period);
}
void one_in_2(int* done) { amortised<2>(done); }
void one_in_12(int* done) { amortised<12>(done); }
void one_in_50(int* done) { amortised<50>(done); }
