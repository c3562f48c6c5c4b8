// The model of a compiler or a launch that crashes, exits or reports an error.
#pragma once

#include "reducer/reduce/failure_model.h"

namespace clreduce {

class CrashModel : public FailureModel {
public:
  /// Creates the model for `failure`, the result of the input.
  explicit CrashModel(const ExecutionResult& failure)
      : isLaunch_(failure.stage == Stage::Run), mayBeStackOverflow_(isLaunch_ && failure.kind == OutcomeKind::Segv) {}

  bool allowsSmallDecrements() const override { return !mayBeStackOverflow_; }
  bool allowsGroupTests() const override { return !isLaunch_; }
  /// Confirms `testCase` in a new process, and concurrently repeats a deterministic compile to detect a flaky failure.
  Confirmation confirmFailure(TestRunner& runner, const TestCase& testCase) const override;

private:
  bool isLaunch_, mayBeStackOverflow_;
};

} // namespace clreduce
