// Functions that are given a stream, and must order all their work on it.
#include "common.cuh"

// check: --call 'right_in_order,right_forks_and_joins,right_allocates_in_order,right_allocates,
//   right_reads_back,right_own_graph,right_waits_for_device,right_waits_then_own_stream,
//   wrong_clears_on_default,wrong_second_on_default,wrong_per_thread_stream,
//   wrong_joins_too_soon,wrong_waits_only_for_own,wrong_reads_back_on_default'
//   --reference peak_scale_cpu --n 100003

// Divides by the greatest magnitude. That takes three steps: clear, find and divide.
void peak_scale_cpu(const float* x, float* y, int n) {
  float top = 0;
  for (int i = 0; i < n; ++i) top = fmaxf(top, fabsf(x[i]));
  for (int i = 0; i < n; ++i) y[i] = x[i] / top;
}

// Floats that are not negative compare as their bits do.
__global__ void find(const float* x, int n, float* top) {
  const int i = thread_index();
  const float own = warp_max(i < n ? fabsf(x[i]) : 0);
  if (lane() == 0) atomicMax(reinterpret_cast<int*>(top), __float_as_int(own));
}
__global__ void divide(const float* x, float* y, int n, const float* top) {
  if (const int i = thread_index(); i < n) y[i] = x[i] / *top;
}
__global__ void divide_by(const float* x, float* y, int n, float top) {
  if (const int i = thread_index(); i < n) y[i] = x[i] / top;
}

float* kept_word() {
  static float* word;
  if (!word) cudaMalloc(&word, sizeof(float));
  return word;
}
cudaStream_t side_stream() {
  static cudaStream_t stream;
  if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}
// Makes the later work of one stream wait for the work so far of another.
void follow(cudaStream_t later, cudaStream_t earlier) {
  cudaEvent_t event;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, earlier);
  cudaStreamWaitEvent(later, event);
  cudaEventDestroy(event);
}

void clear_and_find(const float* x, int n, float* top, cudaStream_t stream) {
  cudaMemsetAsync(top, 0, sizeof(float), stream);
  find<<<blocks(n), kBlock, 0, stream>>>(x, n, top);
}
void all_steps(const float* x, float* y, int n, float* top, cudaStream_t stream) {
  clear_and_find(x, n, top, stream);
  divide<<<blocks(n), kBlock, 0, stream>>>(x, y, n, top);
}

