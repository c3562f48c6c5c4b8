#include "reducer/report/findings/variant_tester.h"

namespace clreduce {

VariantTester::VariantTester(const ReportContext& context, const TestConfig& config, double budgetSeconds)
    : executor_(context.testRunner.executor), testRunner_(executor_, context.frontend, config),
      budgetSeconds_(config.isSafeToRerun() ? budgetSeconds : 0) {
  testRunner_.calibrateUbCheckTimeout(context.result.failure);
}

VariantTester::Status VariantTester::testVariant(const TestCase& variant) {
  if (!hasTimeLeft()) return Status::Unknown;
  const TestConfig& config = testRunner_.config;
  Limits limits = config.userLimits;
  // The timeout of a GPU launch is never reduced, because an early timeout would look like a device hang.
  if (!config.launchConfig.usesGpu)
    limits.timeoutSeconds = std::clamp(getRemainingSeconds(), 1.0, std::max(1.0, limits.timeoutSeconds));
  Status status = Status::Unknown;
  testRunner_.runRepeatedly(variant, {.limits = limits}, config.getRunsToReproduce(),
                            [&](ExecutionResult& executionResult, FailureCount failureCount) {
                              const bool hitReducedTimeout = executionResult.kind == OutcomeKind::Hang &&
                                                             limits.timeoutSeconds < config.userLimits.timeoutSeconds;
                              if (executionResult.isFailure() && !hitReducedTimeout)
                                status = failureCount.failedRuns > 0 ? Status::SameFailure : Status::DifferentFailure;
                              if (executionResult.kind == OutcomeKind::Pass &&
                                  failureCount.totalRuns == config.getRunsToReproduce())
                                status = Status::Passes;
                              return executionResult.kind != OutcomeKind::Pass || !hasTimeLeft();
                            });
  return status;
}

std::vector<VariantTester::Status> VariantTester::testVariants(const std::vector<TestCase>& variants) {
  std::vector<Status> statuses;
  runInWindow(
      variants.size(), 2 * testRunner_.getMaxConcurrentRuns() - 1,
      [&](size_t index) { return testVariant(variants[index]); },
      [&](size_t /*index*/, Status status) {
        statuses.push_back(status);
        return hasTimeLeft();
      });
  statuses.resize(variants.size(), Status::Unknown);
  return statuses;
}

} // namespace clreduce
