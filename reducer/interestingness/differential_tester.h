// Differential testing of a launch: runs the kernel on the device under test, checks it for undefined behaviour, and
// compares its results with those of a reference.
#pragma once

#include "common/error.h"
#include "reducer/interestingness/comparison.h"
#include "reducer/interestingness/undefined_behavior_checker.h"

namespace clreduce {

/// Thrown if a launch hung on a GPU, or the GPU failed the health check. No further kernel may be launched on that GPU.
class GpuUnresponsiveError : public Error {
  using Error::Error;
};

/// Tests the run stage for `TestRunner`.
class DifferentialTester {
public:
  /// Creates a tester that submits jobs to `executor` and instruments sources with `frontend`. `config` must outlive
  /// the tester.
  DifferentialTester(Executor& executor, Frontend& frontend, const TestConfig& config)
      : executor_(executor), frontend_(frontend), config_(config), launchConfig_(config.launchConfig),
        ubCheckSeconds_(launchConfig_.ubCheckSeconds), ubChecker_(executor, frontend, config) {}

  /// Launches `job`, and returns its result after the comparison with the reference. `testCase` is the source for the
  /// reference and for the check for undefined behaviour. If `isFinal` is true, that check covers the full launch and
  /// gets the full timeout.
  ExecutionResult testLaunch(TestCase testCase, Job job, bool isFinal);
  /// Derives the timeout of later checks from the check time in `failure`, unless that check was partial.
  void calibrateUbCheckTimeout(const ExecutionResult& failure) {
    if (failure.differential.ubCheckSeconds && !failure.differential.isPartiallyChecked)
      ubCheckSeconds_ = failure.differential.ubCheckSeconds;
  }

private:
  bool shouldCheckUbFirst() const;
  ExecutionResult runOnDevice(const Compiler& compiler, Job job);
  ExecutionResult runReference(const TestCase& testCase, Job job);
  ExecutionResult compareWithReference(const TestCase& testCase, const Job& job, ExecutionResult actual,
                                       ExecutionResult expected);
  bool runVariations(const TestCase& testCase, const Job& baseJob, ResultComparator& comparator);

  Executor& executor_;
  Frontend& frontend_;
  const TestConfig& config_;
  const LaunchTestConfig& launchConfig_;
  /// The duration of the check for undefined behaviour on the best test case.
  std::optional<double> ubCheckSeconds_;
  UndefinedBehaviorChecker ubChecker_;
};

} // namespace clreduce
