#include "reducer/interestingness/cached_interestingness_test.h"

#include <bit>

namespace clreduce {

PendingTest CachedInterestingnessTest::startCachedTest(const TestCase& testCase, bool isGroupTest) {
  if (const auto cached = cache_.results.find(computeKey(testCase)); cached != cache_.results.end())
    return [isInteresting = cached->second] {
      return isInteresting ? TestOutcome::Interesting : TestOutcome::Uninteresting;
    };
  const auto sharedTestCase = std::make_shared<const TestCase>(testCase);
  auto runningTask = startTask([this, sharedTestCase, isGroupTest] {
    if (!isGroupTest) return runner_.testCandidate(*sharedTestCase);
    ExecutionResult result = runner_.runTestCaseOnce(*sharedTestCase);
    if (result.kind == OutcomeKind::Pass) return TestResult{TestReason::Passed};
    // A group test treats every failure as interesting.
    return TestResult{TestReason::ExpectedFailure, std::move(result)};
  });
  return [this, sharedTestCase, isGroupTest, task = std::move(runningTask)]() mutable {
    return finishTest(*sharedTestCase, task, isGroupTest);
  };
}

TestOutcome CachedInterestingnessTest::finishTest(const TestCase& testCase, Task<TestResult>& task, bool isGroupTest) {
  TestResult result;
  try {
    result = task.takeResult();
  } catch (const GpuUnresponsiveError&) {
    // Cache the candidate as uninteresting, so that a resumed run does not launch it again.
    storeOutcome(computeKey(testCase), false);
    throw;
  }
  const bool isInteresting = result.getStatus() == TestStatus::Interesting;
  if (result.reason != TestReason::InfrastructureError) storeOutcome(computeKey(testCase), isInteresting);
  for (const ExecutionResult& failure : result.otherFailures)
    if (onSecondaryFailure) onSecondaryFailure(testCase, failure);
  slowPassCount_ += result.slowPassCount;
  if (!isInteresting) {
    recheckBestTestCase();
  } else if (!isGroupTest) {
    runner_.calibrateUbCheckTimeout(*result.failure);
    lastInteresting_ = testCase;
    consecutiveUninterestingCount_ = 0;
  }
  if (abortReason_ != AbortReason::None) return TestOutcome::Aborted;
  return isInteresting ? TestOutcome::Interesting : TestOutcome::Uninteresting;
}

/// Detects a flaky failure, which causes a long sequence of uninteresting candidates, and a compile time near the
/// timeout, which causes many slow passes. Each check doubles the interval to the next check (exponential backoff).
void CachedInterestingnessTest::recheckBestTestCase() {
  // Shorter sequences are common with a deterministic failure, and so is a whole round of uninteresting candidates.
  const unsigned minUninterestingCount = std::max(8U, 2 * runner_.config.maxInFlight);
  constexpr unsigned minSlowPassCount = 2;
  const TestConfig& config = runner_.config;
  if (!lastInteresting_) return;
  if (checksNearLimit_ && slowPassCount_ >= minSlowPassCount << nearLimitCheckCount_) {
    ++nearLimitCheckCount_;
    // Pass a copy, because another task may replace `lastInteresting_` during the run.
    if (config.failureModel->isNearSearchLimit(runner_, TestCase(*lastInteresting_)))
      abortReason_ = AbortReason::NearLimit;
  }
  ++consecutiveUninterestingCount_;
  const bool isFlakinessCheckDue =
      consecutiveUninterestingCount_ >= minUninterestingCount && std::has_single_bit(consecutiveUninterestingCount_);
  if (abortReason_ != AbortReason::None || !isFlakinessCheckDue || config.flakyFailureCount) return;
  const Limits limits = config.getCandidateLimits(lastInteresting_->getTokenCount());
  const ExecutionResult result = runner_.runTestCaseOnce(TestCase(*lastInteresting_));
  const TestReason reason = config.criterion.classifyResult(result);
  const bool isUndecided =
      isSlowPass(result, limits) || reason == TestReason::UndefinedBehavior || reason == TestReason::Uncheckable;
  if (reason != TestReason::ExpectedFailure && !isUndecided) abortReason_ = AbortReason::Flaky;
}

void CachedInterestingnessTest::storeOutcome(uint64_t key, bool isInteresting) {
  cache_.results[key] = isInteresting;
  if (cache_.onInsert) cache_.onInsert(key, isInteresting);
}

} // namespace clreduce
