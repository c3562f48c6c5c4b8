// The observations that the search's Bayesian model is conditioned on. They refer to token IDs and edit keys, so they
// stay valid across passes and snapshots.
#pragma once

#include "reducer/search/opportunity.h"

#include <span>
#include <unordered_map>
#include <unordered_set>

namespace clreduce {

/// Everything that a candidate changes, and that may therefore make it uninteresting.
struct ChangeSet {
  /// An edit that is not a plain deletion.
  struct Rewrite {
    EditKey key;
    EditKind kind;
    uint16_t passIndex;

    explicit Rewrite(const Opportunity& opportunity)
        : key(opportunity.key), kind(opportunity.edit.kind), passIndex(opportunity.edit.passIndex) {}
  };

  ChangeSet() = default;
  /// Collects the changes that `opportunities` make to `testCase`.
  ChangeSet(const TestCase& testCase, std::span<const Opportunity* const> opportunities);

  std::vector<uint32_t> tokenIds;         ///< The sorted IDs of the removed and the replaced tokens.
  std::vector<uint32_t> replacedTokenIds; ///< The elements of `tokenIds` whose tokens are replaced.
  std::vector<Rewrite> rewrites;
};

class TestHistory {
public:
  /// An uninteresting candidate.
  struct NegativeResult {
    ChangeSet changes;
    /// The noisy-OR leak term, which is the weight of causes that are not among `changes`.
    double leakProbability;
  };

  /// Records that the candidate with `changes` was uninteresting.
  void recordUninterestingResult(ChangeSet changes);
  /// Records that the candidate with `changes` was interesting. If another candidate is committed, `changes` keep a
  /// small rejection probability, because the committed candidate may have removed a second instance of the failure's
  /// trigger.
  void recordInterestingResult(const ChangeSet& changes);
  /// Removes the tokens that are absent from `testCase`, the new snapshot. `wasRestructured` is true if the commit was
  /// more than a deletion, and so may have removed the cause of an earlier negative result.
  void advanceToSnapshot(const TestCase& testCase, bool wasRestructured);

  const std::vector<NegativeResult>& getNegativeResults() const { return negativeResults_; }
  /// Returns true if some interesting candidate lacked the token `tokenId`.
  bool isKnownRemovable(uint32_t tokenId) const {
    return tokenId < isRemovableById_.size() && isRemovableById_[tokenId];
  }
  /// Returns true if some interesting candidate contained the rewrite `key`.
  bool isKnownSafe(EditKey key) const { return safeRewrites_.contains(key); }
  /// Returns the prior Poisson rate at which `rewrite` makes a candidate uninteresting.
  double getPriorRejectionRate(const ChangeSet::Rewrite& rewrite) const;

private:
  struct PassStatistics {
    /// The number of tested rewrites, and the fractional number of negative results that are attributed to them.
    double testedCount = 0, blamedCount = 0;
  };

  void updatePassStatistics(const ChangeSet& changes, bool isInteresting);

  std::vector<NegativeResult> negativeResults_;
  std::vector<bool> isRemovableById_;
  std::unordered_set<EditKey> safeRewrites_;
  std::unordered_map<uint16_t, PassStatistics> statisticsByPass_;
};

} // namespace clreduce
