// Part of runtime.cpp. Calls a function while some streams are held back, so that work which is not
// in order with the function's own stream surely runs too early or too late.
#include <pthread.h>
#include <unistd.h>

// hostcall/held.go declares these too.
struct cudakit_copy {
  void* dst;
  const void* src;
  unsigned long bytes;
};
struct cudakit_hold {  // its copies follow it
  void (*thunk)(cudakit_call&);
  // If set, the function's stream is held, and the copies are queued on it before the call. If not,
  // all other streams are held, and the copies follow the call.
  unsigned long own_stream;
  unsigned long microseconds, count;
};

extern "C" {
cudaError_t __real_cudaStreamCreateWithFlags(cudaStream_t*, unsigned);
cudaError_t __real_cudaStreamCreateWithPriority(cudaStream_t*, unsigned, int);
cudaError_t __real_cudaStreamDestroy(cudaStream_t);
}

namespace {

// The streams that the user's code has made with flags, and so perhaps as non-blocking ones.
struct SideStream {
  cudaStream_t stream;
  SideStream* next;
};
SideStream* side_streams;
cudaEvent_t side_streams_await;  // null unless they are being held
pthread_mutex_t side_streams_mutex = PTHREAD_MUTEX_INITIALIZER;

struct SideStreamsLock {
  SideStreamsLock() { pthread_mutex_lock(&side_streams_mutex); }
  ~SideStreamsLock() { pthread_mutex_unlock(&side_streams_mutex); }
};

cudaError_t add_side_stream(cudaError_t created, const cudaStream_t* stream) {
  if (created != cudaSuccess) return created;
  const SideStreamsLock lock;
  side_streams = new SideStream{*stream, side_streams};
  return side_streams_await ? cudaStreamWaitEvent(*stream, side_streams_await) : cudaSuccess;
}

void require(cudaError_t error) {
  if (error) refuse(error, "holding the streams gave %s", cudaGetErrorName(error));
}

// HeldCall lasts for one call.
class HeldCall {
 public:
  HeldCall() = default;
  HeldCall(const HeldCall&) = delete;

  ~HeldCall() {
    const SideStreamsLock lock;
    side_streams_await = nullptr;
    if (opened_) cudaEventDestroy(opened_);
    if (gate_) __real_cudaStreamDestroy(gate_);
  }

  void run(const cudakit_hold& hold, cudakit_call& call) {
    // Like PyTorch's streams, this one does not wait for the default stream, nor that for it. It is
    // never destroyed, since the function may keep it.
    cudaStream_t& stream = device_of(call).non_blocking;
    if (!stream) require(__real_cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    call.ck_stream = stream;
    close_gate(hold.microseconds);
    if (hold.own_stream) {
      require(cudaStreamWaitEvent(stream, opened_));
      copy(hold, stream);
      hold.thunk(call);
    } else {
      hold_other_streams();
      hold.thunk(call);
      require(cudaStreamSynchronize(stream));
      copy(hold, stream);
    }
  }

 private:
  // The gate opens by itself, so a function that waits for the device is only slowed.
  void close_gate(unsigned long microseconds) {
    const cudaHostFn_t sleep = [](void* time) { usleep(reinterpret_cast<size_t>(time)); };
    require(__real_cudaStreamCreateWithFlags(&gate_, cudaStreamNonBlocking));
    require(cudaEventCreateWithFlags(&opened_, cudaEventDisableTiming));
    require(cudaLaunchHostFunc(gate_, sleep, reinterpret_cast<void*>(microseconds)));
    require(cudaEventRecord(opened_, gate_));
  }

  // Every blocking stream waits for the legacy one, whoever made it.
  void hold_other_streams() {
    require(cudaStreamWaitEvent(cudaStreamLegacy, opened_));
    const SideStreamsLock lock;
    side_streams_await = opened_;
    for (const SideStream* side = side_streams; side; side = side->next) {
      require(cudaStreamWaitEvent(side->stream, opened_));
    }
  }

  static void copy(const cudakit_hold& hold, cudaStream_t stream) {
    const auto* copies = reinterpret_cast<const cudakit_copy*>(&hold + 1);
    for (const cudakit_copy* c = copies; c < copies + hold.count; ++c) {
      require(cudaMemcpyAsync(c->dst, c->src, c->bytes, cudaMemcpyDefault, stream));
    }
  }

  cudaStream_t gate_ = nullptr;
  cudaEvent_t opened_ = nullptr;
};

}  // namespace

extern "C" {

// Takes a function's arguments, and then a cudakit_hold.
void cudakit_held_thunk(cudakit_call& call) {
  call.ck_count -= 1;
  HeldCall().run(*static_cast<const cudakit_hold*>(call.ck_values[call.ck_count]), call);
}

cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return add_side_stream(__real_cudaStreamCreateWithFlags(stream, flags), stream);
}

cudaError_t __wrap_cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags,
                                                int priority) {
  return add_side_stream(__real_cudaStreamCreateWithPriority(stream, flags, priority), stream);
}

cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream) {
  const SideStreamsLock lock;
  SideStream** link = &side_streams;
  while (*link && (*link)->stream != stream) link = &(*link)->next;
  if (const SideStream* found = *link) {
    *link = found->next;
    delete found;
  }
  return __real_cudaStreamDestroy(stream);
}

}  // extern "C"
