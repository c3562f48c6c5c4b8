// Measures the run time of one client's jobs, without the time that they wait behind other jobs.
#pragma once

#include "oracle/client/executor.h"

namespace clreduce {

/// Forwards jobs to another executor, and estimates how long they would have taken if that executor had no other jobs.
class TimedExecutor : public Executor {
public:
  explicit TimedExecutor(Executor& executor) : executor_(executor) {}

  ExecutionResult execute(const Target& target, Job job) override;
  ExecutionResult executeCached(const Target& target, Job job) override {
    return executor_.executeCached(target, std::move(job));
  }
  void prepareWorkers(const Target& target, ProcessMode processMode) override {
    executor_.prepareWorkers(target, processMode);
  }
  unsigned getWorkerCount() const override { return executor_.getWorkerCount(); }
  GpuAccess& getGpuAccess() override { return executor_.getGpuAccess(); }

  /// Returns the estimated wall time of the finished jobs. Jobs that could run concurrently share their time.
  double getRunSeconds() const { return runSeconds_; }

private:
  Executor& executor_;
  unsigned pendingJobCount_ = 0;
  double runSeconds_ = 0;
};

} // namespace clreduce
