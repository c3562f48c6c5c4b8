#include "reducer/fix/token_origins.h"

namespace clreduce {

void TokenOrigins::loadOrigins(const std::vector<Replacement>& replacements, uint32_t contextTokenCount) {
  std::vector<bool> isNeeded(preprocessed_->getTokenCount());
  const auto addTokens = [&](Span span) {
    std::fill(isNeeded.begin() + (span.first - std::min(span.first, contextTokenCount)),
              isNeeded.begin() + std::min(span.end + contextTokenCount, preprocessed_->getTokenCount()), true);
  };
  for (const Replacement& replacement : replacements) {
    addTokens(getAnchor(replacement));
    for (const Text::Copy& copy : replacement.text.copies) addTokens(getTokens(copy));
  }
  std::vector<uint32_t> tokens;
  for (uint32_t token = 0; token < isNeeded.size(); ++token)
    if (isNeeded[token] && !origins_.contains(token)) tokens.push_back(token);
  if (tokens.empty()) return;
  // After a failure the origins stay unknown, and `findOrigin` returns null for them.
  if (auto origins = frontend_->sendRequest(source_, TokenOriginsRequest{std::move(tokens)})) origins_.merge(*origins);
}

const Origin* TokenOrigins::findOrigin(uint32_t token) const {
  const auto found = origins_.find(token);
  return found != origins_.end() ? &found->second : nullptr;
}

Span TokenOrigins::getAnchor(const Replacement& replacement) const {
  const Span span =
      preprocessed_->findTokensInRange(replacement.begin, std::max(replacement.end, replacement.begin + 1));
  return span ? span : Span::fromToken(span.first - 1);
}

FileRange TokenOrigins::getRange(uint32_t token, Level level) const {
  const Origin* origin = findOrigin(token);
  if (origin == nullptr) return {};
  const FileRange& outer = origin->expansionRange;
  const FileRange& inner = origin->innerInvocation.call.file ? origin->innerInvocation.call : origin->spellingRange;
  const bool isInsideOuter = inner.file == outer.file && outer.begin <= inner.begin && inner.end <= outer.end;
  return level == Level::Argument && isInsideOuter ? inner : outer;
}

bool TokenOrigins::splitsInvocation(uint32_t token, Level level) const {
  return findOrigin(token) != nullptr && findOrigin(token - 1) != nullptr &&
         getRange(token, level) == getRange(token - 1, level);
}

Span TokenOrigins::getInvocationTokens(uint32_t token) const {
  Span tokens = Span::fromToken(token);
  while (splitsInvocation(tokens.first, Level::Statement)) --tokens.first;
  while (splitsInvocation(tokens.end, Level::Statement)) ++tokens.end;
  return tokens;
}

} // namespace clreduce
