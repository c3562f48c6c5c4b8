// Retries an input whose first run did not fail, because the failure may be flaky.
#pragma once

#include "reducer/interestingness/test_runner.h"

namespace clreduce {

struct RetryPolicy {
  /// The default of `maxSeconds`. It bounds the delay of the error message if the user has specified the wrong device.
  static constexpr double defaultMaxSeconds = 4;

  RunOverrides overrides{ProcessMode::New};
  unsigned minRuns = 1; ///< The minimum number of runs, which takes precedence over `maxSeconds`.
  /// The time budget of each concurrent run slot, excluding the time that jobs are queued.
  double maxSeconds = defaultMaxSeconds;
  unsigned concurrentRuns = 1;
};

/// Runs `input` under `config` up to the run count and the time budget of `policy`, with the jobs of `frontend` on
/// `executor`. Returns the first result that satisfies `isExpected`, or std::nullopt if none does.
std::optional<ExecutionResult> retryInput(Executor& executor, Frontend& frontend, const TestConfig& config,
                                          const TestCase& input, const RetryPolicy& policy,
                                          const std::function<bool(const ExecutionResult&)>& isExpected);

} // namespace clreduce
