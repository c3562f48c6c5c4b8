#include "oracle/server/linux/driver_threads.h"

#include "oracle/interposition.h"
#include "oracle/server/linux/forked_child.h"

#include <boost/scope_exit.hpp>
#include <threads.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>

namespace clreduce {
namespace {

/// The state of one driver thread. A signal handler reads the entries, so they are lock-free and in a fixed-size array.
/// A forked child inherits entries for threads that it does not have; reading their clocks fails there.
struct ThreadEntry {
  std::atomic<bool> isInUse, isNew;
  std::atomic<pid_t> id; ///< The thread ID, or 0 until the thread runs.
  std::atomic<clockid_t> clock;
  std::atomic<int64_t> startNanoseconds;
};

std::array<ThreadEntry, 1024> threadEntries;
/// The length of the prefix of `threadEntries` that has ever been used.
std::atomic<size_t> threadEntryCount;
int64_t callerStartNanoseconds = 0;

std::span<ThreadEntry> getThreadEntries() { return std::span(threadEntries).first(threadEntryCount); }

/// Returns an unused thread entry, or null if all entries are in use.
ThreadEntry* allocateThreadEntry() {
  for (size_t index = 0; index < threadEntries.size(); ++index) {
    ThreadEntry& entry = threadEntries[index];
    if (entry.isInUse.exchange(true)) continue;
    for (size_t count = threadEntryCount; count <= index;) threadEntryCount.compare_exchange_weak(count, index + 1);
    entry.startNanoseconds = 0;
    entry.isNew = true;
    return &entry;
  }
  return nullptr;
}

void releaseThreadEntry(ThreadEntry* entry) {
  if (entry == nullptr) return;
  entry->id = 0;
  entry->isNew = false;
  entry->isInUse = false;
}

/// Returns the time of `clock`, or 0 if its thread does not exist.
int64_t readClockNanoseconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

/// The start routine and argument of a new thread. `Result` is `void*` for a POSIX thread, and `int` for a C11 thread.
template <class Result> struct ThreadStart {
  Result (*body)(void*);
  void* argument;
  ThreadEntry* entry;
};

template <class Result> Result runDriverThread(void* data) {
  const ThreadStart<Result> start = *std::unique_ptr<ThreadStart<Result>>(static_cast<ThreadStart<Result>*>(data));
  BOOST_SCOPE_EXIT_ALL(&) { releaseThreadEntry(start.entry); };
  installSignalStack();
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  // The interposed pthread_sigmask filters the mask, which may have come from the thread attributes.
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if (clockid_t clock{}; start.entry != nullptr && pthread_getcpuclockid(pthread_self(), &clock) == 0) {
    start.entry->clock = clock;
    start.entry->id = gettid();
  }
  return start.body(start.argument);
}

/// Starts a tracked thread that calls `body(argument)`. `createThread(function, data)` must start the thread and return
/// 0 or an error code, which this function returns.
template <class Result, class Create>
int createWrappedThread(Result (*body)(void*), void* argument, Create createThread) {
  auto* start = new ThreadStart<Result>{body, argument, allocateThreadEntry()}; // the new thread deletes `start`
  const int error = createThread(runDriverThread<Result>, start);
  if (error != 0) {
    releaseThreadEntry(start->entry);
    delete start;
  }
  return error;
}

using SetSignalMask = int(int, const sigset_t*, sigset_t*);

/// Calls `setMask` with the crash signals and the stack sample signal removed from `mask`. A fault whose signal is
/// blocked would kill the process without running a handler.
int setFilteredSignalMask(SetSignalMask* setMask, int operation, const sigset_t* mask, sigset_t* previousMask) {
  if (mask == nullptr || operation == SIG_UNBLOCK) return setMask(operation, mask, previousMask);
  sigset_t filteredMask = *mask;
  for (const int signalNumber : crashSignals) sigdelset(&filteredMask, signalNumber);
  sigdelset(&filteredMask, stackSampleSignal);
  return setMask(operation, &filteredMask, previousMask);
}

} // namespace

void installSignalStack() {
  class SignalStack {
  public:
    SignalStack() {
      const stack_t stack{.ss_sp = memory_->data(), .ss_flags = 0, .ss_size = memory_->size()};
      sigaltstack(&stack, nullptr);
    }
    ~SignalStack() {
      const stack_t disabled{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
      sigaltstack(&disabled, nullptr);
    }

  private:
    using Memory = std::array<char, 1 << 18>;
    std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
  };
  thread_local const SignalStack stack;
}

int createDriverThread(pthread_t* handle, const pthread_attr_t* attributes, void* (*body)(void*), void* argument) {
  static auto* const nextDefinition =
      findNextDefinition<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>("pthread_create");
  return createWrappedThread(body, argument, [&](void* (*function)(void*), void* data) {
    return nextDefinition(handle, attributes, function, data);
  });
}

void resetThreadTimes() {
  for (ThreadEntry& entry : getThreadEntries()) {
    entry.isNew = false;
    if (entry.id != 0) entry.startNanoseconds = readClockNanoseconds(entry.clock);
  }
  callerStartNanoseconds = readClockNanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

bool hasNewDriverThread() {
  return std::ranges::any_of(getThreadEntries(), [](const ThreadEntry& entry) { return entry.isNew.load(); });
}

pid_t findCompilerThread() {
  // A caller that has used less CPU time than `maxDelegationNanoseconds` has not compiled anything itself.
  constexpr int64_t maxDelegationNanoseconds = 5'000'000;
  const int64_t callerNanoseconds = readClockNanoseconds(CLOCK_THREAD_CPUTIME_ID) - callerStartNanoseconds;
  // The threshold is half the caller's time, because a caller that spin-waits uses as much as the compiler thread.
  int64_t maxNanoseconds = callerNanoseconds < maxDelegationNanoseconds ? 0 : callerNanoseconds / 2;
  pid_t busiestThread = 0;
  for (const ThreadEntry& entry : getThreadEntries()) {
    const pid_t id = entry.id;
    const int64_t nanoseconds = id != 0 ? readClockNanoseconds(entry.clock) - entry.startNanoseconds : 0;
    if (nanoseconds <= maxNanoseconds) continue;
    maxNanoseconds = nanoseconds;
    busiestThread = id;
  }
  return busiestThread;
}

} // namespace clreduce

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these functions interpose on libc
/// libc's thrd_create does not call pthread_create through the dynamic linker, so it needs its own wrapper.
extern "C" int thrd_create(thrd_t* handle, thrd_start_t body, void* argument) {
  static auto* const nextDefinition = clreduce::findNextDefinition<int(thrd_t*, thrd_start_t, void*)>("thrd_create");
  return clreduce::createWrappedThread(
      body, argument, [&](thrd_start_t function, void* data) { return nextDefinition(handle, function, data); });
}

extern "C" int pthread_sigmask(int operation, const sigset_t* mask, sigset_t* previousMask) {
  static auto* const nextDefinition = clreduce::findNextDefinition<clreduce::SetSignalMask>("pthread_sigmask");
  return clreduce::setFilteredSignalMask(nextDefinition, operation, mask, previousMask);
}

extern "C" int sigprocmask(int operation, const sigset_t* mask, sigset_t* previousMask) {
  static auto* const nextDefinition = clreduce::findNextDefinition<clreduce::SetSignalMask>("sigprocmask");
  return clreduce::setFilteredSignalMask(nextDefinition, operation, mask, previousMask);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
