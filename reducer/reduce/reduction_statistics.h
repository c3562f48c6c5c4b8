// Collects the statistics of a reduction in its result, and shows them in the status line.
#pragma once

#include "common/clock.h"
#include "reducer/reduce/reduction_context.h"

namespace clreduce {

class ReductionStatistics {
public:
  /// Starts the clock, and updates the status line of `context` periodically from now on.
  explicit ReductionStatistics(const ReductionContext& context);

  /// Continues from the compile count and the time that the store has restored into the result.
  void resumeFromResult();
  /// Counts the edits of the tested `candidate`, and prints its `status` under -v.
  void recordCandidate(const Candidate& candidate, CandidateStatus status);
  /// Records that the best test case now has `tokenCount` tokens.
  void recordProgress(size_t tokenCount);
  /// Calls `runSearch`, and records the total and the idle time of `workerCount` workers during the call.
  void measureSearch(unsigned workerCount, const std::function<void()>& runSearch);
  /// Stores the current compile count and times in the result.
  void updateTotals();
  void showProgress();

  /// The current activity, as shown in the status line.
  std::string_view activity = "checking the input";

private:
  size_t getCompileCount() const { return resumedCompileCount_ + context_.executor.getJobCount(); }
  double getElapsedSeconds() const { return resumedSeconds_ + getMonotonicSeconds() - startTime_; }

  ReductionContext context_;
  double startTime_ = getMonotonicSeconds(), startCpuSeconds_ = getProcessCpuSeconds(), resumedSeconds_ = 0;
  size_t resumedCompileCount_ = 0; ///< The compile count of the earlier runs that this run resumes.
  Task<> statusLineTask_;
};

} // namespace clreduce