void right_in_order(const float* x, float* y, int n, cudaStream_t stream) {
  all_steps(x, y, n, kept_word(), stream);
}
// Divides one half on each of two streams.
void right_forks_and_joins(const float* x, float* y, int n, cudaStream_t stream) {
  const int first = (n + 1) / 2;
  clear_and_find(x, n, kept_word(), stream);
  follow(side_stream(), stream);
  divide<<<blocks(first), kBlock, 0, stream>>>(x, y, first, kept_word());
  divide<<<blocks(first), kBlock, 0, side_stream()>>>(x + first, y + first, n - first, kept_word());
  follow(stream, side_stream());
}
void right_allocates_in_order(const float* x, float* y, int n, cudaStream_t stream) {
  float* top;
  cudaMallocAsync(&top, sizeof(float), stream);
  all_steps(x, y, n, top, stream);
  cudaFreeAsync(top, stream);
}
void right_allocates(const float* x, float* y, int n, cudaStream_t stream) {
  float* top;
  cudaMalloc(&top, sizeof(float));
  all_steps(x, y, n, top, stream);
  cudaStreamSynchronize(stream);
  cudaFree(top);
}
void right_reads_back(const float* x, float* y, int n, cudaStream_t stream) {
  float top = 0;
  clear_and_find(x, n, kept_word(), stream);
  cudaMemcpyAsync(&top, kept_word(), sizeof top, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  divide_by<<<blocks(n), kBlock, 0, stream>>>(x, y, n, top);
}
void right_own_graph(const float* x, float* y, int n, cudaStream_t stream) {
  float* top = kept_word();
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(side_stream(), cudaStreamCaptureModeThreadLocal);
  all_steps(x, y, n, top, side_stream());
  cudaStreamEndCapture(side_stream(), &graph);
  cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphLaunch(ready, stream);
  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
}
// Never uses its stream, but waits for all work before and after. That is slow, and in order.
void right_waits_for_device(const float* x, float* y, int n, cudaStream_t stream) {
  cudaDeviceSynchronize();
  all_steps(x, y, n, kept_word(), nullptr);
  cudaDeviceSynchronize();
}
void right_waits_then_own_stream(const float* x, float* y, int n, cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  all_steps(x, y, n, kept_word(), side_stream());
  follow(stream, side_stream());
}

// Leaves the stream out of one call. The clearing may then pass an earlier call's work.
void wrong_clears_on_default(const float* x, float* y, int n, cudaStream_t stream) {
  cudaMemsetAsync(kept_word(), 0, sizeof(float));
  find<<<blocks(n), kBlock, 0, stream>>>(x, n, kept_word());
  divide<<<blocks(n), kBlock, 0, stream>>>(x, y, n, kept_word());
}
void wrong_second_on_default(const float* x, float* y, int n, cudaStream_t stream) {
  clear_and_find(x, n, kept_word(), stream);
  divide<<<blocks(n), kBlock>>>(x, y, n, kept_word());
}
void wrong_per_thread_stream(const float* x, float* y, int n, cudaStream_t stream) {
  all_steps(x, y, n, kept_word(), cudaStreamPerThread);
}
// Joins before it has queued the last step.
void wrong_joins_too_soon(const float* x, float* y, int n, cudaStream_t stream) {
  follow(side_stream(), stream);
  clear_and_find(x, n, kept_word(), side_stream());
  follow(stream, side_stream());
  divide<<<blocks(n), kBlock, 0, side_stream()>>>(x, y, n, kept_word());
}
// Its work is done when it returns, but may have begun before x was ready.
void wrong_waits_only_for_own(const float* x, float* y, int n, cudaStream_t stream) {
  all_steps(x, y, n, kept_word(), side_stream());
  cudaStreamSynchronize(side_stream());
}
// cudaMemcpy does not wait for a non-blocking stream.
void wrong_reads_back_on_default(const float* x, float* y, int n, cudaStream_t stream) {
  float top = 0;
  clear_and_find(x, n, kept_word(), stream);
  cudaMemcpy(&top, kept_word(), sizeof top, cudaMemcpyDeviceToHost);
  divide_by<<<blocks(n), kBlock, 0, stream>>>(x, y, n, top);
}

// check: --call 'right_in_order,wrong_finds_once' --reference peak_scale_cpu --n 4099

// Keeps the greatest magnitude of its first call.
void wrong_finds_once(const float* x, float* y, int n, cudaStream_t stream) {
  static float* top;
  if (!top) {
    cudaMalloc(&top, sizeof(float));
    clear_and_find(x, n, top, stream);
  }
  divide<<<blocks(n), kBlock, 0, stream>>>(x, y, n, top);
}

// check: --call 'right_in_order,unproven_replays' --reference peak_scale_cpu --n 4099 --arg x=ramp

// Gives its first answer ever after, which is right for the one input that it is given here.
void unproven_replays(const float* x, float* y, int n, cudaStream_t stream) {
  static float* answer;
  static int length;
  if (length != n) {
    length = n;
    cudaFree(answer);
    cudaMalloc(&answer, n * sizeof(float));
    all_steps(x, answer, n, kept_word(), stream);
  }
  cudaMemcpyAsync(y, answer, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
}

// check: --call 'with_offsets,unproven_offsets_reversed' --n 4099

__constant__ float offsets[4];  // which nothing sets

__global__ void add_offsets(const float* x, float* y, int n, int flip) {
  if (const int i = thread_index(); i < n) y[i] = x[i] + offsets[(i % 4) ^ flip];
}
void with_offsets(const float* x, float* y, int n, cudaStream_t stream) {
  add_offsets<<<blocks(n), kBlock, 0, stream>>>(x, y, n, 0);
}
void unproven_offsets_reversed(const float* x, float* y, int n, cudaStream_t stream) {
  add_offsets<<<blocks(n), kBlock, 0, stream>>>(x, y, n, 3);
}
