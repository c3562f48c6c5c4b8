// The process's one event loop: a Boost.Asio `io_context` that resumes stackful coroutines.
//
// Code that waits is written as if it blocked. In a task (common/async/task.h) a wait suspends only that task. Outside
// any task it runs the loop, and with it all tasks, until the wait completes. There is one thread, so other code runs
// only during a wait.
#pragma once

#include <cmath>
#include <functional>
#include <optional>

namespace boost::asio {
class io_context; // NOLINT(readability-identifier-naming): Boost's name
} // namespace boost::asio

namespace clreduce {

/// Thrown by every wait of a task, or of the main program, after it has been cancelled.
struct CancelledError {
  bool isBudgetExhausted = false; ///< True if the time budget expired, and false if a signal arrived.
};

/// Returns the context on which all asynchronous I/O runs.
boost::asio::io_context& getIoContext();

/// Waits until `condition` returns true, and returns false if `timeoutSeconds` elapse first. The loop evaluates
/// `condition` after every event, so it must be cheap, and must neither wait nor throw.
bool waitUntil(const std::function<bool()>& condition, double timeoutSeconds = HUGE_VAL);

/// Like `waitUntil`, for a `condition` that depends on another process. A `SimulatedClock` is paused during the wait.
bool waitForProcess(const std::function<bool()>& condition, double timeoutSeconds = HUGE_VAL);

/// Waits for `seconds`.
void sleepFor(double seconds);

/// Makes SIGINT, SIGTERM and SIGHUP cancel the main program instead of terminating the process.
void cancelOnSignals();

/// Cancels the main program after `budgetSeconds`.
void cancelAfter(double budgetSeconds);

/// Returns why the caller has been cancelled, or `std::nullopt` if it has not.
std::optional<CancelledError> getCancellation();

/// Throws `CancelledError` if the caller has been cancelled, even under a `DeferCancellation`.
void throwIfCancelled();

/// A scope guard that stops the waits of the current task from throwing `CancelledError`. Use it for the code that
/// saves a cancelled run.
class DeferCancellation {
public:
  DeferCancellation();
  DeferCancellation(const DeferCancellation&) = delete;
  DeferCancellation& operator=(const DeferCancellation&) = delete;
  ~DeferCancellation();

private:
  unsigned& deferralCount_;
};

/// A scope guard that makes `getMonotonicSeconds` return a simulated time, which advances to the next timeout whenever
/// all tasks wait. Tests use it to run hours of compiles in milliseconds, and in the same order every time.
class SimulatedClock {
public:
  SimulatedClock();
  SimulatedClock(const SimulatedClock&) = delete;
  SimulatedClock& operator=(const SimulatedClock&) = delete;
  ~SimulatedClock();
};

} // namespace clreduce
