// Structured concurrency on the event loop: tasks, a window of tasks in flight, and a mutex.
#pragma once

#include "common/async/coroutine.h"

#include <deque>
#include <utility>
#include <variant>
#include <vector>

namespace clreduce {

/// The default stack size of a task, sufficient outside the frontend processes. Unused pages consume no memory.
inline constexpr size_t defaultTaskStackBytes = size_t{2} << 20;

/// A function that runs concurrently with its caller. It starts immediately, and its caller continues at its first
/// wait.
///
/// Destroying an unfinished task unwinds its stack, which cancels its jobs and destroys its own tasks. So a task may
/// refer to anything that outlives the `Task` object. Destructors must not wait, and `catch (...)` must rethrow.
template <class Result = void> class [[nodiscard]] Task {
public:
  template <class Function> explicit Task(Function function, size_t stackBytes = defaultTaskStackBytes) {
    auto runFunction = [&result = state_->result, body = std::move(function)]() mutable {
      if constexpr (std::is_void_v<Result>)
        body();
      else
        result.emplace(body());
    };
    state_->coroutine.emplace(std::move(runFunction), stackBytes);
  }

  bool isDone() const { return state_->coroutine->isDone(); }

  /// Waits for the function, and returns a reference to its result or throws its exception.
  decltype(auto) waitForResult() const {
    waitUntil([this] { return isDone(); });
    state_->coroutine->rethrowError();
    if constexpr (!std::is_void_v<Result>) return static_cast<Result&>(*state_->result);
  }

  /// Like `waitForResult`, but moves the result out of the task.
  Result takeResult() {
    if constexpr (std::is_void_v<Result>)
      waitForResult();
    else
      return std::move(waitForResult());
  }

  /// Makes the function's waits throw `reason`. Unlike destruction, this lets the function catch it and save state.
  void cancel(CancelledError reason) {
    if (!state_->coroutine->cancellation.reason) state_->coroutine->cancellation.reason = reason;
  }

private:
  struct State {
    std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> result{};
    std::optional<Coroutine> coroutine{};
  };
  std::unique_ptr<State> state_ = std::make_unique<State>();
};

/// Starts `function` as a task, and returns it.
template <class Function> auto startTask(Function function) {
  return Task<std::invoke_result_t<Function&>>(std::move(function));
}

/// Runs `compute(0)`, `compute(1)`, ... up to `count` as tasks, at most `windowSize` at a time, and passes each index
/// and result to `consume` in index order. If `consume` returns false, the remaining tasks are cancelled.
template <class Compute, class Consume>
void runInWindow(size_t count, size_t windowSize, const Compute& compute, const Consume& consume) {
  std::deque<Task<std::invoke_result_t<const Compute&, size_t>>> window;
  for (size_t index = 0; index < count; ++index, window.pop_front()) {
    while (window.empty() || (window.size() < windowSize && index + window.size() < count))
      window.push_back(startTask([&compute, taskIndex = index + window.size()] { return compute(taskIndex); }));
    if (!consume(index, window.front().takeResult())) return;
  }
}

/// Returns `function(item)` for each of `items`, in their order, computed by at most `windowSize` tasks at a time.
template <class Items, class Function>
auto mapConcurrently(const Items& items, size_t windowSize, const Function& function) {
  std::vector<std::invoke_result_t<const Function&, decltype(items[0])>> results;
  runInWindow(
      items.size(), windowSize, [&](size_t index) { return function(items[index]); },
      [&](size_t /*index*/, auto result) {
        results.push_back(std::move(result));
        return true;
      });
  return results;
}

/// Mutual exclusion between tasks across waits, for `std::scoped_lock`.
class TaskMutex {
public:
  void lock() {
    waitUntil([this] { return !isLocked_; });
    isLocked_ = true;
  }
  void unlock() { isLocked_ = false; }

private:
  bool isLocked_ = false;
};

} // namespace clreduce
