// Write-behind with coalescing: runs disk writes on a thread, and skips writes that a newer write has superseded.
#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace clreduce {

/// Runs one write at a time. All member functions must be called from the same thread.
///
/// The process forks frontend processes, which inherit any lock that the thread holds at that moment. So a write must
/// only allocate memory and make system calls: no stdio, LLVM, SPIRV-Tools or event loop.
class BackgroundWriter {
public:
  /// Schedules `write`, which replaces a scheduled write that has not started. Throws the error of an earlier write.
  void scheduleWrite(std::move_only_function<void()> write);
  /// Blocks until the scheduled write has finished, and throws the error of a write if one has failed. It does not
  /// suspend the calling task, so no other task can schedule a write before the caller continues.
  void waitUntilIdle();

private:
  void runPendingWrites();

  std::mutex mutex_; ///< Guards `pendingWrite_`, `isThreadRunning_` and `error_`.
  std::move_only_function<void()> pendingWrite_;
  bool isThreadRunning_ = false;
  std::exception_ptr error_;
  /// The writer thread. It is declared last, so that the destructor first waits for the pending write.
  std::jthread thread_;
};

} // namespace clreduce
