#include "passes/frontend/rewrite_groups.h"

#include <set>

namespace clreduce {

std::vector<Replacement> mergeRewrites(std::span<const Edit> rewrites) {
  std::map<uint32_t, Replacement> replacementsByOffset;
  // Insertions at the same offset are ordered for correct nesting: closing text first, innermost first, and then
  // opening text, outermost first.
  std::map<uint32_t, std::multimap<std::pair<bool, int64_t>, Replacement>> insertionsByOffset;
  std::map<std::string, uint32_t> sharedDefinitionOffsets;
  const auto overlapsEarlierRewrite = [&](const Replacement& replacement) {
    const auto nextReplacement = replacementsByOffset.lower_bound(replacement.end);
    const auto nextInsertion = insertionsByOffset.upper_bound(replacement.begin);
    return (nextReplacement != replacementsByOffset.begin() &&
            std::prev(nextReplacement)->second.end > replacement.begin) ||
           (nextInsertion != insertionsByOffset.end() && nextInsertion->first < replacement.end);
  };
  for (const Edit& edit : rewrites) {
    if (std::ranges::any_of(edit.replacements, overlapsEarlierRewrite)) continue;
    for (const Replacement& replacement : edit.replacements) {
      if (replacement.isDependent) {
        uint32_t& offset = sharedDefinitionOffsets.try_emplace(replacement.text.bytes, replacement.begin).first->second;
        offset = std::min(offset, replacement.begin);
      } else if (replacement.begin < replacement.end) {
        replacementsByOffset[replacement.begin] = replacement;
      } else {
        const uint32_t editBegin = std::ranges::find(edit.replacements, false, &Replacement::isDependent)->begin;
        const bool isOpening = editBegin == replacement.begin || &replacement != &edit.replacements.back();
        insertionsByOffset[replacement.begin].emplace(
            std::pair(isOpening, -int64_t{isOpening ? edit.replacements.back().end : editBegin}), replacement);
      }
    }
  }
  std::vector<Replacement> merged;
  for (const auto& [text, offset] : sharedDefinitionOffsets)
    merged.push_back({.begin = offset, .end = offset, .text = text, .isDependent = true});
  for (auto& [offset, insertions] : insertionsByOffset)
    for (auto& [rank, replacement] : insertions) merged.push_back(std::move(replacement));
  for (auto& [offset, replacement] : replacementsByOffset) merged.push_back(std::move(replacement));
  std::ranges::stable_sort(merged, {}, &Replacement::begin);
  return merged;
}

TestCase applyRewrites(const TestCase& testCase, std::span<const Edit> rewrites) {
  std::string text;
  uint32_t cursor = 0;
  for (const Replacement& replacement : mergeRewrites(rewrites)) {
    text.append(testCase.getText(), cursor, replacement.begin - cursor)
        .append(" ")
        .append(replacement.text.bytes)
        .append(" ");
    cursor = replacement.end;
  }
  return testCase.replaceText(text.append(testCase.getText(), cursor));
}

RewriteGroups collectRewrites(Frontend& frontend, const TestCase& testCase, const ValidationResult& validation,
                              std::span<const uint16_t> passes) {
  RewriteGroups rewrites;
  for (const uint16_t pass : passes) {
    if (getAllPasses()[pass].group != PassGroup::Workaround) continue;
    auto edits = frontend.runPass(testCase, validation, pass, false);
    if (!edits) continue; // The other passes may still provide a workaround.
    for (Edit& edit : *edits) rewrites[{pass, edit.seriesId}].push_back(std::move(edit));
  }
  return rewrites;
}

} // namespace clreduce
