// Memoizes the results of jobs that several clients of a scheduler need, such as a driver's health check.
#pragma once

#include "common/async/task.h"
#include "oracle/job.h"

namespace clreduce {

class ResultCache {
public:
  /// Returns the cached result of `job` on `target`, or else that of `compute`. Concurrent callers with equal arguments
  /// share one call. A result that may depend on the machine's load or may be nondeterministic is not cached.
  ExecutionResult getOrCompute(const Target& target, const Job& job, const std::function<ExecutionResult()>& compute);

private:
  struct Entry {
    TaskMutex mutex;
    std::optional<ExecutionResult> result;
  };
  /// The cache entries, keyed by target and job digest.
  std::map<std::pair<Target, std::string>, Entry> entries_;
};

} // namespace clreduce
