#include "reducer/scheduler/timed_executor.h"

#include "common/clock.h"

#include <experimental/scope>

#include <algorithm>

namespace clreduce {

ExecutionResult TimedExecutor::execute(const Target& target, Job job) {
  // The time of a job that its result does not report, such as a fork. A higher value counts more waiting as run time,
  // and a lower value lets many short jobs exceed a time budget.
  constexpr double maxOverheadSeconds = 0.05;
  const double submitTime = getMonotonicSeconds();
  ++pendingJobCount_;
  const std::experimental::scope_exit finishJob([this] { --pendingJobCount_; });
  ExecutionResult result = executor_.execute(target, std::move(job));
  runSeconds_ += std::min(getMonotonicSeconds() - submitTime, result.seconds + maxOverheadSeconds) /
                 std::min(pendingJobCount_, getWorkerCount());
  return result;
}

} // namespace clreduce
