#pragma once

#include "passes/frontend/validation_result.h"
#include "reducer/search/test_history.h"

namespace clreduce {

/// An interesting test case that the search has committed. It never changes; a commit creates the next snapshot.
struct Snapshot {
  TestCase testCase;
  ValidationResult validation;
  uint64_t version = 1; ///< The version number, which each commit increments.
};

/// A valid test case that results from edits of a snapshot.
struct Candidate {
  std::shared_ptr<const Snapshot> base;
  std::vector<Opportunity> opportunities; ///< The edits of `base`, followed by the follow-up edits.
  TestCase testCase;
  ValidationResult validation;
  uint64_t fingerprint = 0; ///< The fingerprint of `testCase`.
  ChangeSet changes{};
  double successProbability = 0; ///< The probability that the candidate is interesting.
  size_t followUpEditCount = 0;

  /// Applies `step`, a candidate whose base is the test case of this candidate. The edits of `step` become follow-up
  /// edits.
  void appendStep(Candidate step);
  /// Returns the edits that refer to `base`.
  std::span<const Opportunity> getBaseOpportunities() const {
    return std::span(opportunities).first(opportunities.size() - followUpEditCount);
  }
  PassGroup getGroup() const { return opportunities.front().getGroup(); }
};

} // namespace clreduce
