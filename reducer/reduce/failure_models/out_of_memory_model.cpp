#include "reducer/reduce/failure_models/out_of_memory_model.h"

#include "common/bisection.h"
#include "reducer/reduce/search_driver.h"

namespace clreduce {

void OutOfMemoryModel::calibrateLimits(TestConfig& config, const InputMeasurements& input) const {
  constexpr double minTimeoutSeconds = 10; // A virtual machine may be slow to allocate pages.
  // The result can exceed the memory limit only by as much as the input does.
  const Limits userLimits = config.userLimits;
  Limits limits{.timeoutSeconds = userLimits.timeoutSeconds,
                .memoryBytes = static_cast<uint64_t>(static_cast<double>(userLimits.memoryBytes) * resourceLimitMargin),
                .reservesFullMemory = true};
  const ExecutionResult marginResult = input.rerunInput(config, {.limits = limits});
  if (marginResult.kind != OutcomeKind::Oom)
    limits.memoryBytes = std::max(userLimits.memoryBytes, marginResult.peakBytes / 10 * 9);
  config.searchLimits = config.confirmationLimits = limits;
  config.maxInFlight = std::min(config.maxInFlight, input.resources.countFittingJobs(limits.memoryBytes));
  setSearchTimeout(config, std::max(marginResult.seconds, input.healthySeconds), minTimeoutSeconds);
}

void OutOfMemoryModel::runPreliminarySearch(SearchDriver& driver) const {
  constexpr uint64_t memoryDivisor = 5;
  constexpr uint64_t minBytes = uint64_t{448} << 20; // The minimum limit is twice the memory use of a normal compile.
  const TestConfig fullMemoryConfig = driver.getConfig();
  TestConfig lowMemoryConfig = fullMemoryConfig;
  lowMemoryConfig.searchLimits.memoryBytes =
      std::max(minBytes, fullMemoryConfig.searchLimits.memoryBytes / memoryDivisor);
  if (2 * lowMemoryConfig.searchLimits.memoryBytes > fullMemoryConfig.searchLimits.memoryBytes) return;
  ReductionHistory& history = driver.getHistory();
  driver.applyConfig(std::move(lowMemoryConfig));
  // Integer literals are not reduced yet, because they would be tuned to the lower limit.
  driver.runSearch(history.getBestTestCase(), {.lastGroup = PassGroup::FineGrained});
  history.cancelVerification();
  driver.applyConfig(fullMemoryConfig);

  const auto exceedsFullLimit = [&](size_t index) {
    return driver.getTest().runTest(history.getTestCase(index)) == TestOutcome::Interesting;
  };
  const size_t lastIndex = history.getLastIndex();
  const bool isLastInteresting = lastIndex == 0 || exceedsFullLimit(lastIndex);
  if (!isLastInteresting) history.allowLargerResult();
  history.backtrackTo(isLastInteresting ? lastIndex : findLastAccepted(size_t{0}, lastIndex, exceedsFullLimit), true);
}

} // namespace clreduce
