// The configuration of the interestingness test: limits, process mode, repetitions, controls and the reference.
#pragma once

#include "oracle/client/devices.h"
#include "reducer/interestingness/criterion.h"
#include "reducer/interestingness/failure_traits.h"
#include "reducer/interestingness/flakiness.h"

namespace clreduce {

/// A different compiler, or the same compiler with extra options, that must build every interesting candidate.
struct ControlCompiler {
  Target target;
  std::vector<std::string> options;
  ProcessMode processMode;
};

/// The configuration of the differential test of a launch.
struct LaunchTestConfig {
  std::optional<Target> ubChecker; ///< The target that checks launches for undefined behaviour.
  /// The compiler that computes the expected results. Unset if `ubChecker` computes them.
  std::optional<Compiler> reference;
  std::vector<std::string> referenceOptions;
  std::string referenceDescription = "Oclgrind";
  std::optional<double> tolerance;
  bool comparesResults = false, launchesReloadedBinary = false;
  bool usesGpu = false, mayHangGpu = false;

  // Calibration measures the following values on the input.
  std::optional<double> deviceSeconds;
  /// The duration of the check for undefined behaviour. Set only if the full launch was checked.
  std::optional<double> ubCheckSeconds;
  /// The duration of the check of one small work-group. Set only if the full launch was not checked.
  std::optional<double> partialUbCheckSeconds;
  /// The size of each argument in bytes, keyed by parameter name.
  std::map<std::string, uint64_t> argumentSizes;
};

/// Determines how the candidates derived from one input are tested. Calibration creates it. A `TestRunner` never
/// changes its configuration, so a change requires a new runner.
struct TestConfig {
  Compiler compiler;
  FailureCriterion criterion;
  Stage lastStage = Stage::Reload;
  Limits userLimits{};
  /// The limits for candidates, and the limits for the final result.
  Limits searchLimits = userLimits, confirmationLimits = userLimits;
  /// The seconds that are added to the search timeout for each token, so that a large candidate is not misclassified as
  /// a hang.
  double secondsPerToken = 0;
  ProcessMode processMode = ProcessMode::New;
  std::vector<ControlCompiler> controls{};
  LaunchTestConfig launchConfig{};

  /// The failure count of the input. Set only if the failure is flaky.
  std::optional<FailureCount> flakyFailureCount{};
  /// The number of additional runs that must fail before a candidate is accepted. Nonzero if edits have made a
  /// deterministic failure flaky.
  unsigned extraRunsToAccept = 0;
  /// The maximum number of candidates in flight.
  unsigned maxInFlight = 1;
  /// The model of the input's failure. Never null.
  std::shared_ptr<const FailureTraits> failureModel = std::make_shared<FailureTraits>();

  /// Returns the limits for a candidate of `tokenCount` tokens.
  Limits getCandidateLimits(size_t tokenCount) const {
    return {std::clamp(userLimits.timeoutSeconds, searchLimits.timeoutSeconds,
                       searchLimits.timeoutSeconds + secondsPerToken * static_cast<double>(tokenCount)),
            searchLimits.memoryBytes, searchLimits.reservesFullMemory};
  }
  /// Returns false if each run hangs a GPU. Optional runs, such as those for the report, are then skipped.
  bool isSafeToRerun() const { return !launchConfig.usesGpu || !failureModel->dependsOnTimeout(); }
  /// Returns true if several candidates may be compiled in one source. One run is insufficient to detect a flaky
  /// failure.
  bool supportsGroupTests() const { return failureModel->allowsGroupTests() && !flakyFailureCount; }
  /// Returns true if `maxInFlight` is at least `minWorkerCount` and no GPU is used. Optional jobs can then run
  /// concurrently without delaying other jobs.
  bool hasSpareWorkers() const {
    constexpr unsigned minWorkerCount = 4;
    return maxInFlight >= minWorkerCount && !launchConfig.usesGpu;
  }
  /// Returns the number of runs that reproduce the failure at least once with 99% probability.
  unsigned getRunsToReproduce() const { return flakyFailureCount ? flakyFailureCount->getRunsToReproduce() : 1; }
};

} // namespace clreduce
