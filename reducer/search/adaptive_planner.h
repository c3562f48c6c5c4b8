// Bayesian candidate selection for a round of one test: adaptive group testing.
//
// The planner assumes the most probable outcomes of the tests in flight, and then adds edits to a candidate until it is
// interesting in about half of the remaining samples, since such a test yields the most information.
#pragma once

#include "reducer/search/candidate.h"
#include "reducer/search/posterior_samples.h"

namespace clreduce {

class AdaptivePlanner {
public:
  /// Plans for `testCase` with `samples`, while the candidates `inFlight` are being tested.
  AdaptivePlanner(const PosteriorSamples& samples, const TestCase& testCase,
                  std::span<const Candidate* const> inFlight);

  /// Returns edits from `opportunities`, taken in that order, that together are interesting with a probability near one
  /// half. If `removesUsesFirst` is true, a declaration is removed only together with all its uses. The returned set
  /// may be empty.
  EditSet selectBalancedEdits(std::span<const Opportunity* const> opportunities, bool removesUsesFirst) const;
  /// Returns the element of `opportunities` with the largest expected size decrease and a success probability of at
  /// least `minProbability`. Returns an empty set if there is no such element.
  EditSet selectBestSingleEdit(std::span<const Opportunity* const> opportunities, double minProbability) const;

private:
  /// Returns the fraction of the assumed samples that are not in `uninterestingSamples`.
  double computeSuccessProbability(const SampleMask& uninterestingSamples) const;
  /// Returns true if a candidate in flight that is assumed to be interesting already includes the changes of
  /// `opportunity`.
  bool isPending(const Opportunity& opportunity) const;

  const PosteriorSamples& samples_;
  const TestCase& testCase_;
  SampleMask assumedSamples_;
  /// For each token index, true if a pending edit removes or replaces the token.
  std::vector<bool> isPendingToken_;
  std::unordered_set<EditKey> pendingRewrites_;
  /// True if new candidates include the pending edits. These edits will probably be committed, so a candidate without
  /// them would be stale.
  bool includesPendingEdits_ = false;
};

} // namespace clreduce
