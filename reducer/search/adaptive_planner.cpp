#include "reducer/search/adaptive_planner.h"

#include "reducer/search/edit_set_builder.h"

#include <utility>

namespace clreduce {

AdaptivePlanner::AdaptivePlanner(const PosteriorSamples& samples, const TestCase& testCase,
                                 std::span<const Candidate* const> inFlight)
    : samples_(samples), testCase_(testCase), isPendingToken_(testCase.getTokenCount()) {
  // The samples for each combination of outcomes. The first element has the most interesting outcomes.
  std::vector<SampleMask> scenarios{~SampleMask()};
  std::vector<SampleMask> uninterestingSamples;
  for (const Candidate* candidate : inFlight) {
    const SampleMask& mask = uninterestingSamples.emplace_back(samples.getUninterestingSamples(candidate->changes));
    for (const SampleMask& scenario : std::exchange(scenarios, {}))
      for (const SampleMask& part : {scenario & ~mask, scenario & mask})
        if (part.any()) scenarios.push_back(part);
  }
  // A test that assumes interesting outcomes is useful after either outcome, so that scenario has a higher weight.
  constexpr double optimisticScenarioWeight = 2;
  const auto getWeight = [&](const SampleMask& scenario) {
    return static_cast<double>(scenario.count()) * (&scenario == scenarios.data() ? optimisticScenarioWeight : 1);
  };
  assumedSamples_ = *std::ranges::max_element(scenarios, {}, getWeight);
  // If the assumed scenario has a lower probability, a candidate that includes the pending edits is discarded too
  // often.
  constexpr double minProbabilityToIncludePendingEdits = 0.7;
  includesPendingEdits_ =
      static_cast<double>(assumedSamples_.count()) > minProbabilityToIncludePendingEdits * sampleCount;
  for (size_t index = 0; index < inFlight.size(); ++index) {
    if ((uninterestingSamples[index] & assumedSamples_).any()) continue;
    const ChangeSet& changes = inFlight[index]->changes;
    for (const ChangeSet::Rewrite& rewrite : changes.rewrites) pendingRewrites_.insert(rewrite.key);
    for (uint32_t token = 0; token < testCase.getTokenCount(); ++token)
      if (std::ranges::binary_search(changes.tokenIds, testCase.getTokens()[token].id)) isPendingToken_[token] = true;
  }
}

double AdaptivePlanner::computeSuccessProbability(const SampleMask& uninterestingSamples) const {
  return static_cast<double>((assumedSamples_ & ~uninterestingSamples).count()) /
         static_cast<double>(assumedSamples_.count());
}

bool AdaptivePlanner::isPending(const Opportunity& opportunity) const {
  return pendingRewrites_.contains(opportunity.key) || computeCoveredFraction(opportunity, isPendingToken_) > 0.5;
}

EditSet AdaptivePlanner::selectBalancedEdits(std::span<const Opportunity* const> opportunities,
                                             bool removesUsesFirst) const {
  // `minProbability` and `maxProbability` bound the target success probability of 0.5.
  constexpr double minProbability = 0.42;
  constexpr double maxProbability = 0.58;
  constexpr double minProbabilityRatioAfterCleanup = 0.85;
  EditSetBuilder builder(testCase_);
  SampleMask uninterestingSamples;
  double probability = 1;
  bool hasNewEdit = false;
  const auto tryAddEdit = [&](const Opportunity& opportunity, double probabilityFloor) {
    if (removesUsesFirst && !builder.coversDependents(opportunity)) return;
    const SampleMask combined = uninterestingSamples | samples_.getUninterestingSamples(opportunity);
    if (computeSuccessProbability(combined) < probabilityFloor) return;
    const bool isNew = !isPending(opportunity);
    const bool isEligible = isNew || includesPendingEdits_ || samples_.isKnownSafe(opportunity);
    if (!isEligible || !builder.tryAddOpportunity(opportunity)) return;
    hasNewEdit = hasNewEdit || isNew;
    uninterestingSamples = combined;
    probability = computeSuccessProbability(combined);
  };
  // Add the edits that are known to be safe, which merges the edits of stale candidates.
  for (const Opportunity* opportunity : opportunities)
    if (samples_.isKnownSafe(*opportunity)) tryAddEdit(*opportunity, maxProbability);
  // More edits below `maxProbability` would make an uninteresting result harder to attribute.
  for (const Opportunity* opportunity : opportunities)
    if (opportunity->edit.kind != EditKind::Cleanup && probability > maxProbability)
      tryAddEdit(*opportunity, minProbability);
  const double cleanupFloor = std::min(minProbability, probability * minProbabilityRatioAfterCleanup);
  for (const Opportunity* opportunity : opportunities)
    if (opportunity->edit.kind == EditKind::Cleanup) tryAddEdit(*opportunity, cleanupFloor);
  return hasNewEdit ? EditSet{builder.getOpportunities(), probability} : EditSet{};
}

EditSet AdaptivePlanner::selectBestSingleEdit(std::span<const Opportunity* const> opportunities,
                                              double minProbability) const {
  EditSet best;
  double bestExpectedDecrease = 0;
  for (const Opportunity* opportunity : opportunities) {
    const double probability = computeSuccessProbability(samples_.getUninterestingSamples(*opportunity));
    const double expectedDecrease = probability * (std::max(opportunity->edit.tokensRemoved, 0) + 1);
    if (probability < minProbability || expectedDecrease <= bestExpectedDecrease || isPending(*opportunity)) continue;
    bestExpectedDecrease = expectedDecrease;
    best = {{opportunity}, probability};
  }
  return best;
}

} // namespace clreduce
