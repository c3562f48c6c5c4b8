// A stackful coroutine on a Boost.Context fiber. Only the event loop and `Task` use it.
#pragma once

#include "common/async/event_loop.h"

#include <exception>
#include <memory>

namespace clreduce {

/// The cancellation state of a coroutine or of the main program.
struct CancellationState {
  std::optional<CancelledError> reason;
  unsigned deferralCount = 0; ///< The number of live `DeferCancellation` objects.
};

class Coroutine {
public:
  /// Runs `body` on a stack of `stackBytes` until it first suspends.
  Coroutine(std::move_only_function<void()> body, size_t stackBytes);
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;
  /// Unwinds the stack of a suspended coroutine, so that its destructors run before this destructor returns.
  ~Coroutine();

  /// Returns the coroutine that is running, or null in the main program.
  static Coroutine* getCurrent();

  /// Runs the coroutine until it suspends again or finishes.
  void resume();
  /// Returns to the caller of `resume`. Only the coroutine itself may call this.
  void suspend();

  bool isDone() const { return isDone_; }
  /// Rethrows the exception that terminated the body, if any.
  void rethrowError() const {
    if (error_) std::rethrow_exception(error_);
  }

  CancellationState cancellation;

private:
  struct Context;

  /// Calls `switchStack` with this coroutine as the current coroutine.
  void runAsCurrentCoroutine(const std::function<void()>& switchStack);

  std::unique_ptr<Context> context_;
  std::exception_ptr error_;
  bool isDone_ = false;
};

} // namespace clreduce
