#include "reducer/reduce/backtracking.h"

#include "reducer/reduce/search_driver.h"

namespace clreduce {

namespace {

/// The number of runs in the determinism check. A test case with a failure rate of 50% fails in all 8 runs with a
/// probability of 1/256.
constexpr unsigned determinismCheckRuns = 8;

/// Returns true if `testCase` fails in new processes of `runner` in every run or, if the input is flaky, at more than a
/// third of the input's failure rate.
bool isReproducibleInNewProcess(TestRunner& runner, const TestCase& testCase) {
  const std::optional<FailureCount>& inputCount = runner.config.flakyFailureCount;
  if (!inputCount) return runner.failsInEveryRun(testCase, {ProcessMode::New}, determinismCheckRuns);
  return runner.measureFailureRate(testCase, {ProcessMode::New}).getFailureRate() * 3 > inputCount->getFailureRate();
}

/// Returns the index of a recent test case in `history` that is reproducible under `runner`.
size_t findReproducibleIndex(TestRunner& runner, const ReductionHistory& history) {
  size_t index = history.getLastIndex();
  for (size_t step = 1; index > 0; index -= std::min(step, index), step *= 2)
    if (isReproducibleInNewProcess(runner, history.getTestCase(index))) return index;
  const FailureCount failureCount = runner.measureFailureRate(history.getTestCase(0), {ProcessMode::New});
  if (failureCount.failedRuns == 0)
    throw Error(ExitCode::NotFailing, "the input no longer fails, in {} runs. Has the driver changed?",
                failureCount.totalRuns);
  return 0;
}

} // namespace

void backtrackToReproducibleTestCase(SearchDriver& driver) {
  driver.beginBacktracking();
  driver.applyConfig(driver.getConfig());
  TestRunner& runner = driver.getRunner();
  ReductionHistory& history = driver.getHistory();
  ProgressReporter& progress = driver.getContext().progress;
  TestConfig config = runner.config;
  const TestCase unconfirmed = history.getTestCase(history.getLastIndex());
  const size_t index = findReproducibleIndex(runner, history);
  history.backtrackTo(index,
                      index == 0 || driver.getFailureModel().impliesUserLimits(config, history.getTestCase(index)));
  const TestCase& best = history.getBestTestCase();
  const bool hasBacktracked = unconfirmed.getText() != best.getText();
  if (hasBacktracked)
    progress.printNote("The best test case does not always fail in a new process. Backtracking to one that does.");
  const bool needsFlakinessCalibration =
      !hasBacktracked || config.flakyFailureCount ||
      (index == 0 && !runner.failsInEveryRun(best, {ProcessMode::New}, determinismCheckRuns));
  if (needsFlakinessCalibration)
    config = calibrateForFlakiness(runner, best, std::bind_front(&ProgressReporter::printNote, &progress));
  else if (config.processMode != ProcessMode::New && runner.failsInEveryRun(unconfirmed, {}, determinismCheckRuns))
    config.processMode = ProcessMode::New;
  else
    config.extraRunsToAccept += determinismCheckRuns / 2; // An edit has made a deterministic failure flaky.
  driver.applyConfig(std::move(config));
}

} // namespace clreduce
