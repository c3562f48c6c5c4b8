#include "reducer/interestingness/test_runner.h"

namespace clreduce {

ExecutionResult TestRunner::runTestCaseOnce(const TestCase& testCase, const RunOverrides& overrides) {
  Job job = frontend_.createJob(testCase, config.lastStage);
  job.processMode = overrides.processMode.value_or(config.processMode);
  job.limits = overrides.limits.value_or(config.getCandidateLimits(testCase.getTokenCount()));
  return config.lastStage == Stage::Run
             ? differentialTester_.testLaunch(overrides.original != nullptr ? *overrides.original : testCase,
                                              std::move(job), overrides.isFinal)
             : executor.execute(config.compiler.target, std::move(job));
}

Task<ExecutionResult> TestRunner::startRun(TestCase testCase, const RunOverrides& overrides) {
  return startTask(
      [this, ownedTestCase = std::move(testCase), overrides] { return runTestCaseOnce(ownedTestCase, overrides); });
}

ExecutionResult TestRunner::runControl(const TestCase& testCase, const ControlCompiler& control) {
  const bool isCompilerUnderTest = control.target == config.compiler.target;
  Job job =
      frontend_.createJob(testCase, std::min(isCompilerUnderTest ? config.lastStage : Stage::Reload, Stage::Reload));
  job.options.insert(job.options.end(), control.options.begin(), control.options.end());
  job.limits = config.userLimits;
  job.processMode =
      isCompilerUnderTest && config.processMode == ProcessMode::New ? ProcessMode::New : control.processMode;
  return executor.execute(control.target, std::move(job));
}

FailureCount TestRunner::runRepeatedly(TestCase testCase, RunOverrides overrides, unsigned maxRuns,
                                       const std::function<bool(ExecutionResult&, FailureCount)>& shouldStop) {
  FailureCount failureCount;
  runInWindow(
      maxRuns, getMaxConcurrentRuns(), [&](size_t /*runIndex*/) { return runTestCaseOnce(testCase, overrides); },
      [&](size_t /*runIndex*/, ExecutionResult result) {
        failureCount.addRun(config.criterion.matchesResult(result));
        return !shouldStop(result, failureCount);
      });
  return failureCount;
}

bool TestRunner::failsInEveryRun(TestCase testCase, RunOverrides overrides, unsigned runCount) {
  const FailureCount failureCount =
      runRepeatedly(std::move(testCase), overrides, runCount, [](ExecutionResult&, FailureCount partialCount) {
        return partialCount.failedRuns < partialCount.totalRuns;
      });
  return failureCount.failedRuns == runCount;
}

FailureCount TestRunner::measureFailureRate(const TestCase& testCase, const RunOverrides& overrides) {
  // Fewer runs could not distinguish a failure rate of 50% from 100%.
  constexpr unsigned minRuns = 6;
  constexpr unsigned maxRuns = 32; // 32 runs estimate the failure rate to within 0.1.
  constexpr double maxSeconds = 60;
  double seconds = 0;
  return runRepeatedly(testCase, overrides, maxRuns, [&](ExecutionResult& result, FailureCount failureCount) {
    seconds += result.seconds;
    return failureCount.totalRuns >= minRuns && seconds >= maxSeconds;
  });
}

/// Runs `testCase` once or, if the failure is flaky, until the sequential probability ratio test decides.
TestResult TestRunner::runUntilDecided(const TestCase& testCase, const RunOverrides& overrides) {
  TestResult testResult;
  FailureCount failureCount;
  const auto recordRun = [&](ExecutionResult result) { // Records `result`, and returns true once the test is decided.
    testResult.reason = config.criterion.classifyResult(result);
    testResult.slowPassCount += isSlowPass(result, config.searchLimits) ? 1 : 0;
    const bool isExpectedFailure = testResult.reason == TestReason::ExpectedFailure;
    failureCount.addRun(isExpectedFailure);
    if (result.isFailure())
      (isExpectedFailure ? testResult.failure.emplace() : testResult.otherFailures.emplace_back()) = std::move(result);
    if (!config.flakyFailureCount || !isDecisive(testResult.reason)) return true;
    const std::optional<bool> hasSimilarRate = hasSimilarFailureRate(failureCount, *config.flakyFailureCount);
    if (failureCount.failedRuns > 0)
      testResult.reason = hasSimilarRate.value_or(false) ? TestReason::ExpectedFailure : TestReason::FailureTooRare;
    return hasSimilarRate.has_value();
  };
  if (!recordRun(runTestCaseOnce(testCase, overrides)))
    runRepeatedly(testCase, overrides, UINT_MAX,
                  [&](ExecutionResult& result, FailureCount) { return recordRun(std::move(result)); });
  return testResult;
}

/// Returns true if every control compiler builds `testCase`.
bool TestRunner::passesControls(const TestCase& testCase) {
  bool hasPassed = true;
  runInWindow(
      config.controls.size(), config.controls.size(),
      [&](size_t controlIndex) { return runControl(testCase, config.controls[controlIndex]); },
      [&](size_t /*controlIndex*/, const ExecutionResult& result) {
        hasPassed = result.kind == OutcomeKind::Pass;
        return hasPassed;
      });
  return hasPassed;
}

TestResult TestRunner::testCandidate(const TestCase& testCase, RunOverrides overrides) {
  TestResult result = runUntilDecided(testCase, overrides);
  const auto isInteresting = [&] { return result.getStatus() == TestStatus::Interesting; };
  if (isInteresting() && config.extraRunsToAccept > 0 &&
      !failsInEveryRun(testCase, overrides, config.extraRunsToAccept))
    result.reason = TestReason::FailureTooRare;
  if (isInteresting() && !passesControls(testCase)) result.reason = TestReason::ControlFailed;
  if (!isInteresting()) result.failure.reset();
  return result;
}

} // namespace clreduce
