#pragma once

#include "reducer/search/opportunity.h"

#include <algorithm>

namespace clreduce {

/// Returns the fraction of the tokens of `opportunity` whose index is set in `isCovered`; 0 if it has no tokens.
inline double computeCoveredFraction(const Opportunity& opportunity, const std::vector<bool>& isCovered) {
  double coveredCount = 0;
  double totalCount = 0;
  for (const Span span : opportunity.spans) {
    totalCount += span.size();
    coveredCount += static_cast<double>(std::count(isCovered.begin() + span.first, isCovered.begin() + span.end, true));
  }
  return coveredCount / std::max(totalCount, 1.0);
}

/// Collects edits of one snapshot that can be applied together.
class EditSetBuilder {
public:
  explicit EditSetBuilder(const TestCase& testCase) : isCovered_(testCase.getTokenCount()) {}

  /// Adds `opportunity` and returns true, unless it conflicts with the collected edits, or they make it redundant.
  bool tryAddOpportunity(const Opportunity& opportunity) {
    if (getCoveredFraction(opportunity) > 0.5 || !patch_.add(opportunity.edit)) return false;
    for (const Span span : opportunity.spans)
      std::fill(isCovered_.begin() + span.first, isCovered_.begin() + span.end, true);
    opportunities_.push_back(&opportunity);
    return true;
  }

  /// Returns the fraction of the tokens of `opportunity` that the collected edits change.
  double getCoveredFraction(const Opportunity& opportunity) const {
    return computeCoveredFraction(opportunity, isCovered_);
  }
  /// Returns true if the collected edits remove all uses of the declaration that `opportunity` removes.
  bool coversDependents(const Opportunity& opportunity) const {
    return std::ranges::all_of(opportunity.dependentSpans, [&](Span span) { return isCovered_[span.first]; });
  }
  const std::vector<const Opportunity*>& getOpportunities() const { return opportunities_; }

private:
  Patch patch_;
  /// For each token index, true if a collected edit changes the token.
  std::vector<bool> isCovered_;
  std::vector<const Opportunity*> opportunities_;
};

} // namespace clreduce
