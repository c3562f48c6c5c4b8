// Combines edits into a valid candidate. If the frontend rejects their combination, it finds the invalid edits by
// recursive bisection, which costs parses and no compile.
#pragma once

#include "passes/frontend/frontend.h"
#include "reducer/search/search_options.h"

namespace clreduce {

class CandidateBuilder {
public:
  struct Result {
    std::optional<Candidate> candidate;
    /// The keys of the edits that are invalid individually. Not empty if `candidate` is unset.
    std::vector<EditKey> invalidKeys;
  };

  /// Builds candidates from `base`, and validates them with `frontend` as `options` require.
  CandidateBuilder(Frontend& frontend, const SearchOptions& options, std::shared_ptr<const Snapshot> base)
      : frontend_(frontend), options_(options), base_(std::move(base)) {}

  /// Returns the candidate with all of `opportunities`, or `std::nullopt` if it is invalid or is no smaller than the
  /// base. If `mayGrow` is true, a larger candidate is permitted.
  std::optional<Candidate> buildExactCandidate(std::span<const Opportunity* const> opportunities,
                                               bool mayGrow = false) const;

  /// Returns the candidate with as many of the edits of `editSet` as are valid together.
  Result buildValidSubset(const EditSet& editSet) const;

private:
  Frontend& frontend_;
  const SearchOptions& options_;
  std::shared_ptr<const Snapshot> base_;
};

} // namespace clreduce
