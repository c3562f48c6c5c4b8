#include "reducer/search/round_planner.h"

#include "reducer/search/edit_set_builder.h"

namespace clreduce {
namespace {

/// Returns the number of tokens that `opportunity` removes. An edit that only simplifies a token counts as 0.5 tokens.
double estimateSizeDecrease(const Opportunity& opportunity) {
  return std::max<double>(opportunity.edit.tokensRemoved, 0.5);
}

} // namespace

RoundPlanner::RoundPlanner(const PosteriorSamples& samples, const TestCase& testCase,
                           std::span<const Candidate* const> inFlight)
    : samples_(samples), testCase_(testCase) {
  for (const Candidate* candidate : inFlight) {
    double sizeDecrease = static_cast<double>(testCase.getTokenCount()) - candidate->testCase.getTokenCount();
    for (const Opportunity& opportunity : candidate->opportunities)
      if (opportunity.edit.tokensRemoved <= 0) sizeDecrease += estimateSizeDecrease(opportunity);
    recordCandidate(~samples.getUninterestingSamples(candidate->changes), sizeDecrease);
  }
}

void RoundPlanner::recordCandidate(const SampleMask& interestingSamples, double sizeDecrease) {
  for (size_t sample = 0; sample < sampleCount; ++sample)
    if (interestingSamples[sample]) bestDecreases_[sample] = std::max(bestDecreases_[sample], sizeDecrease);
}

double RoundPlanner::computeExpectedImprovement(const SampleMask& interestingSamples, double sizeDecrease) const {
  double total = 0;
  for (size_t sample = 0; sample < sampleCount; ++sample)
    if (interestingSamples[sample]) total += std::max(0.0, sizeDecrease - bestDecreases_[sample]);
  return total / sampleCount;
}

RoundPlanner::Plan RoundPlanner::planForSamples(std::span<const Opportunity* const> opportunities,
                                                const SampleMask& targetSamples, double minProbability) const {
  struct RankedEdit {
    const Opportunity* opportunity;
    const SampleMask* uninterestingSamples;
    double score = 0;
  };
  std::vector<RankedEdit> remaining;
  for (const Opportunity* opportunity : opportunities)
    remaining.push_back({opportunity, &samples_.getUninterestingSamples(*opportunity)});
  const auto minSampleCount = std::max<size_t>(1, static_cast<size_t>(minProbability * sampleCount));
  EditSetBuilder builder(testCase_);
  Plan current{.interestingSamples = ~SampleMask()};
  Plan best;
  while (!remaining.empty()) {
    std::erase_if(remaining, [&](RankedEdit& edit) {
      const SampleMask lostSamples = current.interestingSamples & *edit.uninterestingSamples;
      const double newFraction = 1 - builder.getCoveredFraction(*edit.opportunity);
      const double cost = static_cast<double>((lostSamples & targetSamples).count()) + 1;
      edit.score = newFraction * estimateSizeDecrease(*edit.opportunity) / cost;
      return newFraction < 0.5 || (current.interestingSamples & ~lostSamples).count() < minSampleCount;
    });
    std::ranges::stable_sort(remaining, std::greater{}, &RankedEdit::score);
    // Scores change with each added edit. Sorting again after each edit would take quadratic time.
    const size_t stepSize =
        std::min(remaining.size(), 1 + builder.getOpportunities().size() / 3 + remaining.size() / 64);
    for (const RankedEdit& edit : std::span(remaining).first(stepSize)) {
      const SampleMask interestingSamples = current.interestingSamples & ~*edit.uninterestingSamples;
      const double newFraction = 1 - builder.getCoveredFraction(*edit.opportunity);
      if (interestingSamples.count() < minSampleCount || !builder.tryAddOpportunity(*edit.opportunity)) continue;
      current.interestingSamples = interestingSamples;
      current.sizeDecrease += newFraction * estimateSizeDecrease(*edit.opportunity);
      current.expectedImprovement = computeExpectedImprovement(interestingSamples, current.sizeDecrease);
      if (current.expectedImprovement <= best.expectedImprovement) continue;
      best = current;
      best.edits.opportunities.resize(builder.getOpportunities().size());
    }
    remaining.erase(remaining.begin(), remaining.begin() + static_cast<long>(stepSize));
  }
  std::copy_n(builder.getOpportunities().begin(), best.edits.opportunities.size(), best.edits.opportunities.begin());
  best.edits.successProbability = static_cast<double>(best.interestingSamples.count()) / sampleCount;
  return best;
}

EditSet RoundPlanner::planNextCandidate(std::span<const Opportunity* const> opportunities, double minProbability) {
  std::array<double, sampleCount> sortedDecreases = bestDecreases_;
  std::ranges::sort(sortedDecreases);
  Plan best;
  // Target the samples in which the earlier candidates have the smallest size decrease.
  for (const double quantile : {0.15, 0.5}) {
    const double maxDecrease = sortedDecreases[static_cast<size_t>(quantile * sampleCount)];
    SampleMask targetSamples;
    for (size_t sample = 0; sample < sampleCount; ++sample)
      targetSamples[sample] = bestDecreases_[sample] <= maxDecrease;
    Plan plan = planForSamples(opportunities, targetSamples, minProbability);
    if (plan.expectedImprovement > best.expectedImprovement) best = std::move(plan);
  }
  recordCandidate(best.interestingSamples, best.sizeDecrease);
  return best.edits;
}

} // namespace clreduce
