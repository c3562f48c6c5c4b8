// Dynamic detection of undefined behaviour: runs an instrumented kernel on Oclgrind.
#pragma once

#include "oracle/client/executor.h"
#include "passes/frontend/frontend.h"
#include "reducer/interestingness/test_config.h"

namespace clreduce {

/// The reason why a launch neither passes nor fails.
enum class InvalidTestReason : uint8_t {
  UndefinedBehavior,
  CheckTimeout,
  CheckOutOfMemory,
  Uncheckable,
  ReferenceFailed,
  NothingCompared,
  SuspectedUndefinedBehavior
};

/// Returns a result whose output is `message`. Its kind is `InvalidTest` if `reason` is `UndefinedBehavior`, and
/// `Inconclusive` otherwise.
ExecutionResult createInvalidTestResult(InvalidTestReason reason, std::string message);
/// Returns the reason that `createInvalidTestResult` stored in `result`.
inline InvalidTestReason getInvalidTestReason(const ExecutionResult& result) {
  return static_cast<InvalidTestReason>(result.code);
}

/// Returns the first error in the output of `oclgrindResult` as an invalid-test result, or std::nullopt if there is
/// none. Oclgrind prints each error as a headline with indented details, and continues the launch.
std::optional<ExecutionResult> parseOclgrindError(const ExecutionResult& oclgrindResult);

/// Checks a launch for undefined behaviour on Oclgrind, without optimisation and with all of Oclgrind's checks enabled.
class UndefinedBehaviorChecker {
public:
  /// Creates a checker that submits jobs to `executor` and instruments sources with `frontend`. `config` must outlive
  /// the checker.
  UndefinedBehaviorChecker(Executor& executor, Frontend& frontend, const TestConfig& config)
      : executor_(executor), frontend_(frontend), config_(config) {}

  /// Checks `launch` of `testCase`. Returns `Pass` with the kernel's results, or a result of `createInvalidTestResult`.
  /// `expectedSeconds` is the check time of a similar test case, and determines the timeout.
  ///
  /// Unless `requiresFullCheck` is true, a launch that is too expensive for Oclgrind may pass a partial check, which
  /// runs one small work-group and has no usable results. The search can then reach a test case that can be fully
  /// checked.
  ExecutionResult checkLaunch(const TestCase& testCase, const std::shared_ptr<const Launch>& launch,
                              std::optional<double> expectedSeconds, bool requiresFullCheck);

private:
  ExecutionResult checkExpensiveLaunch(const Job& job, const Launch& launch, Geometry smallGeometry, Limits fullLimits);
  ExecutionResult checkLocalSizes(Job job, const Launch& launch, Limits limits, std::optional<Geometry> geometry = {});
  ExecutionResult runOclgrind(Job job, const Launch& launch, Geometry geometry);

  Executor& executor_;
  Frontend& frontend_;
  const TestConfig& config_;
  /// The text and result of the last test case that passed, cached for repeated runs.
  std::pair<std::string, ExecutionResult> lastPass_;
};

} // namespace clreduce
