#include "reducer/interestingness/flakiness.h"

#include <algorithm>
#include <cmath>

namespace clreduce {

std::optional<bool> hasSimilarFailureRate(FailureCount candidate, FailureCount input) {
  constexpr double errorProbability = 0.005;
  constexpr double rareRateRatio = 0.2;
  // The input's rate is an estimate, and an overestimate would reject interesting candidates. Subtract one standard
  // error.
  const double standardError = std::sqrt(input.getFailureRate() * (1 - input.getFailureRate()) / input.totalRuns);
  const double expectedRate = std::clamp(input.getFailureRate() - standardError, input.getFailureRate() / 2, 0.9);
  const double logLikelihoodRatio =
      candidate.failedRuns * -std::log(rareRateRatio) +
      (candidate.totalRuns - candidate.failedRuns) * std::log((1 - expectedRate) / (1 - expectedRate * rareRateRatio));
  if (std::abs(logLikelihoodRatio) < -std::log(errorProbability)) return std::nullopt;
  return logLikelihoodRatio > 0;
}

} // namespace clreduce
