#include "reducer/store/background_writer.h"

#include <utility>

namespace clreduce {

void BackgroundWriter::scheduleWrite(std::move_only_function<void()> write) {
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  pendingWrite_ = std::move(write);
  if (isThreadRunning_) return;
  thread_ = std::jthread([this] { runPendingWrites(); });
  isThreadRunning_ = true;
}

void BackgroundWriter::waitUntilIdle() {
  if (thread_.joinable()) thread_.join();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void BackgroundWriter::runPendingWrites() {
  std::unique_lock lock(mutex_);
  while (auto write = std::exchange(pendingWrite_, nullptr)) {
    lock.unlock();
    try {
      write();
      lock.lock();
    } catch (const std::exception&) {
      lock.lock();
      error_ = std::current_exception();
    }
  }
  isThreadRunning_ = false;
}

} // namespace clreduce
