// Statistics for flaky failures: failure counts, and Wald's sequential probability ratio test.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

namespace clreduce {

/// The number of failed runs of a test case, and the total number of runs.
struct FailureCount {
  unsigned failedRuns = 0, totalRuns = 0;

  /// Counts one run, which failed if `hasFailed` is true.
  void addRun(bool hasFailed) { failedRuns += hasFailed ? 1 : 0, ++totalRuns; }
  /// Returns the number of runs that reproduce a failure of this rate at least once with 99% probability.
  unsigned getRunsToReproduce() const {
    return failedRuns == totalRuns ? 1
                                   : static_cast<unsigned>(std::ceil(
                                         std::log(0.01) / std::log1p(-std::clamp(getFailureRate(), 0.05, 0.9))));
  }
  double getFailureRate() const { return totalRuns > 0 ? static_cast<double>(failedRuns) / totalRuns : 0; }
};

/// Tests the hypothesis "`candidate` fails about as often as `input`" against "it fails at most a fifth as often".
/// Returns true to accept the first hypothesis, false to accept the second, and std::nullopt if more runs are needed.
std::optional<bool> hasSimilarFailureRate(FailureCount candidate, FailureCount input);

} // namespace clreduce
