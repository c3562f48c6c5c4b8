// The scheduler's view of the oracle's workers. `WorkerPool` implements it with processes, and the tests with a fake.
#pragma once

#include "oracle/job.h"

namespace clreduce {

class WorkerBackend {
public:
  enum class Availability : uint8_t {
    Idle,      ///< A worker can start the job now.
    Busy,      ///< All workers are starting or running a job.
    NotStarted ///< The workers do not exist until `startWorkers` is called.
  };

  virtual ~WorkerBackend() = default;

  /// Starts the missing workers for jobs on `target` in `processMode`. Throws if they cannot be started.
  virtual void startWorkers(const Target& target, ProcessMode processMode) = 0;

  /// Returns whether a job on `target` in `processMode` could start now.
  virtual Availability getAvailability(const Target& target, ProcessMode processMode) const = 0;

  /// Runs `job` on a worker for `target`, and waits for its result.
  virtual ExecutionResult execute(const Target& target, const Job& job) = 0;

  /// Returns the sandbox restrictions that the kernel could not enforce for the workers that have started.
  virtual std::vector<std::string> getUnenforcedRestrictions() const = 0;
};

} // namespace clreduce
