// The model of a run that exceeds the timeout. The search uses a much shorter timeout than the user's, so its result
// may be only slow. The model then replicates a statement that makes the compile time exponential, or else bisects the
// history for the last confirmed hang and raises the search timeout.
#pragma once

#include "reducer/reduce/failure_model.h"

namespace clreduce {

class HangModel : public FailureModel {
public:
  bool dependsOnResourceLimit() const override { return true; }
  bool dependsOnTimeout() const override { return true; }
  bool isNearSearchLimit(TestRunner& runner, const TestCase& testCase) const override;
  void calibrateLimits(TestConfig& config, const InputMeasurements& input) const override;
  bool impliesUserLimits(const TestConfig& config, const TestCase& testCase) const override {
    return config.getCandidateLimits(testCase.getTokenCount()).timeoutSeconds >= config.userLimits.timeoutSeconds;
  }
  std::string_view getLimitOption() const override { return "--timeout"; }
  void adjustFailureForCandidate(ExecutionResult& failure, const TestConfig& config) const override {
    failure.seconds = config.userLimits.timeoutSeconds;
  }
  Recovery recoverFromUnconfirmedResult(SearchDriver& driver, unsigned backtrackCount) const override;
};

} // namespace clreduce
