// Calibration reproduces the input's failure, selects its model, and derives the limits, the process mode and the
// repetitions for the candidates. Runs that do not depend on each other start together.
#pragma once

#include "reducer/reduce/failure_model.h"
#include "reducer/reduce/preflight.h"

namespace clreduce {

/// The results of calibration.
struct Baseline {
  TestConfig config;
  std::shared_ptr<const FailureModel> failureModel;
  TestCase initialTestCase; ///< The input, including a launch if the failure is in the run stage.
  ExecutionResult failure;
  ValidationResult validation;
  /// The preprocessed input, which is the search's first candidate. Set if it is known to be interesting.
  std::optional<TestCase> preprocessed{};
};

/// Prints a message for the user.
using NotePrinter = std::function<void(const std::string&)>;

/// Reproduces the failure of `input` under `settings`, with the jobs of `frontend` on `executor`, and returns the
/// baseline. Moves the launch data out of `input`. Throws if the input does not reproduce a compiler bug.
Baseline measureBaseline(const Settings& settings, Input& input, FrontendClient& frontend, Executor& executor,
                         const NotePrinter& printNote);

/// Returns the configuration of `runner`, adapted to a `testCase` that did not always fail. Either the failure is
/// flaky, or it needs a new process. Reports the cause to `printNote`.
TestConfig calibrateForFlakiness(TestRunner& runner, const TestCase& testCase, const NotePrinter& printNote);

} // namespace clreduce
