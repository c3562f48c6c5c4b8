#include "reducer/fix/rewrite_planner.h"

#include "common/bisection.h"

namespace clreduce {

std::vector<Edit> flattenSiteEdits(const RewriteSites& sites) {
  std::vector<Edit> edits;
  for (const auto& site : sites) edits.insert(edits.end(), site.begin(), site.end());
  return edits;
}

RewritePlanner::RewritePlanner(FrontendClient& frontend, const TestCase& preprocessed, SourcePatch& patch)
    : frontend_(frontend), preprocessed_(preprocessed), patch_(patch), validation_(frontend.validate(preprocessed)) {}

bool RewritePlanner::isValidTestCase(const TestCase& rewritten) const {
  return frontend_.validate(rewritten).isValidCandidate(validation_, validation_);
}

/// Returns the sites in the original at which the rewrite `key` applies, excluding committed sites. If
/// `matchesAnyShape` is true, matches on only the pass and the variant of `key`.
RewriteSites RewritePlanner::findRewriteSites(RewriteKey key, bool matchesAnyShape) {
  if (!rewritesByPass_.contains(key.first))
    rewritesByPass_[key.first] = collectRewrites(frontend_, preprocessed_, validation_, std::array{key.first});
  std::vector<Edit> edits;
  for (const auto& [otherKey, keyEdits] : rewritesByPass_[key.first])
    if (otherKey == key ||
        (matchesAnyShape && otherKey.second >> Edit::variantShift == key.second >> Edit::variantShift))
      edits.insert(edits.end(), keyEdits.begin(), keyEdits.end());
  const std::vector<Edit> committedEdits = flattenSiteEdits(committedSites_);
  std::erase_if(edits, [&](const Edit& edit) {
    return std::ranges::any_of(committedEdits, [&](const Edit& committedEdit) {
      return committedEdit.passIndex == edit.passIndex &&
             committedEdit.replacements.back().begin == edit.replacements.back().begin;
    });
  });
  return patch_.groupBySite(edits);
}

/// Returns the `sites` that Clang accepts when combined with `pruning`. Finds the invalid sites by bisection.
RewriteSites RewritePlanner::filterValidSites(const RewriteSites& sites, const Edit& pruning) const {
  const auto areValid = [&](std::span<const RewriteSite> subset) {
    return isValidTestCase(buildCandidate({subset.begin(), subset.end()}, pruning));
  };
  return selectAcceptedSubset<RewriteSite>(sites, {areValid});
}

TestCase RewritePlanner::buildCandidate(const RewriteSites& sites, const Edit& pruning) const {
  std::vector<Edit> edits = flattenSiteEdits(sites);
  edits.push_back(pruning);
  return applyRewrites(preprocessed_, edits);
}

/// Returns an edit that deletes the declarations that are unreachable from the kernels and from `sites`. The edit is
/// empty for a small test case.
Edit RewritePlanner::buildPruningEdit(const RewriteSites& sites) const {
  std::set<uint32_t> retainedOffsets;
  for (const Edit& edit : flattenSiteEdits(sites))
    for (const Replacement& replacement : edit.replacements) retainedOffsets.insert(replacement.begin);
  Edit pruning;
  for (const Span span : preprocessed_.getTokenCount() >= TopLevelDeclarations::minTokensToPrune
                             ? declarations_.findUnreachableSpans(retainedOffsets)
                             : std::vector<Span>{})
    pruning.replacements.push_back(
        {preprocessed_.getTokens()[span.first].begin, preprocessed_.getTokens()[span.getLastIndex()].end});
  return pruning;
}

std::vector<RewriteAttempt> RewritePlanner::planAttempts(RewriteKey key, bool matchesAnyShape) {
  const RewriteSites sites = findRewriteSites(key, matchesAnyShape);
  const Edit unreachableDeletions = buildPruningEdit(committedSites_);
  RewriteSites reachableSites = sites;
  std::erase_if(reachableSites, [&](const std::vector<Edit>& site) {
    const uint32_t offset = site.front().replacements.back().begin;
    const auto nextDeletion =
        std::ranges::upper_bound(unreachableDeletions.replacements, offset, {}, &Replacement::begin);
    return nextDeletion != unreachableDeletions.replacements.begin() && offset <= std::prev(nextDeletion)->end;
  });
  std::vector<RewriteAttempt> attempts;
  for (const RewriteSites* selectedSites : {&std::as_const(reachableSites), &sites}) {
    const bool isComplete = selectedSites == &sites;
    if (selectedSites->empty() || (!isComplete && reachableSites.size() == sites.size())) continue;
    RewriteSites allSites = committedSites_;
    allSites.insert(allSites.end(), selectedSites->begin(), selectedSites->end());
    RewriteAttempt attempt{committedSites_, buildPruningEdit(allSites), isComplete};
    std::ranges::move(filterValidSites(*selectedSites, attempt.pruning), std::back_inserter(attempt.sites));
    if (attempt.sites.size() > committedSites_.size()) attempts.push_back(std::move(attempt));
  }
  return attempts;
}

} // namespace clreduce
