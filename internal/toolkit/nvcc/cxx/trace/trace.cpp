// Traces a user's program, for `cudakit trace`. It keeps nothing: each buffer of records goes to
// cudakit's socket at once, in the messages that internal/command/trace/messages.go describes.
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include <atomic>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <map>
#include <string>

#include "../connection.h"
#include "activity.h"
#include "kernel_timer.h"
#include "last_words.h"

namespace {

constexpr long kFlushNanoseconds = 100'000'000;  // a process that is killed loses about this much

// Nothing here has a destructor, since CUPTI may call back while the process exits.
pid_t traced_pid;
char first_line[64];
std::atomic<int> devices_seen;
std::atomic<size_t> unsent;  // launches, as when the program had no descriptor to spare
sem_t finish_wanted;
std::atomic<int> finishes;
std::atomic<bool> is_exiting;
KernelTimer kernel_timer;

// The connection is new each time, because a program may close descriptors that it did not open.
bool send_lines(const std::string& lines) {
  const std::string message = first_line + lines;
  return Connection().send(message);
}

void append_number(std::string& text, uint64_t number, char after) {
  char digits[20];
  text.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
  text += after;
}

std::string device_line(const DEVICE_RECORD& device) {
  std::string line = "device ";
  append_number(line, device.id, ' ');
  for (const unsigned char byte : device.uuid.bytes) {
    line += "0123456789abcdef"[byte >> 4];
    line += "0123456789abcdef"[byte & 15];
  }
  line += ' ';
  append_number(line, device.computeCapabilityMajor, '.');
  append_number(line, device.computeCapabilityMinor, ' ');
  append_number(line, device.numMultiprocessors, ' ');
  append_number(line, device.globalMemorySize, ' ');
  append_number(line, device.l2CacheSize, ' ');
  return line + (device.name ? device.name : "GPU") + '\n';
}

void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  std::string message;
  std::map<const char*, std::string> by_name;  // CUPTI shares one name among a kernel's records
  size_t lost = 0, timed = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &lost);
  CUpti_Activity* activity = nullptr;
  while (used > 0 && cuptiActivityGetNextRecord(buffer, used, &activity) == CUPTI_SUCCESS) {
    if (activity->kind == CUPTI_ACTIVITY_KIND_DEVICE) {
      ++devices_seen;
      message += device_line(*reinterpret_cast<const DEVICE_RECORD*>(activity));
    }
    const auto work = work_of(activity);
    if (!work) continue;
    if (work->is_lost()) {
      ++lost;
      continue;
    }
    std::string& lines = by_name[work->name];
    if (lines.empty()) {
      lines = std::string(work->is_kernel() ? "kernel " : "transfer ") + work->name + '\n';
    }
    ++timed;
    append_number(lines, work->device, ' ');
    append_number(lines, work->start, ' ');
    append_number(lines, work->end - work->start, '\n');
  }
  free(buffer);
  if (lost > 0) message += "lost " + std::to_string(lost) + '\n';
  for (const auto& [name, lines] : by_name) message += lines;
  if (!message.empty() && !send_lines(message)) unsent += timed + lost;
}

// A program that gives CUPTI callbacks of its own gets the records from then on, and nothing tells
// us. So we ask for one more record, and see whether it comes here.
void finish() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const int before = devices_seen;
  const CUptiResult asked = cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_DEVICE);
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const char* taken = asked == CUPTI_SUCCESS && devices_seen == before ? "taken\n" : "";
  send_lines("lost " + std::to_string(unsent.exchange(0)) + '\n' + taken + "finished\n");
}

void* keep_flushing(void*) {
  for (;;) {
    timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + kFlushNanoseconds) / 1'000'000'000;
    until.tv_nsec = (until.tv_nsec + kFlushNanoseconds) % 1'000'000'000;
    if (sem_timedwait(&finish_wanted, &until) != 0) {
      cuptiActivityFlushAll(0);  // only the buffers whose work is all done
      continue;
    }
    const bool is_last = is_exiting;  // an exec can fail
    finish();
    ++finishes;
    if (is_last) return nullptr;
  }
}

// Our thread does the work, because the caller may be a signal handler that interrupted CUPTI.
void wait_for_finish() {
  if (getpid() != traced_pid) return;  // a fork has neither that thread nor CUDA
  const int before = finishes;
  sem_post(&finish_wanted);
  const timespec millisecond = {0, 1'000'000};
  for (int i = 0; i < 10000 && finishes == before; ++i) nanosleep(&millisecond, nullptr);
}

void finish_early() {
  if (!is_exiting) wait_for_finish();
}

void finish_at_exit() {
  is_exiting = true;
  wait_for_finish();
}

void CUPTIAPI on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId id, const void* call) {
  static std::atomic<bool> has_conditional;
  if (id != CUPTI_DRIVER_TRACE_CBID_cuGraphConditionalHandleCreate) {
    kernel_timer.on_call(id, *static_cast<const CUpti_CallbackData*>(call));
  } else if (!has_conditional.exchange(true)) {
    send_lines("conditional\n");
  }
}

CUptiResult start() {
  // By CUPTI's rules the first subscriber has it alone, and other profilers then stand back.
  CUpti_SubscriberHandle subscriber;
  CUptiResult result = cuptiSubscribe(&subscriber, on_call, nullptr);
  if (result != CUPTI_SUCCESS) return result;
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                      CUPTI_DRIVER_TRACE_CBID_cuGraphConditionalHandleCreate);
  for (const CUpti_CallbackId id : kStreamCalls) {
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  result = cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  if (result != CUPTI_SUCCESS) return result;
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DEVICE);
  return record_all_work();
}

// The thread blocks every signal, so that the program's own threads get them all.
bool start_thread() {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  pthread_t thread;
  const bool started = pthread_create(&thread, nullptr, keep_flushing, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  return started && pthread_detach(thread) == 0;
}

}  // namespace

extern "C" int InitializeInjection() {
  if (traced_pid != 0) return 1;
  traced_pid = getpid();
  timespec now;  // an exec keeps the process's number
  clock_gettime(CLOCK_MONOTONIC, &now);
  snprintf(first_line, sizeof first_line, "%d.%ld.%ld\n", traced_pid, now.tv_sec, now.tv_nsec);

  const CUptiResult result = start();
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    send_lines("taken\nfinished\n");
  } else if (result != CUPTI_SUCCESS) {
    send_lines(std::string("error ") + describe(result) + "\nfinished\n");
  } else {
    send_lines("started\n");
    sem_init(&finish_wanted, 0, 0);
    if (start_thread()) {
      atexit(finish_at_exit);
      set_last_words(finish_early);
    }
  }
  return 1;
}
