// The test cases that a reduction has accepted, and its checkpoint.
//
// The search for a hang or an out-of-memory failure runs under lower limits than the user's, so its best test case may
// not fail under --timeout or --memory. The checkpoint is the last test case that failed under the user's limits, and
// is saved in the output directory. A background task advances the checkpoint, without any effect on the search.
#pragma once

#include "reducer/reduce/calibration.h"
#include "reducer/reduce/reduction_statistics.h"

namespace clreduce {

class ReductionHistory {
public:
  /// Starts with the initial test case of `baseline`. The best test case is that of the result in `context`. Progress
  /// is recorded in `statistics`.
  ReductionHistory(const ReductionContext& context, ReductionStatistics& statistics, const Baseline& baseline);

  /// Returns the test case at `index`. The initial one has index 0.
  const TestCase& getTestCase(size_t index) const { return testCases_.at(index); }
  size_t getLastIndex() const { return testCases_.size() - 1; }
  const TestCase& getBestTestCase() const { return context_.result.bestTestCase; }
  /// Returns the initial test case after the pass `flatten`, or std::nullopt if the search has not accepted that pass's
  /// edit.
  const std::optional<TestCase>& getPreprocessedTestCase() const { return preprocessed_; }

  /// Records a progress sample for the best test case, and saves the result.
  void saveProgress();
  /// Appends `testCase`, which is interesting under `config`, makes it the best test case, and saves the result.
  void commitTestCase(const TestCase& testCase, const TestConfig& config);
  /// Makes `testCase`, which is known to fail under the user's limits, the best test case.
  void setVerifiedTestCase(const TestCase& testCase);
  /// Discards the test cases after `index`, and saves the result. `isVerified` is true if the test case at `index` is
  /// known to fail under the user's limits.
  void backtrackTo(size_t index, bool isVerified);
  /// Allows a larger test case to replace the test case that an earlier run saved.
  void allowLargerResult() const { context_.store.resetSavedTokenCount(); }
  /// Cancels the run that would advance the checkpoint, if one is in flight.
  void cancelVerification() { verification_.reset(); }
  /// Saves the result. If the best test case is not verified, saves the checkpoint instead.
  void saveResult();
  /// Makes the checkpoint the result of an interrupted run, and saves the smaller, unverified test case separately.
  void revertToCheckpoint();

  /// The length of the prefix of the history that is known to pass the confirmation.
  size_t confirmedCount = 0;

private:
  bool isKnownToFailUnderUserLimits(const TestCase& testCase, const TestConfig& config) const;
  void startVerificationIfDue(const TestConfig& config);
  void verifyTestCase(size_t index, const TestConfig& config);
  void scheduleNextVerification(double runSeconds);

  ReductionContext context_;
  ReductionStatistics& statistics_;
  const FailureModel& failureModel_;
  std::vector<TestCase> testCases_; ///< The initial test case, followed by each accepted test case.
  std::optional<TestCase> preprocessed_;
  /// The last test case that failed under the user's limits. Set only while the best test case has failed only under
  /// the search's lower limits.
  std::optional<TestCase> checkpoint_;
  double nextVerificationTime_ = 0;
  TaskMutex saveMutex_;
  std::optional<Task<>> verification_;
};

/// The subdirectory of the output directory for the smallest test case of an interrupted run, if that test case is not
/// the checkpoint.
inline constexpr const char* unconfirmedDirectory = "unconfirmed/";

} // namespace clreduce
