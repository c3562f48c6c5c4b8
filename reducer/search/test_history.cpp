#include "reducer/search/test_history.h"

#include <algorithm>

namespace clreduce {
namespace {

/// The prior rejection rates by edit kind. Lower rates add too many rewrites to a candidate, and higher rates too few.
constexpr double cleanupRejectionRate = 0.015, rewriteRejectionRate = 0.25, replaceRejectionRate = 0.15;
/// The weight of the prior, as the number of tested rewrites at which a pass's statistics have equal weight.
constexpr double priorWeightInRewrites = 6;
/// The initial leak probability of a negative result, and its increase after a commit. A rewrite can move the cause of
/// a negative result to other tokens, which a deletion rarely does.
constexpr double initialLeakProbability = 0.002, leakPerDeletion = 0.02, leakPerRestructuring = 0.5;

} // namespace

ChangeSet::ChangeSet(const TestCase& testCase, std::span<const Opportunity* const> opportunities) {
  for (const Opportunity* opportunity : opportunities) {
    if (opportunity->edit.kind != EditKind::Delete) rewrites.emplace_back(*opportunity);
    if (!opportunity->removesTokens()) continue;
    std::vector<uint32_t>& ids = opportunity->edit.kind == EditKind::Replace ? replacedTokenIds : tokenIds;
    for (const Span span : opportunity->spans)
      for (uint32_t token = span.first; token < span.end; ++token) ids.push_back(testCase.getTokens()[token].id);
  }
  tokenIds.append_range(replacedTokenIds);
  std::ranges::sort(tokenIds);
  tokenIds.erase(std::ranges::unique(tokenIds).begin(), tokenIds.end());
}

void TestHistory::updatePassStatistics(const ChangeSet& changes, bool isInteresting) {
  const double causeCount = static_cast<double>(changes.rewrites.size()) + (changes.tokenIds.empty() ? 0 : 2);
  for (const ChangeSet::Rewrite& rewrite : changes.rewrites) {
    if (rewrite.kind == EditKind::Cleanup) continue;
    statisticsByPass_[rewrite.passIndex].testedCount += 1;
    statisticsByPass_[rewrite.passIndex].blamedCount += isInteresting ? 0 : 1 / causeCount;
  }
}

void TestHistory::recordUninterestingResult(ChangeSet changes) {
  updatePassStatistics(changes, false);
  negativeResults_.push_back({std::move(changes), initialLeakProbability});
}

void TestHistory::recordInterestingResult(const ChangeSet& changes) {
  updatePassStatistics(changes, true);
  for (const ChangeSet::Rewrite& rewrite : changes.rewrites) safeRewrites_.insert(rewrite.key);
  if (!changes.tokenIds.empty() && isRemovableById_.size() <= changes.tokenIds.back())
    isRemovableById_.resize(changes.tokenIds.back() + 1);
  for (const uint32_t id : changes.tokenIds) isRemovableById_[id] = true;
  // A token that can be replaced is not necessarily removable.
  for (const uint32_t id : changes.replacedTokenIds) isRemovableById_[id] = false;
}

void TestHistory::advanceToSnapshot(const TestCase& testCase, bool wasRestructured) {
  std::vector<bool> isPresent(testCase.getNextTokenId());
  for (const Token& token : testCase.getTokens()) isPresent[token.id] = true;
  const auto isRemoved = [&](uint32_t id) { return id >= isPresent.size() || !isPresent[id]; };
  for (NegativeResult& result : negativeResults_) {
    const auto removedCount = static_cast<double>(std::erase_if(result.changes.tokenIds, isRemoved));
    result.leakProbability += (wasRestructured ? leakPerRestructuring : leakPerDeletion) * removedCount /
                              (removedCount + testCase.getTokenCount());
  }
  std::erase_if(negativeResults_, [](const NegativeResult& result) {
    return result.changes.tokenIds.empty() && result.changes.rewrites.empty();
  });
}

double TestHistory::getPriorRejectionRate(const ChangeSet::Rewrite& rewrite) const {
  if (rewrite.kind == EditKind::Cleanup || isKnownSafe(rewrite.key)) return cleanupRejectionRate;
  const auto entry = statisticsByPass_.find(rewrite.passIndex);
  const PassStatistics statistics = entry != statisticsByPass_.end() ? entry->second : PassStatistics{};
  const double priorRate = rewrite.kind == EditKind::Replace ? replaceRejectionRate : rewriteRejectionRate;
  return (priorRate * priorWeightInRewrites + statistics.blamedCount) /
         (priorWeightInRewrites + statistics.testedCount);
}

} // namespace clreduce
