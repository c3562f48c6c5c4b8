#include "reducer/search/candidate.h"

#include <algorithm>
#include <ranges>

namespace clreduce {

void Candidate::appendStep(Candidate step) {
  // Omit the IDs of tokens that this candidate created, because other candidates of `base` reuse these IDs.
  const auto isInBase = [&](uint32_t id) { return id < base->testCase.getNextTokenId(); };
  changes.tokenIds.append_range(step.changes.tokenIds | std::views::filter(isInBase));
  changes.replacedTokenIds.append_range(step.changes.replacedTokenIds | std::views::filter(isInBase));
  changes.rewrites.append_range(step.changes.rewrites);
  std::ranges::sort(changes.tokenIds);
  changes.tokenIds.erase(std::ranges::unique(changes.tokenIds).begin(), changes.tokenIds.end());
  followUpEditCount += step.opportunities.size();
  opportunities.append_range(step.opportunities | std::views::as_rvalue);
  testCase = std::move(step.testCase);
  validation = std::move(step.validation);
  fingerprint = step.fingerprint;
}

} // namespace clreduce
