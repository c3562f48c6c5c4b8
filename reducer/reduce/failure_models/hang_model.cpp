#include "reducer/reduce/failure_models/hang_model.h"

#include "common/bisection.h"
#include "reducer/reduce/search_driver.h"
#include "reducer/reduce/statement_replicator.h"

namespace clreduce {

namespace {

/// The factor by which each backtrack raises the search timeout.
constexpr double hangTimeoutGrowthFactor = 4;

/// Confirms `smallest` with the fewest copies of the statement of `replicator` that exceed the confirmation timeout.
/// Returns false if no copy count up to `maxCopyCount` exceeds it.
bool confirmWithFewestCopies(SearchDriver& driver, const StatementReplicator& replicator, const TestCase& smallest) {
  // Several copy counts are tested concurrently, because the interesting test takes the full timeout.
  constexpr unsigned maxConcurrentCounts = 4;
  bool isConfirmed = false;
  driver.setActivity("confirming");
  runInWindow(
      StatementReplicator::maxCopyCount + 1, std::min(driver.getRunner().getMaxConcurrentRuns(), maxConcurrentCounts),
      [&](size_t copyCount) {
        return driver.prepareResult(replicator.replicateStatement(smallest, static_cast<unsigned>(copyCount)));
      },
      [&](size_t /*copyCount*/, SearchDriver::PreparedResult prepared) {
        isConfirmed = driver.acceptResult(std::move(prepared));
        return !isConfirmed;
      });
  return isConfirmed;
}

/// Reduces a hang whose best test case is only slow, by statement replication. Returns false if no statement makes the
/// compile time exponential, or if the reduced test case cannot be confirmed.
bool reduceExponentialHang(SearchDriver& driver) {
  const ReductionContext& context = driver.getContext();
  if (!std::ranges::contains(context.settings.getEnabledPasses(), findPassIndex("repeat"))) return false;
  const TestConfig config = driver.getConfig();
  driver.applyConfig(config);
  // With `maxCopyCount` copies, the compile time is never close to the timeout.
  driver.getTest().disableNearLimitCheck();
  const auto measureCompileTime = [&](const TestCase& testCase, double timeoutSeconds) -> std::optional<double> {
    const ExecutionResult result = driver.getRunner().runTestCaseOnce(
        testCase, {.limits = Limits{timeoutSeconds, config.searchLimits.memoryBytes}});
    if (config.criterion.matchesResult(result)) return std::nullopt;
    return result.kind == OutcomeKind::Pass ? result.seconds : 0;
  };
  const TestCase slowTestCase = driver.getHistory().getBestTestCase();
  const auto replicator = StatementReplicator::findExponentialStatement(
      context.frontend, slowTestCase, config.confirmationLimits.timeoutSeconds, measureCompileTime);
  if (!replicator) return false;
  context.progress.printNote(
      "The compile time is exponential in one statement. Continuing with copies of that statement.");
  ReplicatingPredicate test(driver.getTest(), *replicator);
  const auto commitWithCopies = [&](const TestCase& testCase) {
    driver.commitTestCase(replicator->replicateStatement(testCase));
  };
  const auto smallest = driver.runSearch(slowTestCase, {.test = &test, .onCommit = commitWithCopies});
  return smallest && confirmWithFewestCopies(driver, *replicator, *smallest);
}

/// Handles a compile that is slow but terminates, which the search has reduced until it barely exceeds the search
/// timeout. Bisects the history for the last confirmed hang, and raises the search timeout.
void backtrackToConfirmedHang(SearchDriver& driver) {
  ReductionHistory& history = driver.getHistory();
  driver.beginBacktracking();
  TestConfig config = driver.getConfig();
  const auto isConfirmedPrefix = [&](size_t length) { return driver.confirmTestCase(history.getTestCase(length - 1)); };
  const size_t confirmedCount = findLastAccepted(history.confirmedCount, history.getLastIndex() + 1, isConfirmedPrefix);
  if (confirmedCount == 0) { // Even the input finishes within the confirmation timeout.
    const ExecutionResult inputResult =
        driver.getRunner().runTestCaseOnce(history.getTestCase(0), {.limits = config.confirmationLimits});
    config.confirmationLimits.timeoutSeconds = std::max(config.userLimits.timeoutSeconds, 0.8 * inputResult.seconds);
  }
  history.confirmedCount = std::max<size_t>(confirmedCount, 1);
  // The cap is slightly above the confirmation timeout, so that an accepted candidate is guaranteed to exceed that
  // timeout.
  config.searchLimits.timeoutSeconds = std::min(hangTimeoutGrowthFactor * config.searchLimits.timeoutSeconds,
                                                1.1 * config.confirmationLimits.timeoutSeconds);
  driver.getContext().progress.printNote(fmt::format(
      "The smallest test case is slow but terminates. Backtracking to a larger one, with a timeout of {:.1f} s.",
      config.searchLimits.timeoutSeconds));
  driver.applyConfig(std::move(config));
  history.backtrackTo(history.confirmedCount - 1, true);
}

} // namespace

void HangModel::calibrateLimits(TestConfig& config, const InputMeasurements& input) const {
  constexpr double minTimeoutSeconds = 0.3; // Sampling the stack of a hang takes 0.3 s.
  // The factor is lower than for a crash, because each interesting candidate takes the full timeout.
  constexpr double timeoutFactor = 3;
  config.confirmationLimits.timeoutSeconds *= resourceLimitMargin;
  config.searchLimits.timeoutSeconds = std::min(config.confirmationLimits.timeoutSeconds,
                                                std::max(minTimeoutSeconds, timeoutFactor * input.healthySeconds));
  // The search timeout must be long enough for the compiler to reach the code in which it hangs.
  const auto isDifferentHang = [&](const ExecutionResult& result) {
    return result.kind == OutcomeKind::Hang && !config.criterion.matchesResult(result);
  };
  while (config.isSafeToRerun() && config.searchLimits.timeoutSeconds < config.userLimits.timeoutSeconds &&
         isDifferentHang(input.rerunInput(config, {})))
    config.searchLimits.timeoutSeconds *= 2;
}

bool HangModel::isNearSearchLimit(TestRunner& runner, const TestCase& testCase) const {
  const TestConfig& config = runner.config;
  if (config.searchLimits.timeoutSeconds >= config.confirmationLimits.timeoutSeconds) return false;
  const Limits limits = config.getCandidateLimits(testCase.getTokenCount());
  const Limits extendedLimits{limits.timeoutSeconds * hangTimeoutGrowthFactor, limits.memoryBytes};
  return isSlowPass(runner.runTestCaseOnce(testCase, {.limits = extendedLimits}), limits);
}

Recovery HangModel::recoverFromUnconfirmedResult(SearchDriver& driver, unsigned backtrackCount) const {
  const bool triesReplication = backtrackCount == 0 && !driver.hasDetectedFlakiness();
  if (triesReplication && reduceExponentialHang(driver)) return Recovery::Confirmed;
  if (driver.hasDetectedFlakiness()) return FailureModel::recoverFromUnconfirmedResult(driver, backtrackCount);
  backtrackToConfirmedHang(driver);
  return Recovery::Backtracked;
}

} // namespace clreduce
