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
cudaError_t __real_cudaEventRecord(cudaEvent_t, cudaStream_t);
}

namespace {

// The streams that the user's code has made with flags, and so perhaps as non-blocking ones.
struct SideStream {
  cudaStream_t stream;
  SideStream* next;
};
SideStream* side_streams;

// All zeros unless they are being held.
struct SideHold {
  cudaEvent_t until;
  cudaStream_t given;  // to the function
  unsigned long microseconds;
  int renewals_left;
} side_hold;

pthread_mutex_t side_streams_mutex = PTHREAD_MUTEX_INITIALIZER;

struct SideStreamsLock {
  SideStreamsLock() { pthread_mutex_lock(&side_streams_mutex); }
  ~SideStreamsLock() { pthread_mutex_unlock(&side_streams_mutex); }
};

cudaError_t add_side_stream(cudaError_t created, const cudaStream_t* stream) {
  if (created != cudaSuccess) return created;
  const SideStreamsLock lock;
  side_streams = new SideStream{*stream, side_streams};
  return side_hold.until ? cudaStreamWaitEvent(*stream, side_hold.until) : cudaSuccess;
}

// A pause ends by itself, so a function that waits for the device is only slowed.
cudaError_t queue_pause(cudaStream_t stream, unsigned long microseconds) {
  const cudaHostFn_t sleep = [](void* time) { usleep(reinterpret_cast<size_t>(time)); };
  return cudaLaunchHostFunc(stream, sleep, reinterpret_cast<void*>(microseconds));
}

// A join outlasts the first hold, but covers only the work before its event. So the rest is held
// anew.
cudaError_t renew_hold(cudaStream_t stream) {
  const SideStreamsLock lock;
  if (side_hold.renewals_left == 0 || stream == side_hold.given) return cudaSuccess;
  cudaStreamCaptureStatus capture;
  const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  if (error || capture != cudaStreamCaptureStatusNone) return error;
  --side_hold.renewals_left;
  return queue_pause(stream, side_hold.microseconds);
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
    side_hold = {};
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
      hold_other_streams(stream, hold.microseconds);
      hold.thunk(call);
      copy(hold, stream);
    }
  }

 private:
  void close_gate(unsigned long microseconds) {
    require(__real_cudaStreamCreateWithFlags(&gate_, cudaStreamNonBlocking));
    require(cudaEventCreateWithFlags(&opened_, cudaEventDisableTiming));
    require(queue_pause(gate_, microseconds));
    require(__real_cudaEventRecord(opened_, gate_));
  }

  // Every blocking stream waits for the legacy one, whoever made it.
  void hold_other_streams(cudaStream_t given, unsigned long microseconds) {
    constexpr int kRenewals = 8;
    require(cudaStreamWaitEvent(cudaStreamLegacy, opened_));
    const SideStreamsLock lock;
    side_hold = {opened_, given, microseconds, kRenewals};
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

cudaError_t __wrap_cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const cudaError_t error = __real_cudaEventRecord(event, stream);
  return error ? error : renew_hold(stream);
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
