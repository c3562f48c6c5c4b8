// Generates the candidates of one snapshot.
//
// It enables one pass group after the other, from whole declarations down to single tokens, each when the earlier ones
// have no probable edit left. A planner selects the edits. At the end, every edit that remains is tested alone.
#pragma once

#include "common/async/task.h"
#include "reducer/search/candidate_builder.h"
#include "reducer/search/posterior_samples.h"

namespace clreduce {

/// The state that the search accumulates across snapshots.
struct SearchKnowledge {
  TestHistory history;
  /// For each edit, the version of the last snapshot on which the edit was tested alone.
  std::unordered_map<EditKey, uint64_t> lastVersionTriedAlone;
  /// The edits that produced invalid candidates. They are retried once before the search ends.
  std::unordered_set<EditKey> invalidEdits;
  std::unordered_set<uint64_t> uninterestingFingerprints;
};

class CandidateGenerator {
public:
  /// Generates candidates from `snapshot`, and updates `knowledge`. If `isExhaustive` is false, omits the final tests
  /// of single improbable edits.
  CandidateGenerator(Frontend& frontend, const SearchOptions& options, SearchKnowledge& knowledge,
                     std::shared_ptr<const Snapshot> snapshot, bool isExhaustive);

  /// Returns the next candidate to test concurrently with `inFlight`, or `std::nullopt` if there is none before their
  /// outcomes are known. `expectedCount` is the number of consecutive calls that the caller expects to make. That many
  /// candidates are built concurrently.
  std::optional<Candidate> generateCandidate(std::span<const Candidate* const> inFlight, size_t expectedCount);

  /// Returns true if every edit of the snapshot has been tested, is being tested, or is ruled out.
  bool isExhausted() const { return isExhausted_; }

  /// Records the outcome `isInteresting` for `candidate`, whose base may be an earlier snapshot.
  void recordResult(const Candidate& candidate, bool isInteresting);

  /// Schedules two candidates: the union of all `interestingCandidates`, and the union of their first half.
  /// `interestingCandidates` is sorted by size, and its first element is this generator's snapshot.
  void scheduleMerge(std::vector<Candidate> interestingCandidates);

private:
  using Opportunities = std::vector<const Opportunity*>;
  using InFlight = std::span<const Candidate* const>;

  /// Returns the edits for up to `maxCount` more candidates.
  std::vector<EditSet> planCandidates(InFlight inFlight, size_t maxCount);
  /// Returns up to `maxCount` sets of probable edits of the groups up to `lastGroup`.
  std::vector<EditSet> planProbableCandidates(PassGroup lastGroup, InFlight inFlight, size_t maxCount);
  /// Returns up to `maxCount` sets of the `eligible` edits, of the groups up to `lastGroup`, for a round of several
  /// tests.
  std::vector<EditSet> planRound(const Opportunities& eligible, PassGroup lastGroup, InFlight inFlight,
                                 size_t maxCount) const;
  /// Returns up to `maxCount` single edits of the groups up to `lastGroup` that have not been tested on this snapshot.
  std::vector<EditSet> planSingleEdits(PassGroup lastGroup, size_t maxCount);
  /// Returns the opportunities of the groups up to `lastGroup`, largest first. Runs the passes that have not run yet.
  Opportunities getOpportunities(PassGroup lastGroup);
  void runPass(uint16_t passIndex);
  Task<CandidateBuilder::Result> startBuild(EditSet editSet) const;

  bool wasEverTriedAlone(const Opportunity& opportunity) const;
  bool wasTriedAloneOnSnapshot(const Opportunity& opportunity) const;
  /// Returns true for a deletion that includes an uninteresting deletion, and that is itself syntax-unaware or was
  /// uninteresting on an earlier snapshot.
  bool isSubsumedByRejectedDeletion(const Opportunity& opportunity) const;

  Frontend& frontend_;
  const SearchOptions& options_;
  SearchKnowledge& knowledge_;
  std::shared_ptr<const Snapshot> snapshot_;
  bool isExhaustive_;
  CandidateBuilder builder_;
  /// The opportunities of the first `finishedPassCount_` passes.
  std::deque<Opportunity> opportunities_;
  size_t finishedPassCount_ = 0;
  bool hasRetriedInvalidEdits_;
  bool isExhausted_ = false;
  /// The posterior samples for the snapshot. `recordResult` resets them.
  std::optional<PosteriorSamples> samples_;
  /// The token IDs of each deletion that was uninteresting when tested alone.
  std::vector<std::vector<uint32_t>> rejectedDeletions_;
  std::vector<Candidate> mergedCandidates_;
  std::deque<Task<CandidateBuilder::Result>> builds_;
};

} // namespace clreduce
