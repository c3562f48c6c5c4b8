// The tests in flight, whose outcomes are consumed in the order of their creation, with group testing.
//
// Most of a small compile is the driver's fixed cost. So several improbable candidates are combined into one source. If
// that builds, all are uninteresting. Otherwise the group is split, down to single candidates.
#pragma once

#include "reducer/search/candidate_generator.h"
#include "reducer/search/interestingness_test.h"

namespace clreduce {

/// The state that determines whether group testing is enabled for one failure.
struct GroupTestingState {
  /// The number of compiles that group tests have saved, plus an initial allowance. Group testing stops when the count
  /// reaches zero.
  int savedCompileCount = 12;
  bool isSelfTestStarted = false;
  /// True if the self-test has shown that the failure does not reproduce in a combined source.
  bool isFailureMasked = false;
};

class CandidateQueue {
public:
  struct TestedCandidate {
    Candidate candidate;
    bool isInteresting;
  };

  /// Keeps up to `concurrency.windowSize` runs of `test` in flight, and updates `groupTesting`.
  CandidateQueue(Frontend& frontend, InterestingnessTest& test, SearchConcurrency concurrency,
                 GroupTestingState& groupTesting)
      : frontend_(frontend), test_(test), concurrency_(concurrency), groupTesting_(groupTesting) {}

  /// Starts tests of candidates from `generator`, the generator for `snapshot`, until the window is full.
  void fillWindow(const Snapshot& snapshot, CandidateGenerator& generator);
  /// Waits for the tests of the oldest round, and returns the candidates that they decide. Returns `std::nullopt` if a
  /// test aborts the search.
  std::optional<std::vector<TestedCandidate>> finishRound();

  bool empty() const { return groups_.empty() && !deferredCandidate_; }
  /// Returns the candidates that are not decided yet.
  std::vector<const Candidate*> getCandidates() const;

private:
  /// The candidates of one compile.
  struct Group {
    std::vector<Candidate> members; ///< The candidates in the group. Empty for the self-test.
    PendingTest pendingTest{};      ///< The test of the group. Null until the test starts.
  };

  bool isEligibleForGroup(const Candidate& candidate, const Snapshot& snapshot) const;
  /// Adds candidates from `generator` to the last group, until the group is full.
  void collectGroup(const Snapshot& snapshot, CandidateGenerator& generator);
  void startGroup(Group& group);
  /// Returns the subgroups to test after the group of `members` has failed.
  std::vector<Group> splitGroup(std::vector<Candidate> members) const;

  Frontend& frontend_;
  InterestingnessTest& test_;
  SearchConcurrency concurrency_;
  GroupTestingState& groupTesting_;
  std::deque<Group> groups_;
  /// A candidate that was generated but was not eligible for the group that was being collected.
  std::optional<Candidate> deferredCandidate_;
};

} // namespace clreduce
