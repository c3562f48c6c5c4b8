#include "reducer/reduce/input_retry.h"

#include "reducer/scheduler/timed_executor.h"

namespace clreduce {

std::optional<ExecutionResult> retryInput(Executor& executor, Frontend& frontend, const TestConfig& config,
                                          const TestCase& input, const RetryPolicy& policy,
                                          const std::function<bool(const ExecutionResult&)>& isExpected) {
  constexpr unsigned maxRuns = 24; // 24 runs reproduce a failure with a rate of 1/6 with 99% probability.
  TimedExecutor timedExecutor(executor);
  TestRunner runner(timedExecutor, frontend, config);
  const unsigned concurrentRuns = std::min(policy.concurrentRuns, runner.getMaxConcurrentRuns());
  std::optional<ExecutionResult> expectedResult;
  runInWindow(
      maxRuns, concurrentRuns, [&](size_t /*runIndex*/) { return runner.runTestCaseOnce(input, policy.overrides); },
      [&](size_t runIndex, ExecutionResult result) {
        if (isExpected(result)) expectedResult = std::move(result);
        const bool hasTimeLeft = timedExecutor.getRunSeconds() < policy.maxSeconds;
        return !expectedResult && (runIndex + 1 < policy.minRuns || hasTimeLeft);
      });
  return expectedResult;
}

} // namespace clreduce
