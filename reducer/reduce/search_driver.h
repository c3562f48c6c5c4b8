// Drives the searches of one reduction: it searches, renames and formats the smallest test case, confirms it in a new
// process, and lets the failure model recover if the confirmation fails.
//
// With spare workers, the confirmation starts speculatively while the search's last tests are in flight.
#pragma once

#include "passes/passes.h"
#include "reducer/interestingness/cached_interestingness_test.h"
#include "reducer/reduce/reduction_history.h"

namespace clreduce {

/// Selects the passes of one search, and replaces its defaults.
struct SearchRequest {
  PassGroup firstGroup = PassGroup::Preprocess, lastGroup = PassGroup::Tokens;
  /// The interestingness test. If null, `SearchDriver::getTest()` is used.
  InterestingnessTest* test = nullptr;
  /// The callback for each commit. If null, `SearchDriver::commitTestCase` is used.
  std::function<void(const TestCase&)> onCommit{};
  std::function<void(const TestCase&)> onProbableResult{};
};

class SearchDriver {
public:
  /// Starts with the configuration of `baseline`. Records commits in `history` and candidate counts in `statistics`.
  SearchDriver(const ReductionContext& context, ReductionStatistics& statistics, ReductionHistory& history,
               const Baseline& baseline);

  /// Reduces the best test case until a result is confirmed. Throws if no result is confirmed after the maximum number
  /// of backtracks.
  void reduceUntilConfirmed();

  // Failure models implement their strategies with the following operations.

  /// Replaces the runner and the test by new ones with `config`. Outcomes under earlier configurations are not reused.
  void applyConfig(TestConfig config);
  /// Searches from `initialTestCase` with the passes and callbacks of `request`. Returns the result, or std::nullopt if
  /// the test aborts.
  std::optional<TestCase> runSearch(const TestCase& initialTestCase, SearchRequest request);
  /// Commits the interesting `testCase` as the best test case.
  void commitTestCase(const TestCase& testCase) { history_.commitTestCase(testCase, getConfig()); }

  /// A test case and its confirmation, neither of which has affected the reduction yet.
  struct PreparedResult {
    TestCase testCase;
    Confirmation confirmation;
  };
  /// Returns `testCase`, renamed and formatted, with its confirmation. Has no side effects.
  PreparedResult prepareResult(const TestCase& testCase);
  /// If `prepared` is confirmed, stores it as the result and returns true.
  bool acceptResult(PreparedResult prepared);
  /// Confirms `testCase` without renaming or formatting it. On success, stores it as the result and returns true.
  bool confirmTestCase(const TestCase& testCase);
  /// Updates the status line, cancels the verification run, and allows a larger test case to replace the saved test
  /// case.
  void beginBacktracking();
  /// Returns true if a test case that was interesting under the current configuration has not failed again.
  bool hasDetectedFlakiness() const { return test_->getAbortReason() == CachedInterestingnessTest::AbortReason::Flaky; }

  /// Shows `activity` in the status line.
  void setActivity(std::string_view activity) { statistics_.activity = activity; }
  const ReductionContext& getContext() const { return context_; }
  const FailureModel& getFailureModel() const { return *baseline_.failureModel; }
  const TestConfig& getConfig() const { return runner_->config; }
  TestRunner& getRunner() { return *runner_; }
  CachedInterestingnessTest& getTest() { return *test_; }
  ReductionHistory& getHistory() { return history_; }

private:
  bool runSearchAndConfirmResult();
  bool finalizeTestCase(const TestCase& smallest, std::optional<Task<PreparedResult>> speculation);
  TestCase renameAndFormatTestCase(const TestCase& testCase) const;
  std::vector<uint16_t> selectPasses(PassGroup firstGroup, PassGroup lastGroup) const;
  void recordSecondaryFailure(const TestCase& testCase, const ExecutionResult& failure);

  ReductionContext context_;
  ReductionStatistics& statistics_;
  ReductionHistory& history_;
  const Baseline& baseline_;
  unsigned configCount_ = 0; ///< The number of calls of `applyConfig`.
  TaskMutex secondaryFailureMutex_;
  std::optional<TestRunner> runner_;
  std::optional<CachedInterestingnessTest> test_;
};

} // namespace clreduce
