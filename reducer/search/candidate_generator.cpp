#include "reducer/search/candidate_generator.h"

#include "reducer/search/adaptive_planner.h"
#include "reducer/search/candidate_extender.h"
#include "reducer/search/edit_set_builder.h"
#include "reducer/search/round_planner.h"

#include <algorithm>
#include <ranges>

namespace clreduce {
namespace {

/// The minimum success probability of a likely candidate. It is slightly below the minimum of `selectBalancedEdits`.
constexpr double minLikelyProbability = 0.33;
/// The maximum token count at which validating all syntax-unaware edits is cheaper than a round of several tests.
constexpr uint32_t maxTinyTokenCount = 40;
/// The maximum token count at which running all passes is cheaper than one compile.
constexpr uint32_t maxSmallTokenCount = 150;
/// The token count above which running the next pass group takes longer than waiting for the tests in flight.
constexpr uint32_t maxMediumTokenCount = 3000;
/// The lowest success probability at which an edit is tested before the restructuring passes run, and after they have
/// run.
constexpr double minProbabilityBeforeRestructuring = 0.2, minProbabilityAfterRestructuring = 0.05;

PassGroup getNextGroup(PassGroup group) { return static_cast<PassGroup>(std::to_underlying(group) + 1); }

} // namespace

CandidateGenerator::CandidateGenerator(Frontend& frontend, const SearchOptions& options, SearchKnowledge& knowledge,
                                       std::shared_ptr<const Snapshot> snapshot, bool isExhaustive)
    : frontend_(frontend), options_(options), knowledge_(knowledge), snapshot_(std::move(snapshot)),
      isExhaustive_(isExhaustive), builder_(frontend, options, snapshot_),
      hasRetriedInvalidEdits_(knowledge.invalidEdits.empty()) {}

Task<CandidateBuilder::Result> CandidateGenerator::startBuild(EditSet editSet) const {
  return startTask([this, edits = std::move(editSet)] {
    CandidateBuilder::Result result = builder_.buildValidSubset(edits);
    if (result.candidate && edits.lastFollowUpGroup)
      result.candidate =
          extendCandidate(frontend_, options_, *samples_, *edits.lastFollowUpGroup, std::move(*result.candidate));
    return result;
  });
}

std::optional<Candidate> CandidateGenerator::generateCandidate(InFlight inFlight, size_t expectedCount) {
  // Each iteration without a candidate rules out an edit for this snapshot, so the loop ends.
  while (true) {
    if (builds_.empty())
      for (EditSet& editSet : planCandidates(inFlight, expectedCount))
        builds_.push_back(startBuild(std::move(editSet)));
    if (builds_.empty()) return std::nullopt;
    auto [candidate, invalidKeys] = builds_.front().takeResult();
    builds_.pop_front();
    for (const EditKey key : invalidKeys) {
      knowledge_.invalidEdits.insert(key);
      knowledge_.lastVersionTriedAlone[key] = snapshot_->version;
    }
    if (!candidate) continue;
    const bool isFromSnapshot = candidate->base == snapshot_;
    const bool isSingleEdit = candidate->opportunities.size() == 1;
    const EditKey firstKey = candidate->opportunities.front().key;
    if (isFromSnapshot && isSingleEdit) knowledge_.lastVersionTriedAlone[firstKey] = snapshot_->version;
    const bool isDuplicate = knowledge_.uninterestingFingerprints.contains(candidate->fingerprint) ||
                             std::ranges::contains(inFlight, candidate->fingerprint, &Candidate::fingerprint);
    const bool isUseful = isFromSnapshot || candidate->testCase.computeSize() < snapshot_->testCase.computeSize();
    if (!isDuplicate && isUseful) return candidate;
    if (isFromSnapshot && !isSingleEdit)
      builds_.push_front(startBuild(
          {{&*std::ranges::find(opportunities_, firstKey, &Opportunity::key)}, candidate->successProbability}));
  }
}

void CandidateGenerator::recordResult(const Candidate& candidate, bool isInteresting) {
  builds_.clear();
  samples_.reset();
  isExhausted_ = false;
  if (isInteresting) return knowledge_.history.recordInterestingResult(candidate.changes);
  knowledge_.uninterestingFingerprints.insert(candidate.fingerprint);
  const bool isSingleDeletion = candidate.opportunities.size() == 1 && !candidate.changes.tokenIds.empty() &&
                                candidate.opportunities.front().edit.kind == EditKind::Delete;
  if (candidate.base == snapshot_ && isSingleDeletion) rejectedDeletions_.push_back(candidate.changes.tokenIds);
  knowledge_.history.recordUninterestingResult(candidate.changes);
}

void CandidateGenerator::scheduleMerge(std::vector<Candidate> interestingCandidates) {
  mergedCandidates_ = std::move(interestingCandidates);
  const std::shared_ptr<const Snapshot> base = mergedCandidates_.front().base;
  EditSetBuilder merged(base->testCase);
  std::unordered_set<EditKey> mergedKeys;
  std::vector<Opportunities> prefixes;
  for (const Candidate& candidate : mergedCandidates_) {
    if (candidate.base != base) continue;
    for (const Opportunity& opportunity : candidate.getBaseOpportunities())
      if (mergedKeys.insert(opportunity.key).second) merged.tryAddOpportunity(opportunity);
    if (prefixes.empty() || prefixes.back() != merged.getOpportunities()) prefixes.push_back(merged.getOpportunities());
  }
  // The union is uninteresting if two candidates removed different instances of the failure's trigger.
  for (const size_t prefixIndex : std::set{prefixes.size() / 2, prefixes.size() - 1}) {
    if (prefixIndex == 0) continue;
    builds_.push_back(startTask([this, base, edits = prefixes[prefixIndex]] {
      return CandidateBuilder::Result{
          CandidateBuilder(frontend_, options_, base).buildValidSubset({edits, 0.5}).candidate};
    }));
  }
}

std::vector<EditSet> CandidateGenerator::planCandidates(InFlight inFlight, size_t maxCount) {
  const uint32_t tokenCount = snapshot_->testCase.getTokenCount();
  const bool isWideRound = options_.concurrency.roundSize > 1;
  const auto isLikely = [](const Candidate* candidate) {
    return candidate->successProbability >= minLikelyProbability;
  };
  const bool defersSyntaxUnawarePasses =
      std::ranges::any_of(inFlight, isLikely) && (!isWideRound || tokenCount > maxTinyTokenCount);
  for (PassGroup group = PassGroup::Preprocess; group <= PassGroup::Renaming; group = getNextGroup(group)) {
    if (group == PassGroup::CoarseGrained && tokenCount <= maxSmallTokenCount) continue;
    // The syntax-unaware passes cost many parses, which a commit would waste.
    if (group == PassGroup::LinesAndBrackets && defersSyntaxUnawarePasses)
      return isWideRound && isExhaustive_ ? planSingleEdits(PassGroup::Restructure, maxCount) : std::vector<EditSet>{};
    if (auto editSets = planProbableCandidates(group, inFlight, maxCount); !editSets.empty()) return editSets;
    const bool mustFinishGroup = group < PassGroup::CoarseGrained || tokenCount > maxMediumTokenCount;
    if (mustFinishGroup && std::ranges::contains(inFlight, group, &Candidate::getGroup)) return {};
  }
  if (!std::exchange(hasRetriedInvalidEdits_,
                     true)) { // An edit that was invalid on an earlier snapshot may be valid on the current snapshot.
    knowledge_.invalidEdits.clear();
    return planCandidates(inFlight, maxCount);
  }
  std::vector<EditSet> singleEdits = planSingleEdits(PassGroup::Renaming, isExhaustive_ ? maxCount : 0);
  isExhausted_ = singleEdits.empty();
  return singleEdits;
}

std::vector<EditSet> CandidateGenerator::planProbableCandidates(PassGroup lastGroup, InFlight inFlight,
                                                                size_t maxCount) {
  Opportunities eligible = getOpportunities(lastGroup);
  // Of a series of edits, only the first that has never been tried is eligible.
  std::set<std::pair<uint16_t, uint64_t>> seenSeries;
  std::erase_if(eligible, [&](const Opportunity* opportunity) {
    const Edit& edit = opportunity->edit;
    return edit.seriesId != 0 &&
           (wasEverTriedAlone(*opportunity) || !seenSeries.emplace(edit.passIndex, edit.seriesId).second);
  });
  std::erase_if(eligible, [&](const Opportunity* opportunity) {
    return knowledge_.invalidEdits.contains(opportunity->key) || wasTriedAloneOnSnapshot(*opportunity);
  });
  if (eligible.empty()) return {};
  // In reverse source order, uses are removed before their declarations, and a candidate's deletions are adjacent.
  const bool isCoarse = lastGroup == PassGroup::CoarseGrained;
  if (isCoarse)
    std::ranges::stable_sort(eligible, std::greater{},
                             [](const Opportunity* opportunity) { return opportunity->primarySpan.end; });

  if (!samples_) samples_.emplace(knowledge_.history, snapshot_->testCase);

  if (options_.concurrency.roundSize > 1) return planRound(eligible, lastGroup, inFlight, maxCount);
  const double minProbability =
      lastGroup == PassGroup::FineGrained ? minProbabilityBeforeRestructuring : minProbabilityAfterRestructuring;
  const AdaptivePlanner planner(*samples_, snapshot_->testCase, inFlight);
  EditSet editSet = planner.selectBalancedEdits(eligible, isCoarse);
  if (editSet.opportunities.empty() && !isCoarse) editSet = planner.selectBestSingleEdit(eligible, minProbability);
  if (editSet.opportunities.empty()) return {};
  return {std::move(editSet)};
}

std::vector<EditSet> CandidateGenerator::planRound(const Opportunities& eligible, PassGroup lastGroup,
                                                   InFlight inFlight, size_t maxCount) const {
  constexpr double minProbability = 0.2; // A candidate with a lower success probability yields too little information.
  // Extending a candidate with a lower success probability is usually wasted work.
  constexpr double minProbabilityToExtend = 0.3;
  const bool mayExtend = options_.concurrency.extendsCandidates && lastGroup >= PassGroup::CoarseGrained &&
                         snapshot_->testCase.getTokenCount() <= maxMediumTokenCount;
  RoundPlanner planner(*samples_, snapshot_->testCase, inFlight);
  std::vector<EditSet> editSets;
  while (editSets.size() < maxCount) {
    EditSet editSet = planner.planNextCandidate(eligible, minProbability);
    if (editSet.opportunities.empty()) break;
    if (mayExtend && editSet.successProbability >= minProbabilityToExtend) editSet.lastFollowUpGroup = lastGroup;
    editSets.push_back(std::move(editSet));
  }
  return editSets;
}

std::vector<EditSet> CandidateGenerator::planSingleEdits(PassGroup lastGroup, size_t maxCount) {
  Opportunities opportunities = getOpportunities(lastGroup);
  // Sort new edits first, and the remaining edits by ascending size, because an uninteresting small deletion rules out
  // the deletions that contain it.
  std::ranges::stable_sort(opportunities, {}, [&](const Opportunity* opportunity) {
    const bool isNew = !wasEverTriedAlone(*opportunity) && !opportunity->isSyntaxUnaware();
    return std::pair(!isNew, isNew ? 0 : opportunity->edit.tokensRemoved);
  });
  std::vector<EditSet> editSets;
  for (const Opportunity* opportunity : opportunities) {
    if (editSets.size() == maxCount) break;
    if (!wasTriedAloneOnSnapshot(*opportunity) && !isSubsumedByRejectedDeletion(*opportunity))
      editSets.push_back({{opportunity}});
  }
  return editSets;
}

bool CandidateGenerator::wasEverTriedAlone(const Opportunity& opportunity) const {
  return knowledge_.lastVersionTriedAlone.contains(opportunity.key);
}

bool CandidateGenerator::wasTriedAloneOnSnapshot(const Opportunity& opportunity) const {
  const auto entry = knowledge_.lastVersionTriedAlone.find(opportunity.key);
  return entry != knowledge_.lastVersionTriedAlone.end() && entry->second == snapshot_->version;
}

bool CandidateGenerator::isSubsumedByRejectedDeletion(const Opportunity& opportunity) const {
  const bool isRedundantWithAstPasses = opportunity.isSyntaxUnaware() && snapshot_->validation.isErrorFree();
  if (opportunity.edit.kind != EditKind::Delete || (!isRedundantWithAstPasses && !wasEverTriedAlone(opportunity)))
    return false;
  const std::vector<uint32_t> tokenIds = ChangeSet(snapshot_->testCase, std::array{&opportunity}).tokenIds;
  return std::ranges::any_of(rejectedDeletions_, [&](const std::vector<uint32_t>& rejectedIds) {
    return (isRedundantWithAstPasses || rejectedIds.size() < tokenIds.size()) &&
           std::ranges::includes(tokenIds, rejectedIds);
  });
}

void CandidateGenerator::runPass(uint16_t passIndex) {
  const TestCase& testCase = snapshot_->testCase;
  // If the macro expansions of the input were too large for Clang, delete macros instead of expanding them, even after
  // their expansions have become small enough to parse.
  const bool forbidsExpansion = getAllPasses()[passIndex].group == PassGroup::Preprocess && snapshot_->version > 1 &&
                                options_.inputValidation && !options_.inputValidation->isParsed;
  std::vector<Opportunity> generated;
  for (Edit& edit : getEditsOrNone(frontend_.runPass(testCase, snapshot_->validation, passIndex, false))) {
    const bool isExcluded =
        (edit.isSmallDecrement && !options_.allowsSmallDecrements) || (forbidsExpansion && edit.tokensRemoved < 0);
    if (!isExcluded) generated.emplace_back(std::move(edit), testCase);
  }
  // Few syntax-unaware edits of a valid test case are valid, so finding them by bisection would cost more.
  const bool validatesEachEdit = !generated.empty() && generated.front().isSyntaxUnaware() &&
                                 snapshot_->validation.isErrorFree() && testCase.getTokenCount() <= maxMediumTokenCount;
  if (!validatesEachEdit) return opportunities_.append_range(generated | std::views::as_rvalue);
  constexpr size_t maxConcurrentValidationCount = 16;
  const auto isValid = mapConcurrently(generated, maxConcurrentValidationCount, [&](const Opportunity& opportunity) {
    return builder_.buildExactCandidate(std::array{&opportunity}).has_value();
  });
  for (size_t index = 0; index < generated.size(); ++index)
    if (isValid[index]) opportunities_.push_back(std::move(generated[index]));
}

CandidateGenerator::Opportunities CandidateGenerator::getOpportunities(PassGroup lastGroup) {
  const std::vector<uint16_t>& passes = options_.passes;
  while (finishedPassCount_ < passes.size() && getAllPasses()[passes[finishedPassCount_]].group <= lastGroup)
    runPass(passes[finishedPassCount_++]);
  Opportunities opportunities;
  for (const Opportunity& opportunity : opportunities_)
    if (opportunity.getGroup() <= lastGroup) opportunities.push_back(&opportunity);
  std::ranges::stable_sort(opportunities, std::greater{},
                           [](const Opportunity* opportunity) { return opportunity->edit.tokensRemoved; });
  return opportunities;
}

} // namespace clreduce
