#include "passes/frontend/edit.h"

#include <algorithm>

namespace clreduce {
namespace {

bool replacementsOverlap(const Replacement& left, const Replacement& right) {
  const bool isSameRange = left.begin == right.begin && left.end == right.end;
  return isSameRange || (left.begin < right.end && right.begin < left.end);
}

bool containsReplacement(const Replacement& outer, const Replacement& inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

/// Returns an iterator to the first entry of `byRange` that can overlap `replacement`.
template <class Map> auto findFirstOverlapCandidate(Map& byRange, const Replacement& replacement) {
  auto entry = byRange.lower_bound({replacement.begin, 0});
  return entry == byRange.begin() ? entry : std::prev(entry);
}

} // namespace

Text& Text::operator+=(const Text& suffix) {
  for (const Copy& copy : suffix.copies)
    copies.push_back({copy.offset + static_cast<uint32_t>(bytes.size()), copy.sourceOffset, copy.size});
  bytes += suffix.bytes;
  return *this;
}

bool Patch::conflictsWith(const Replacement& replacement) const {
  for (auto entry = findFirstOverlapCandidate(replacementsByRange_, replacement);
       entry != replacementsByRange_.end() && entry->second.begin <= replacement.end; ++entry) {
    const Replacement& existing = entry->second;
    if (!replacementsOverlap(existing, replacement)) continue;
    const bool isNested = containsReplacement(existing, replacement);
    const bool isEnclosing = containsReplacement(replacement, existing);
    if (isNested && isEnclosing ? existing.text.bytes != replacement.text.bytes : !isNested && !isEnclosing)
      return true;
  }
  return false;
}

void Patch::add(const Replacement& replacement) {
  for (auto entry = findFirstOverlapCandidate(replacementsByRange_, replacement);
       entry != replacementsByRange_.end() && entry->second.begin <= replacement.end;) {
    if (!replacementsOverlap(entry->second, replacement))
      ++entry;
    else if (containsReplacement(entry->second, replacement))
      return;
    else
      entry = replacementsByRange_.erase(entry);
  }
  replacementsByRange_.emplace(std::pair{replacement.begin, replacement.end}, replacement);
}

bool Patch::add(const Edit& edit) {
  if (std::ranges::any_of(edit.replacements,
                          [this](const Replacement& replacement) { return conflictsWith(replacement); }))
    return false;
  for (const Replacement& replacement : edit.replacements) add(replacement);
  return true;
}

std::vector<Replacement> Patch::getReplacements() const {
  std::vector<Replacement> sorted;
  sorted.reserve(replacementsByRange_.size());
  for (const auto& [range, replacement] : replacementsByRange_) sorted.push_back(replacement);
  return sorted;
}

} // namespace clreduce
