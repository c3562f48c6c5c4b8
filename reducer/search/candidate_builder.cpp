#include "reducer/search/candidate_builder.h"

#include "common/bisection.h"

#include <algorithm>

namespace clreduce {

std::optional<Candidate> CandidateBuilder::buildExactCandidate(std::span<const Opportunity* const> opportunities,
                                                               bool mayGrow) const {
  Patch patch;
  for (const Opportunity* opportunity : opportunities) patch.add(opportunity->edit);
  Candidate candidate{.base = base_, .testCase = frontend_.applyPatch(base_->testCase, patch)};
  // `Edit::tokensRemoved` is an estimate, so only the real size rules out a cycle.
  const bool mustShrink = !mayGrow && std::ranges::all_of(opportunities, requiresSizeDecrease, &Opportunity::getGroup);
  if (mustShrink && candidate.testCase.computeSize() >= base_->testCase.computeSize()) return std::nullopt;
  candidate.fingerprint = candidate.testCase.computeFingerprint();
  if (!mustShrink && candidate.fingerprint == base_->testCase.computeFingerprint()) return std::nullopt;

  candidate.validation = frontend_.validate(candidate.testCase, !base_->validation.isParsed);
  if (options_.inputValidation && !candidate.validation.isValidCandidate(*options_.inputValidation, base_->validation))
    return std::nullopt;
  for (const Opportunity* opportunity : opportunities) candidate.opportunities.push_back(*opportunity);
  candidate.changes = ChangeSet(base_->testCase, opportunities);
  return candidate;
}

CandidateBuilder::Result CandidateBuilder::buildValidSubset(const EditSet& editSet) const {
  // The parse budget in tokens, which takes about one second. With a smaller budget, each compile of a large test case
  // would test few edits.
  constexpr uint32_t maxParsedTokenCount = 200'000;
  int64_t remainingParseCount = std::max(4U, maxParsedTokenCount / std::max(base_->testCase.getTokenCount(), 4000U));
  Result result;
  using Opportunities = std::span<const Opportunity* const>;
  selectAcceptedSubset<const Opportunity*>(
      editSet.opportunities, {.isAccepted =
                                  [&](Opportunities opportunities) {
                                    std::optional<Candidate> candidate = buildExactCandidate(opportunities);
                                    if (!candidate) return false;
                                    result.candidate = std::move(candidate);
                                    return true;
                                  },
                              .onRejected =
                                  [&](const Opportunity* opportunity) {
                                    // Validate `opportunity` alone, because it may only conflict with previously
                                    // accepted edits.
                                    if (!result.candidate || !buildExactCandidate({&opportunity, 1}))
                                      result.invalidKeys.push_back(opportunity->key);
                                  },
                              .shouldStop = [&] { return remainingParseCount-- <= 0 && result.candidate; }});
  if (result.candidate) result.candidate->successProbability = editSet.successProbability;
  return result;
}

} // namespace clreduce
