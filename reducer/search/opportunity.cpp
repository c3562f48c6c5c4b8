#include "reducer/search/opportunity.h"

#include <boost/container_hash/hash.hpp>

namespace clreduce {

Opportunity::Opportunity(Edit generatedEdit, const TestCase& testCase)
    : edit(std::move(generatedEdit)), key(edit.passIndex) {
  const std::vector<Token>& tokens = testCase.getTokens();
  for (const Replacement& replacement : edit.replacements) {
    const Span span = testCase.findTokensInRange(replacement.begin, replacement.end);
    if (span) spans.push_back(span);
    if (span) (replacement.isDependent ? dependentSpans.emplace_back() : primarySpan) = span;
    if (getGroup() == PassGroup::Preprocess) continue; // The key of a preprocessing edit is the same on every snapshot.
    boost::hash_combine(key, tokens[span ? span.first : span.first - 1].id);
    boost::hash_combine(key, span ? tokens[span.getLastIndex()].id : replacement.begin - tokens[span.first - 1].end);
    boost::hash_combine(key, replacement.text.bytes);
  }
}

} // namespace clreduce
