// The Bayesian model of the tokens that the failure requires, represented by Gibbs samples.
//
// In each sample some tokens are required and some rewrites are rejected. A candidate is uninteresting if it removes a
// required token or contains a rejected rewrite: a noisy OR. The prior favours few causes, so a token that many
// uninteresting candidates removed is required in many samples. Sampling is seeded.
#pragma once

#include "reducer/search/test_history.h"

#include <bitset>

namespace clreduce {

/// The number of Gibbs samples, which estimates probabilities to within about 2%. Fewer samples would increase the
/// variance, and more would slow down planning.
inline constexpr size_t sampleCount = 512;
/// A set of samples. The fraction of samples in which an event occurs is its probability.
using SampleMask = std::bitset<sampleCount>;

class PosteriorSamples {
public:
  /// Draws the samples for `testCase` given `history`. Both must outlive this object and stay unchanged.
  PosteriorSamples(const TestHistory& history, const TestCase& testCase);
  /// Transfers the `original` samples to `testCase`, which results from edits of their test case.
  PosteriorSamples(const PosteriorSamples& original, const TestCase& testCase);

  /// Returns the samples in which `opportunity` makes a candidate uninteresting.
  const SampleMask& getUninterestingSamples(const Opportunity& opportunity) const;
  /// Returns the samples in which the candidate with `changes` is uninteresting.
  SampleMask getUninterestingSamples(const ChangeSet& changes) const;
  /// Returns true if an interesting candidate of another snapshot contained `opportunity`.
  bool isKnownSafe(const Opportunity& opportunity) const;

private:
  class GibbsSampler;

  SampleMask getRejectingSamples(const ChangeSet::Rewrite& rewrite) const;

  const TestHistory& history_;
  const TestCase& testCase_;
  /// The sorted pairs of token index and sample index in which the token is required.
  std::vector<std::pair<uint32_t, uint16_t>> requiredTokens_;
  /// For each rewrite in a negative result, the samples in which the rewrite is rejected.
  std::unordered_map<EditKey, SampleMask> rejectingSamples_;
  mutable std::unordered_map<EditKey, SampleMask> cachedMasks_;
};

} // namespace clreduce
