#include "reducer/reduce/reduction_statistics.h"

#include "passes/passes.h"

namespace clreduce {

ReductionStatistics::ReductionStatistics(const ReductionContext& context)
    : context_(context), statusLineTask_([this] {
        constexpr double updateIntervalSeconds = 0.25;
        while (true) {
          sleepFor(updateIntervalSeconds);
          showProgress();
        }
      }) {}

void ReductionStatistics::resumeFromResult() {
  resumedCompileCount_ = context_.result.compileCount;
  resumedSeconds_ = context_.result.seconds;
}

void ReductionStatistics::recordCandidate(const Candidate& candidate, CandidateStatus status) {
  activity = getAllPasses()[candidate.opportunities.front().edit.passIndex].name;
  if (context_.settings.verbose) context_.progress.printCandidateResult(candidate, status);
  for (const Opportunity& opportunity : candidate.opportunities) {
    auto& statistics = context_.result.passStatistics[getAllPasses()[opportunity.edit.passIndex].name];
    ++statistics.editsTried;
    if (status == CandidateStatus::Accepted)
      ++statistics.editsAccepted, statistics.tokensRemoved += opportunity.edit.tokensRemoved;
  }
}

void ReductionStatistics::recordProgress(size_t tokenCount) {
  context_.result.progressSamples.push_back({getElapsedSeconds(), getCompileCount(), tokenCount});
}

void ReductionStatistics::measureSearch(unsigned workerCount, const std::function<void()>& runSearch) {
  const double searchStartTime = getMonotonicSeconds();
  const double initialBusySeconds = context_.executor.getBusySeconds();
  runSearch();
  const double availableSeconds = (getMonotonicSeconds() - searchStartTime) * workerCount;
  context_.result.timeBreakdown.workersInSearch += availableSeconds;
  context_.result.timeBreakdown.idleWorkersInSearch +=
      std::max(0.0, availableSeconds - (context_.executor.getBusySeconds() - initialBusySeconds));
}

void ReductionStatistics::updateTotals() {
  context_.result.compileCount = getCompileCount();
  context_.result.seconds = getElapsedSeconds();
  context_.result.timeBreakdown.driver = context_.executor.getBusySeconds();
  context_.result.timeBreakdown.idleWorkers =
      std::max(0.0, (getMonotonicSeconds() - startTime_) * context_.executor.getWorkerCount() -
                        context_.executor.getBusySeconds());
  context_.result.timeBreakdown.clang = context_.frontend.getBusySeconds();
  context_.result.timeBreakdown.search = getProcessCpuSeconds() - startCpuSeconds_;
}

void ReductionStatistics::showProgress() {
  const auto& samples = context_.result.progressSamples;
  context_.progress.showState({context_.result.initialTokenCount,
                               samples.empty() ? context_.result.initialTokenCount : samples.back().tokenCount,
                               getCompileCount(), activity, getElapsedSeconds(),
                               context_.executor.describeSlowestJob()});
}

} // namespace clreduce
