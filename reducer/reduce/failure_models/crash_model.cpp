#include "reducer/reduce/failure_models/crash_model.h"

namespace clreduce {

Confirmation CrashModel::confirmFailure(TestRunner& runner, const TestCase& testCase) const {
  constexpr unsigned repeatCount = 2;
  auto newProcessRun = startTask([&] { return FailureModel::confirmFailure(runner, testCase); });
  const bool needsRepeats = !isLaunch_ && !runner.config.flakyFailureCount;
  const bool isDeterministic = !needsRepeats || runner.failsInEveryRun(testCase, {}, repeatCount);
  Confirmation confirmation = newProcessRun.takeResult();
  if (isDeterministic) return confirmation;
  return {.isFlaky = confirmation.failure.has_value()};
}

} // namespace clreduce
