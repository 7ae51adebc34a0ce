// Takes one timing of a list of steps, by any of the timers in cudakit.h.
#pragma once

#include "cuda_hold.cuh"
#include "cuda_queue.cuh"

namespace cudakit::gpu {

class Sampler final : public ck_sampler {
 public:
  Sampler(Queue& queue, Hold& hold, const ck_steps& setup, const ck_steps& timed, ck_timer timer)
      : queue_(queue), hold_(hold), setup_(setup), timed_(timed), timer_(timer) {}

  ~Sampler() override {
    // After a fault these fail too, and there is no one left to tell.
    cudaSetDevice(queue_.device());
    if (graph_) cudaGraphExecDestroy(graph_);
    if (start_) cudaEventDestroy(start_);
    if (stop_) cudaEventDestroy(stop_);
    cudaGetLastError();
  }

  ck_status prepare() {
    CK_TRY(cudaEventCreate(&start_));
    CK_TRY(cudaEventCreate(&stop_));
    return timer_ == CK_HELD_GRAPH || timer_ == CK_HOST_GRAPH ? capture() : kSuccess;
  }

  ck_status sample(ck_timing* timing) override {
    *timing = {};
    CK_TRY(cudaSetDevice(queue_.device()));
    CK_TRY(queue_.enqueue(setup_));
    return timer_ == CK_HELD_GRAPH || timer_ == CK_EVENTS ? time_on_device(timing)
                                                          : time_on_host(timing);
  }

 private:
  // Capturing also loads every kernel, which behind the holding kernel could deadlock.
  ck_status capture() {
    const cudaStream_t stream = queue_.main_stream();
    CK_TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    ck_status status = queue_.enqueue(timed_);
    cudaGraph_t captured = nullptr;
    const ck_status ended = status_of(cudaStreamEndCapture(stream, &captured));
    if (status.code == 0) status = ended;
    if (status.code == 0) status = status_of(cudaGraphInstantiate(&graph_, captured, 0));
    if (captured) cudaGraphDestroy(captured);
    CK_TRY(status);
    CK_TRY(cudaGraphUpload(graph_, stream));
    return Queue::finish();
  }

  ck_status enqueue_timed() {
    if (!graph_) return queue_.enqueue(timed_);
    return status_of(cudaGraphLaunch(graph_, queue_.main_stream()), CK_AT_LAUNCH);
  }

  ck_status enqueue_between_events() {
    const cudaStream_t stream = queue_.main_stream();
    if (timer_ == CK_HELD_GRAPH) CK_TRY(hold_.hold_stream(stream));
    CK_TRY(cudaEventRecord(start_, stream));
    CK_TRY(enqueue_timed());
    return status_of(cudaEventRecord(stop_, stream));
  }

  ck_status time_on_device(ck_timing* timing) {
    const ck_status queued = enqueue_between_events();
    hold_.release();  // on every path
    CK_TRY(Queue::finish());
    CK_TRY(queued);
    float milliseconds;
    CK_TRY(cudaEventElapsedTime(&milliseconds, start_, stop_));
    *timing = {milliseconds * 1e3, timer_ == CK_HELD_GRAPH && hold_.expired()};
    return kSuccess;
  }

  ck_status time_on_host(ck_timing* timing) {
    CK_TRY(Queue::finish());
    const Stopwatch stopwatch;
    CK_TRY(enqueue_timed());
    const double queued = stopwatch.microseconds();
    CK_TRY(Queue::finish());
    timing->microseconds = timer_ == CK_HOST_ENQUEUE ? queued : stopwatch.microseconds();
    return kSuccess;
  }

  Queue& queue_;
  Hold& hold_;
  const ck_steps setup_, timed_;
  const ck_timer timer_;
  cudaEvent_t start_ = nullptr, stop_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace cudakit::gpu
