#include "common/async/event_loop.h"

#include "common/async/coroutine.h"
#include "common/clock.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <experimental/scope>

#include <algorithm>
#include <csignal>
#include <map>

namespace clreduce {
namespace {

std::chrono::nanoseconds toDuration(double seconds) {
  constexpr double maxSeconds = 1e9; // A longer duration would overflow the clock.
  return std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(std::min(seconds, maxSeconds)));
}

/// A wait that is in progress.
struct Waiter {
  Coroutine* coroutine; ///< The waiting coroutine, or null for the main program.
  const CancellationState& cancellation;
  const std::function<bool()>& condition;
  double deadline;
  bool dependsOnProcess;

  bool isCancelled() const { return cancellation.reason && cancellation.deferralCount == 0; }
  bool isReady(double currentTime) const { return isCancelled() || currentTime >= deadline || condition(); }
};

class EventLoop {
public:
  /// Returns the event loop. It is never destroyed, since static objects own tasks and descriptors.
  static EventLoop& getInstance() {
    static auto* const loop = new EventLoop;
    return *loop;
  }

  CancellationState& getCallerCancellation() {
    return Coroutine::getCurrent() != nullptr ? Coroutine::getCurrent()->cancellation : mainCancellation_;
  }

  void cancelMainProgram(CancelledError reason) {
    if (!mainCancellation_.reason) mainCancellation_.reason = reason;
  }

  bool waitForCondition(const std::function<bool()>& condition, double timeoutSeconds, bool dependsOnProcess) {
    const Waiter waiter{Coroutine::getCurrent(), getCallerCancellation(), condition,
                        getMonotonicSeconds() + timeoutSeconds, dependsOnProcess};
    if (!waiter.isReady(getMonotonicSeconds())) {
      const auto entry = waiters_.emplace(nextWaiterId_++, &waiter).first;
      const std::experimental::scope_exit unregister([&] { waiters_.erase(entry); });
      waiter.coroutine != nullptr ? waiter.coroutine->suspend() : runUntilReady(waiter);
    }
    if (waiter.isCancelled()) throw CancelledError(*waiter.cancellation.reason);
    return condition();
  }

  /// Runs the I/O handlers that are ready.
  void pollHandlers() {
    constexpr unsigned maxHandlerCount = 256; // without a limit, a process that floods its output would starve tasks
    for (unsigned count = 0; count < maxHandlerCount && context.poll_one() > 0;) ++count;
  }

  boost::asio::io_context context{1};
  boost::asio::signal_set signals{context};
  boost::asio::steady_timer budgetTimer{context};

private:
  void runUntilReady(const Waiter& mainWaiter) {
    while (true) {
      // The time is read first, so that input which arrived before a deadline never causes a timeout.
      const double currentTime = getMonotonicSeconds();
      pollHandlers();
      if (mainWaiter.isReady(currentTime)) return;
      if (!resumeReadyCoroutines(currentTime)) waitForEvent();
    }
  }

  /// Resumes the coroutines that are ready at `currentTime`, in the order in which they began to wait. Returns false if
  /// none was ready.
  bool resumeReadyCoroutines(double currentTime) {
    bool hasResumed = false;
    const uint64_t endId = nextWaiterId_;
    for (auto entry = waiters_.begin(); entry != waiters_.end() && entry->first < endId;) {
      const auto [id, waiter] = *entry++;
      if (waiter->coroutine == nullptr || !waiter->isReady(currentTime)) continue;
      waiter->coroutine->resume();
      hasResumed = true;
      entry = waiters_.upper_bound(id); // the coroutine may have destroyed other waiters
    }
    return hasResumed;
  }

  void waitForEvent() {
    double deadline = HUGE_VAL;
    bool dependsOnProcess = false;
    for (const auto& [id, waiter] : waiters_) {
      deadline = std::min(deadline, waiter->deadline);
      dependsOnProcess = dependsOnProcess || waiter->dependsOnProcess;
    }
    if (!simulatedSeconds || dependsOnProcess)
      context.run_one_for(toDuration(deadline - getMonotonicSeconds()));
    else if (deadline != HUGE_VAL)
      simulatedSeconds = deadline;
    else
      throw std::logic_error("deadlock: all tasks wait without a timeout under a simulated clock");
  }

  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> workGuard_{context.get_executor()};
  CancellationState mainCancellation_;
  std::map<uint64_t, const Waiter*> waiters_;
  uint64_t nextWaiterId_ = 0;
};

} // namespace

boost::asio::io_context& getIoContext() { return EventLoop::getInstance().context; }

bool waitUntil(const std::function<bool()>& condition, double timeoutSeconds) {
  return EventLoop::getInstance().waitForCondition(condition, timeoutSeconds, false);
}

bool waitForProcess(const std::function<bool()>& condition, double timeoutSeconds) {
  return EventLoop::getInstance().waitForCondition(condition, timeoutSeconds, true);
}

void sleepFor(double seconds) {
  waitUntil([] { return false; }, seconds);
}

void cancelOnSignals() {
  EventLoop& loop = EventLoop::getInstance();
  loop.signals.add(SIGINT);
  loop.signals.add(SIGTERM);
  const bool isUnderNohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (!isUnderNohup) loop.signals.add(SIGHUP);
  loop.signals.async_wait([&loop](boost::system::error_code, int) { loop.cancelMainProgram({}); });
}

void cancelAfter(double budgetSeconds) {
  EventLoop& loop = EventLoop::getInstance();
  loop.budgetTimer.expires_after(toDuration(budgetSeconds));
  loop.budgetTimer.async_wait([&loop](boost::system::error_code) { loop.cancelMainProgram({true}); });
}

std::optional<CancelledError> getCancellation() {
  EventLoop& loop = EventLoop::getInstance();
  loop.pollHandlers();
  return loop.getCallerCancellation().reason;
}

void throwIfCancelled() {
  if (const auto reason = getCancellation()) throw CancelledError(*reason);
}

DeferCancellation::DeferCancellation()
    : deferralCount_(EventLoop::getInstance().getCallerCancellation().deferralCount) {
  ++deferralCount_;
}

DeferCancellation::~DeferCancellation() { --deferralCount_; }

SimulatedClock::SimulatedClock() { simulatedSeconds = 0; }
SimulatedClock::~SimulatedClock() { simulatedSeconds.reset(); }

} // namespace clreduce
