// Runs the interestingness test on a test case: the compile or launch, its repetitions and the control compilers.
#pragma once

#include "reducer/interestingness/differential_tester.h"

namespace clreduce {

/// Settings that override the `TestConfig` for the runs of one test case.
struct RunOverrides {
  std::optional<ProcessMode> processMode{};
  std::optional<Limits> limits{};
  /// If true, the check for undefined behaviour covers the full launch and gets the full timeout.
  bool isFinal = false;
  /// If set, this test case is used to compute the expected results of a launch, instead of the one under test.
  const TestCase* original = nullptr;
};

/// The result of the interestingness test, after repetitions and controls.
struct TestResult {
  TestReason reason = TestReason::Passed;
  /// The result of the failing run. Set only if the test case is interesting.
  std::optional<ExecutionResult> failure{};
  /// The number of runs that passed but took more than half of the timeout.
  unsigned slowPassCount = 0;
  /// Failures that do not match the criterion.
  std::vector<ExecutionResult> otherFailures{};

  TestStatus getStatus() const { return getTestStatus(reason); }
};

/// Tests whether a test case reproduces the failure.
///
/// Each function waits for its jobs. Tasks may call them concurrently.
class TestRunner {
public:
  /// Creates a runner that builds jobs with `frontend` according to `testConfig`, and submits them to `jobExecutor`.
  TestRunner(Executor& jobExecutor, Frontend& frontend, TestConfig testConfig)
      : executor(jobExecutor), config(std::move(testConfig)), frontend_(frontend),
        differentialTester_(executor, frontend, config) {}

  /// Runs `testCase` once with `overrides`, and returns the result. For a launch, this includes the check for undefined
  /// behaviour and the comparison with the reference.
  ExecutionResult runTestCaseOnce(const TestCase& testCase, const RunOverrides& overrides = {});
  /// Starts `runTestCaseOnce` on copies of `testCase` and `overrides` as a task, and returns the task.
  Task<ExecutionResult> startRun(TestCase testCase, const RunOverrides& overrides = {});
  /// Builds `testCase` with the compiler and options of `control`, and returns the result. Launches no kernel.
  ExecutionResult runControl(const TestCase& testCase, const ControlCompiler& control);
  /// Returns whether `testCase` is interesting under `overrides`. Repeats the run if the failure is flaky, and runs the
  /// controls.
  TestResult testCandidate(const TestCase& testCase, RunOverrides overrides = {});
  /// Runs `testCase` with `overrides` at most `maxRuns` times, until `shouldStop` returns true, and returns the failure
  /// count. `shouldStop` receives each result in submission order, with the count so far.
  FailureCount runRepeatedly(TestCase testCase, RunOverrides overrides, unsigned maxRuns,
                             const std::function<bool(ExecutionResult&, FailureCount)>& shouldStop);
  /// Returns true if `testCase` reproduces the failure in each of `runCount` runs with `overrides`.
  bool failsInEveryRun(TestCase testCase, RunOverrides overrides, unsigned runCount);
  /// Returns the failure count of 6 to 32 runs of `testCase` with `overrides`. Stops early after 60 s of run time.
  FailureCount measureFailureRate(const TestCase& testCase, const RunOverrides& overrides);
  /// Derives the timeout of later checks for undefined behaviour from the check time in `failure`, the result of the
  /// test case that the next candidates are derived from.
  void calibrateUbCheckTimeout(const ExecutionResult& failure) { differentialTester_.calibrateUbCheckTimeout(failure); }
  /// Returns the maximum number of runs in flight. This is 1 on a GPU, so that no launch there has to be cancelled.
  unsigned getMaxConcurrentRuns() const { return config.launchConfig.usesGpu ? 1 : executor.getWorkerCount(); }

  Executor& executor;
  const TestConfig config;

private:
  TestResult runUntilDecided(const TestCase& testCase, const RunOverrides& overrides);
  bool passesControls(const TestCase& testCase);

  Frontend& frontend_;
  DifferentialTester differentialTester_;
};

/// Returns true if `result` is a pass that took more than half of the timeout in `limits`.
inline bool isSlowPass(const ExecutionResult& result, const Limits& limits) {
  return result.kind == OutcomeKind::Pass && result.seconds > limits.timeoutSeconds / 2;
}

} // namespace clreduce
