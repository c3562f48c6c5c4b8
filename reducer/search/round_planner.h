// Bayesian candidate selection for a round of many concurrent tests: greedy maximization of expected improvement.
//
// No test of a round can use another's outcome. So each new candidate maximizes the expected number of tokens that it
// removes beyond the best interesting earlier candidate. The candidates therefore differ in their edits and in their
// success probabilities.
#pragma once

#include "reducer/search/candidate.h"
#include "reducer/search/posterior_samples.h"

namespace clreduce {

class RoundPlanner {
public:
  /// Plans for `testCase` with `samples`, while the candidates `inFlight` are being tested.
  RoundPlanner(const PosteriorSamples& samples, const TestCase& testCase, std::span<const Candidate* const> inFlight);

  /// Returns the edits from `opportunities` for the round's next candidate, whose success probability is at least
  /// `minProbability`. Returns an empty set if no such candidate would improve on the earlier candidates.
  EditSet planNextCandidate(std::span<const Opportunity* const> opportunities, double minProbability);

private:
  struct Plan {
    EditSet edits{};
    SampleMask interestingSamples{};
    double sizeDecrease = 0, expectedImprovement = 0;
  };

  /// Adds edits greedily, by their size decrease for each of `targetSamples` in which they are uninteresting. Returns
  /// the prefix with the largest expected improvement.
  Plan planForSamples(std::span<const Opportunity* const> opportunities, const SampleMask& targetSamples,
                      double minProbability) const;
  double computeExpectedImprovement(const SampleMask& interestingSamples, double sizeDecrease) const;
  void recordCandidate(const SampleMask& interestingSamples, double sizeDecrease);

  const PosteriorSamples& samples_;
  const TestCase& testCase_;
  /// For each sample, the largest size decrease among the round's interesting candidates.
  std::array<double, sampleCount> bestDecreases_{};
};

} // namespace clreduce
