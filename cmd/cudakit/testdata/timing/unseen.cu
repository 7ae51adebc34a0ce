// 200 µs of work that the GPU starts by itself, and CUPTI may not record. It needs -rdc=true.
#include "spin.cuh"

__device__ int turns;

__global__ void turn(int* done, cudaGraphConditionalHandle again) {
  wait_us(50);
  *done = 1;
  turns = (turns + 1) % 4;
  cudaGraphSetConditional(again, turns != 0);
}

__global__ void launch_graph(cudaGraphExec_t graph) {
  cudaGraphLaunch(graph, cudaStreamGraphTailLaunch);
}

__global__ void launch_child(int* done) { spin<<<1, 1, 0, cudaStreamTailLaunch>>>(done, 200); }

// Each function keeps its graphs, which write here, as done may differ from call to call.
static int* kept() {
  static int* place;
  if (!place) cudaMalloc(&place, sizeof *place);
  return place;
}

template <typename Launches>
static cudaGraphExec_t capture(cudaStream_t stream, Launches launches) {
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  launches();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&ready, graph, cudaGraphInstantiateFlagDeviceLaunch);
  cudaGraphUpload(ready, stream);
  return ready;
}

void while_node(int* done, cudaStream_t stream) {
  static cudaGraphExec_t ready;
  if (!ready) {
    int* const place = kept();
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphCreate(&graph, 0);
    cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                     cudaGraphCondAssignDefault);
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
#if CUDART_VERSION >= 13000
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
#else
    cudaGraphAddNode(&node, graph, nullptr, 0, &loop);
#endif
    cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                  cudaStreamCaptureModeRelaxed);
    turn<<<1, 1, 0, stream>>>(place, loop.conditional.handle);
    cudaStreamEndCapture(stream, nullptr);
    cudaGraphInstantiateWithFlags(&ready, graph, 0);
  }
  cudaGraphLaunch(ready, stream);
  spin<<<1, 1, 0, stream>>>(done, 0);
}

void while_node_and_wait(int* done, cudaStream_t stream) {
  while_node(done, stream);
  cudaStreamSynchronize(stream);
}

void device_graph(int* done, cudaStream_t stream) {
  static cudaGraphExec_t parent;
  if (!parent) {
    int* const place = kept();
    const auto child = capture(stream, [&] { spin<<<1, 1, 0, stream>>>(place, 200); });
    parent = capture(stream, [&] { launch_graph<<<1, 1, 0, stream>>>(child); });
  }
  spin<<<1, 1, 0, stream>>>(done, 0);
  cudaGraphLaunch(parent, stream);
}

void child_kernel(int* done, cudaStream_t stream) { launch_child<<<1, 1, 0, stream>>>(done); }
