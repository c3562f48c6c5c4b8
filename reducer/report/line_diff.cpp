#include "reducer/report/line_diff.h"

#include <fmt/format.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Transforms/Utils/LongestCommonSequence.h>

#include <algorithm>
#include <span>
#include <unordered_set>
#include <vector>

namespace clreduce {
namespace {

using TextLines = std::vector<std::string_view>;

/// One line of an edit script.
struct DiffLine {
  enum class Kind : char { Unchanged = ' ', Removed = '-', Added = '+' };

  Kind kind;
  std::string_view text;     ///< The text of the line, including its line break if there is one.
  size_t oldIndex, newIndex; ///< The number of preceding lines in the old text and in the new text.

  bool isChange() const { return kind != Kind::Unchanged; }
};

TextLines splitAfterLineBreaks(std::string_view text) {
  TextLines lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

/// Returns the index and the text of each of `lines` that also occurs in `otherLines`. No other line can be matched,
/// and each unmatched line costs time and memory proportional to the size of the file.
std::vector<std::pair<size_t, std::string_view>> findMatchableLines(const TextLines& lines,
                                                                    const TextLines& otherLines) {
  const std::unordered_set<std::string_view> otherTexts(otherLines.begin(), otherLines.end());
  std::vector<std::pair<size_t, std::string_view>> matchableLines;
  for (size_t index = 0; index < lines.size(); ++index)
    if (otherTexts.contains(lines[index])) matchableLines.emplace_back(index, lines[index]);
  return matchableLines;
}

/// Returns a shortest edit script from `before` to `after`.
std::vector<DiffLine> computeEditScript(std::string_view before, std::string_view after) {
  const TextLines oldLines = splitAfterLineBreaks(before);
  const TextLines newLines = splitAfterLineBreaks(after);
  std::vector<std::pair<size_t, size_t>> matches{{oldLines.size(), newLines.size()}};
  llvm::longestCommonSequence<size_t, std::string_view>(
      llvm::ArrayRef<std::pair<size_t, std::string_view>>(findMatchableLines(oldLines, newLines)),
      llvm::ArrayRef<std::pair<size_t, std::string_view>>(findMatchableLines(newLines, oldLines)), std::equal_to<>(),
      [&](size_t oldMatch, size_t newMatch) { matches.emplace_back(oldMatch, newMatch); });
  std::ranges::sort(matches);
  std::vector<DiffLine> script;
  size_t oldIndex = 0;
  size_t newIndex = 0;
  for (const auto& [oldMatch, newMatch] : matches) {
    for (; oldIndex < oldMatch; ++oldIndex)
      script.push_back({DiffLine::Kind::Removed, oldLines[oldIndex], oldIndex, newIndex});
    for (; newIndex < newMatch; ++newIndex)
      script.push_back({DiffLine::Kind::Added, newLines[newIndex], oldIndex, newIndex});
    if (oldMatch < oldLines.size())
      script.push_back({DiffLine::Kind::Unchanged, oldLines[oldMatch], oldIndex++, newIndex++});
  }
  return script;
}

/// Returns `lines` as one hunk of a unified diff.
std::string formatDiffHunk(std::span<const DiffLine> lines) {
  const auto formatRange = [&](size_t firstIndex, DiffLine::Kind absentKind) {
    const auto lineCount = std::ssize(lines) - std::ranges::count(lines, absentKind, &DiffLine::kind);
    // An empty range is identified by the line before it.
    return fmt::format("{},{}", lineCount == 0 ? firstIndex : firstIndex + 1, lineCount);
  };
  std::string text = fmt::format("@@ -{} +{} @@\n", formatRange(lines.front().oldIndex, DiffLine::Kind::Added),
                                 formatRange(lines.front().newIndex, DiffLine::Kind::Removed));
  for (const DiffLine& line : lines)
    text += fmt::format("{}{}{}", static_cast<char>(line.kind), line.text,
                        line.text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  return text;
}

} // namespace

std::string formatUnifiedDiff(std::string_view fileName, std::string_view before, std::string_view after) {
  constexpr size_t contextLineCount = 3;
  const std::vector<DiffLine> script = computeEditScript(before, after);
  std::vector<std::pair<size_t, size_t>> hunkRanges;
  for (size_t index = 0; index < script.size(); ++index) {
    if (!script[index].isChange()) continue;
    const size_t begin = index - std::min(index, contextLineCount);
    if (hunkRanges.empty() || hunkRanges.back().second < begin) hunkRanges.emplace_back(begin, begin);
    hunkRanges.back().second = std::min(index + 1 + contextLineCount, script.size());
  }
  if (hunkRanges.empty()) return "";
  // The trailing tab delimits a file name that contains spaces.
  std::string text = fmt::format("--- {0}\t\n+++ {0}\t\n", fileName);
  for (const auto& [begin, end] : hunkRanges) text += formatDiffHunk(std::span(script).subspan(begin, end - begin));
  return text;
}

std::string formatChangedLines(std::string_view before, std::string_view after) {
  std::string text;
  for (const DiffLine& line : computeEditScript(before, after))
    if (line.isChange() && line.text != "\n")
      text += fmt::format("{}{}{}", static_cast<char>(line.kind), line.text, line.text.ends_with('\n') ? "" : "\n");
  return text;
}

} // namespace clreduce
