#include "reducer/search/candidate_extender.h"

#include "reducer/search/edit_set_builder.h"

#include <algorithm>

namespace clreduce {
namespace {

/// The maximum number of extension steps. Each step runs the passes and one parse, and a third step rarely finds an
/// edit.
constexpr unsigned maxExtensionDepth = 2;
/// The fraction of a candidate's success probability that must remain after one follow-up edit, and after all follow-up
/// edits. Lower values make too many candidates uninteresting, and higher values omit follow-up edits.
constexpr double minProbabilityRatioPerEdit = 0.9, minTotalProbabilityRatio = 0.7;

/// Returns the opportunities of the AST passes up to `lastGroup` on `snapshot`, largest first.
std::vector<Opportunity> collectFollowUpOpportunities(Frontend& frontend, const SearchOptions& options,
                                                      const Snapshot& snapshot, PassGroup lastGroup) {
  std::vector<Opportunity> opportunities;
  for (const uint16_t passIndex : options.passes) {
    const PassGroup group = getAllPasses()[passIndex].group;
    if (group < PassGroup::CoarseGrained || group > std::min(lastGroup, PassGroup::Restructure)) continue;
    for (Edit& edit : getEditsOrNone(frontend.runPass(snapshot.testCase, snapshot.validation, passIndex, false)))
      if (edit.seriesId == 0 && !edit.isSmallDecrement) opportunities.emplace_back(std::move(edit), snapshot.testCase);
  }
  std::ranges::stable_sort(opportunities, std::greater{},
                           [](const Opportunity& opportunity) { return opportunity.edit.tokensRemoved; });
  return opportunities;
}

} // namespace

Candidate extendCandidate(Frontend& frontend, const SearchOptions& options, const PosteriorSamples& samples,
                          PassGroup lastGroup, Candidate candidate) {
  SampleMask interestingSamples = ~samples.getUninterestingSamples(candidate.changes);
  const double minSampleCount = minTotalProbabilityRatio * static_cast<double>(interestingSamples.count());
  for (unsigned depth = 0; depth < maxExtensionDepth; ++depth) {
    const auto snapshot = std::make_shared<const Snapshot>(candidate.testCase, candidate.validation);
    const PosteriorSamples projectedSamples(samples, snapshot->testCase);
    const auto opportunities = collectFollowUpOpportunities(frontend, options, *snapshot, lastGroup);
    EditSetBuilder edits(snapshot->testCase);
    for (const Opportunity& opportunity : opportunities) {
      const SampleMask remainingSamples = interestingSamples & ~projectedSamples.getUninterestingSamples(opportunity);
      const auto remainingCount = static_cast<double>(remainingSamples.count());
      const bool isNearlySafe =
          remainingCount >=
          std::max(minSampleCount, minProbabilityRatioPerEdit * static_cast<double>(interestingSamples.count()));
      if (isNearlySafe && edits.tryAddOpportunity(opportunity)) interestingSamples = remainingSamples;
    }
    auto step = CandidateBuilder(frontend, options, snapshot).buildValidSubset({edits.getOpportunities()}).candidate;
    if (!step) break;
    candidate.appendStep(std::move(*step));
    candidate.successProbability = static_cast<double>(interestingSamples.count()) / sampleCount;
  }
  return candidate;
}

} // namespace clreduce
