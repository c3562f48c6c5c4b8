// The interface through which all code runs compiles and launches.
#pragma once

#include "common/async/task.h"
#include "oracle/job.h"

namespace clreduce {

/// The GPU safety state that all users of one scheduler share.
struct GpuAccess {
  TaskMutex mutex; ///< The mutex that is locked during a GPU launch and the following health check.
  /// The error that is set once a GPU is unresponsive. It prevents all further launches.
  std::exception_ptr error;
};

/// Runs jobs, several at a time.
class Executor {
public:
  virtual ~Executor() = default;

  /// Runs `job` on `target`, and waits for its result. Destroying the calling task cancels the job.
  virtual ExecutionResult execute(const Target& target, Job job) = 0;

  /// Like `execute`, but may return the result of an earlier, equal job. It is for jobs whose result depends only on
  /// the compiler, such as a health check, and never for a candidate, whose failure may be flaky.
  virtual ExecutionResult executeCached(const Target& target, Job job) = 0;

  /// Starts `execute(target, job)` as a task, and returns it.
  Task<ExecutionResult> submit(const Target& target, Job job) {
    return startTask(
        [this, target, ownedJob = std::move(job)]() mutable { return execute(target, std::move(ownedJob)); });
  }

  /// Starts the workers for jobs on `target` in `processMode`, so that the driver loads before the first job arrives.
  virtual void prepareWorkers(const Target& target, ProcessMode processMode) = 0;

  /// Returns the maximum number of jobs that run at once.
  virtual unsigned getWorkerCount() const = 0;

  virtual GpuAccess& getGpuAccess() = 0;
};

} // namespace clreduce
