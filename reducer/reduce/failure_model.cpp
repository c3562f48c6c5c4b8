#include "reducer/reduce/failure_model.h"

#include "reducer/reduce/backtracking.h"
#include "reducer/reduce/failure_models/crash_model.h"
#include "reducer/reduce/failure_models/hang_model.h"
#include "reducer/reduce/failure_models/out_of_memory_model.h"
#include "reducer/reduce/failure_models/script_model.h"
#include "reducer/reduce/failure_models/wrong_result_model.h"

namespace clreduce {

std::shared_ptr<const FailureModel> createFailureModel(const ExecutionResult& failure) {
  switch (failure.kind) {
  case OutcomeKind::Hang: return std::make_shared<HangModel>();
  case OutcomeKind::Oom: return std::make_shared<OutOfMemoryModel>();
  case OutcomeKind::WrongResult: return std::make_shared<WrongResultModel>();
  case OutcomeKind::Interesting: return std::make_shared<ScriptModel>();
  default: return std::make_shared<CrashModel>(failure);
  }
}

void FailureModel::setSearchTimeout(TestConfig& config, double runSeconds, double minSeconds) {
  // A smaller factor would reject slow but interesting candidates, and a larger one would waste time on candidates that
  // hang.
  constexpr double timeoutFactor = 4;
  config.searchLimits.timeoutSeconds =
      std::min(config.userLimits.timeoutSeconds, std::max(minSeconds, timeoutFactor * runSeconds));
}

void FailureModel::calibrateLimits(TestConfig& config, const InputMeasurements& input) const {
  const bool isLaunch = input.failure.stage == Stage::Run;
  // Launches run in a reused process, which has already loaded its driver.
  const double runSeconds = input.failure.seconds * (isLaunch ? 0.75 : 1);
  // Miscompiled candidates often hang, and a forked GPU compiler may hang on a candidate that builds.
  const bool areHangsCommon = isLaunch || config.compiler.isGpu();
  setSearchTimeout(config, std::max(runSeconds, input.healthySeconds), areHangsCommon ? 0.5 : 1.5);
}

Confirmation FailureModel::confirmFailure(TestRunner& runner, const TestCase& testCase) const {
  return {runner.testCandidate(testCase, {ProcessMode::New, runner.config.confirmationLimits, true}).failure};
}

Recovery FailureModel::recoverFromUnconfirmedResult(SearchDriver& driver, unsigned /*backtrackCount*/) const {
  backtrackToReproducibleTestCase(driver);
  return Recovery::Backtracked;
}

} // namespace clreduce
