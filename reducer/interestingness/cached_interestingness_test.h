// The search's interestingness test on a real compiler: a `TestRunner`, a cache of its outcomes, and periodic checks
// that the best test case still reproduces the failure.
#pragma once

#include "reducer/interestingness/test_runner.h"
#include "reducer/search/interestingness_test.h"

#include <unordered_map>

namespace clreduce {

/// The outcomes of this run and of the runs that it resumes.
struct TestResultCache {
  /// Maps the key of a test case to true if the test case is interesting.
  std::unordered_map<uint64_t, bool> results{};
  std::function<void(uint64_t key, bool isInteresting)> onInsert{};
};

class CachedInterestingnessTest : public InterestingnessTest {
public:
  /// The reason for aborting the search.
  enum class AbortReason : uint8_t {
    None,
    Flaky,    ///< The best test case did not fail when it ran again.
    NearLimit ///< The best test case passed under a slightly higher limit.
  };

  /// Tests with `runner`, and stores outcomes in `cache`. `salt` separates the cache keys from those of other
  /// configurations.
  CachedInterestingnessTest(TestRunner& runner, TestResultCache& cache, uint64_t salt)
      : runner_(runner), cache_(cache), salt_(salt) {}

  PendingTest startTest(const TestCase& candidate) override { return startCachedTest(candidate, false); }
  PendingTest startGroupTest(const TestCase& combinedCandidates) override {
    return startCachedTest(combinedCandidates, true);
  }
  bool supportsGroupTests() const override { return runner_.config.supportsGroupTests(); }

  /// Records that `testCase` is interesting, without running it.
  void markInteresting(const TestCase& testCase) { storeOutcome(computeKey(testCase), true); }
  AbortReason getAbortReason() const { return abortReason_; }
  /// Aborts the search, because a run outside this class has shown that the failure is flaky.
  void abortAsFlaky() { abortReason_ = AbortReason::Flaky; }
  /// Stops checking whether the best test case is close to the search limit.
  void disableNearLimitCheck() { checksNearLimit_ = false; }

  /// Called for each failure that differs from the expected failure.
  std::function<void(const TestCase&, const ExecutionResult&)> onSecondaryFailure;

private:
  PendingTest startCachedTest(const TestCase& testCase, bool isGroupTest);
  /// Waits for `task`, which tests `testCase`, and records and returns its outcome.
  TestOutcome finishTest(const TestCase& testCase, Task<TestResult>& task, bool isGroupTest);
  /// Reruns the best test case if the count of consecutive uninteresting outcomes or of slow passes has reached its
  /// threshold. Sets `abortReason_` if the failure does not reproduce.
  void recheckBestTestCase();
  void storeOutcome(uint64_t key, bool isInteresting);
  uint64_t computeKey(const TestCase& testCase) const { return testCase.computeFingerprint() + salt_; }

  TestRunner& runner_;
  TestResultCache& cache_;
  uint64_t salt_;
  AbortReason abortReason_ = AbortReason::None;
  std::optional<TestCase> lastInteresting_;
  unsigned consecutiveUninterestingCount_ = 0, slowPassCount_ = 0, nearLimitCheckCount_ = 0;
  bool checksNearLimit_ = true;
};

} // namespace clreduce
