// The library that `cudakit capture` puts in a program. It stops a thread at a launch and asks
// cudakit what to do. The search for pointers and the file are cudakit's work: see
// internal/command/capture/process.go for the other end of the conversation.
#include <atomic>
#include <cstdio>
#include <optional>
#include <set>

#include "../connection.h"
#include "launch.h"

namespace {

struct State {
  std::mutex turn;                   // held by the thread that talks to cudakit
  std::atomic<bool> talking{false};  // whether one does
  std::set<std::string, std::less<>> unwanted;
  std::atomic<int> graphs_recording{0};
  std::atomic<bool> launched_graph{false};
};
State& state = *new State;  // never destroyed, since CUPTI may call back while the process exits

// Conversation lasts from before a launch until after it. Meanwhile other threads wait at their
// next call to the driver, so that only this launch changes memory.
class Conversation {
 public:
  explicit Conversation(const char* opening) : turn_(state.turn) {
    state.talking = true;
    connection_.send(opening);
  }
  ~Conversation() { state.talking = false; }

  // Answers requests. Returns true if cudakit wants the launch made, and to hear how it went.
  bool serve(const char* symbol, const CUpti_CallbackData* call, CUpti_CallbackId id) {
    for (std::string request; connection_.receive(request);) {
      std::istringstream words(request);
      std::string verb;
      words >> verb;
      if (verb == "launch") return true;
      if (verb == "never") {
        state.unwanted.insert(symbol);
        break;
      }
      if (verb == "stop") stop();
      answer([&] {
        if (verb == "describe") launch_.emplace(symbol, id, call->functionParams);
        return reply(verb, words);
      });
    }
    return false;
  }

  void report_launch(CUresult result) {
    answer([&] {
      check(result, "the launch");
      check(cuCtxSynchronize(), "the kernel");
      return std::string();
    });
  }

 private:
  std::string reply(const std::string& verb, std::istream& words) {
    if (verb == "describe") return launch_.value().describe();
    if (verb == "code") return launch_.value().code();
    if (verb == "variable") {
      std::string symbol;
      words >> symbol;
      return launch_.value().variable(symbol);
    }
    CUdeviceptr address = 0;
    size_t size = 0;
    words >> address >> size;
    std::string bytes(size, '\0');
    check(cuMemcpyDtoH(bytes.data(), address, size), "reading device memory");
    return bytes;
  }

  template <class Reply>
  void answer(Reply reply) {
    try {
      connection_.send(reply());
    } catch (const std::exception& error) {
      connection_.send_error(error.what());
    }
  }

  // Keeps what the program has printed so far, and waits to be killed.
  [[noreturn]] void stop() {
    fflush(stdout);
    connection_.send("");
    std::string ignored;
    connection_.receive(ignored);
    _exit(0);
  }

  std::unique_lock<std::mutex> turn_;
  Connection connection_;
  std::optional<Launch> launch_;
};

// Set from before a captured launch until after it.
thread_local Conversation* open_conversation = nullptr;
// Set while this thread runs our code, whose own calls to the driver come back here too.
thread_local bool inside = false;

bool is_unwanted(const char* symbol) {
  const std::lock_guard<std::mutex> lock(state.turn);
  return state.unwanted.count(symbol) > 0;
}

void before_launch(CUpti_CallbackId id, const CUpti_CallbackData* call) {
  const char* symbol = call->symbolName;
  if (!symbol || is_unwanted(symbol)) return;
  // Waiting for the device would spoil a graph that any stream is recording.
  const std::string event = state.graphs_recording > 0 ? "recorded " : "launch ";
  auto conversation = std::make_unique<Conversation>((event + symbol).c_str());
  if (conversation->serve(symbol, call, id)) open_conversation = conversation.release();
}

void after_launch(CUpti_CallbackId id, const CUpti_CallbackData* call, CUresult result) {
  const std::unique_ptr<Conversation> conversation(std::exchange(open_conversation, nullptr));
  conversation->report_launch(result);
  conversation->serve("", call, id);
}

void track_graphs(std::string_view name, CUresult result) {
  const auto is = [&](std::string_view prefix) { return name.substr(0, prefix.size()) == prefix; };
  if (is("cuStreamBeginCapture") && result == CUDA_SUCCESS) ++state.graphs_recording;
  // This ends the recording even if it fails.
  if (is("cuStreamEndCapture") && state.graphs_recording > 0) --state.graphs_recording;
  if (is("cuGraphLaunch") && !state.launched_graph.exchange(true)) Conversation("graph");
}

void on_call(CUpti_CallbackId id, const CUpti_CallbackData* call) {
  if (call->callbackSite == CUPTI_API_ENTER) {
    if (open_conversation) return;
    if (state.talking) {
      const std::lock_guard<std::mutex> wait(state.turn);
    }
    if (is_launch(id)) before_launch(id, call);
    return;
  }
  const CUresult result = *static_cast<const CUresult*>(call->functionReturnValue);
  if (open_conversation && is_launch(id)) after_launch(id, call, result);
  track_graphs(call->functionName, result);
  if (result != CUDA_SUCCESS) return;
  memory.track(id, call->functionParams);
  modules.track(id, call->functionParams);
}

void CUPTIAPI on_event(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    modules.on_resource(id, static_cast<const CUpti_ResourceData*>(data));
  } else if (!inside) {
    inside = true;
    on_call(id, static_cast<const CUpti_CallbackData*>(data));
    inside = false;
  }
}

}  // namespace

extern "C" int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = cuptiSubscribe(&subscriber, on_event, nullptr);
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RESOURCE}) {
    if (result == CUPTI_SUCCESS) result = cuptiEnableDomain(1, subscriber, domain);
  }
  if (result != CUPTI_SUCCESS) {
    const char* name = "an unknown error";
    cuptiGetResultString(result, &name);
    Connection().send(std::string("refused ") + name);
  }
  return 1;
}
