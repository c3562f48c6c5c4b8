#include "reducer/fix/edited_file.h"

#include "common/string_utils.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace clreduce {
namespace {

std::string getIndentation(const std::string& text, size_t offset) {
  const size_t start = findLineStart(text, offset);
  return text.substr(start, text.find_first_not_of(" \t", start) - start);
}

bool isBlankText(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

} // namespace

size_t findLineStart(const std::string& text, size_t offset) {
  return offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
}

void appendTokens(std::string& output, std::string_view text) {
  static const boost::regex mergingPairPattern(R"(\w\w|\d\.|\.\d|([-+&|<>/])\1|[-+*/%^&|<>=!]=|->|/\*)");
  if (!output.empty() && !text.empty() &&
      boost::regex_match(std::string{output.back(), text.front()}, mergingPairPattern))
    output += ' ';
  output += text;
}

EditedFile::EditedFile(std::string original)
    : original_(std::move(original)), text_(original_), lineEnding_(original_.contains("\r\n") ? "\r\n" : "\n") {
  // Comments, literals and continued lines are matched only to skip their contents.
  static const boost::regex lineBreakPattern(
      R"(/\*.*?\*/|//(?:\\\r?\n|[^\n])*+|"(?:\\\r?.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|\\[ \t]*\r?\n|(\n))");
  auto endHunk = [&, begin = size_t{0}](size_t end) mutable {
    const std::string lines = original_.substr(begin, end - begin);
    hunks_.push_back({lines, lines});
    begin = end;
  };
  endHunk(original_.size() - stripByteOrderMark(original_).size());
  for (boost::sregex_iterator match(original_.begin(), original_.end(), lineBreakPattern), end; match != end; ++match)
    if ((*match)[1].matched) endHunk(match->position() + 1);
  endHunk(original_.size());
}

void EditedFile::joinLines(uint32_t begin, uint32_t end) {
  auto first = hunks_.begin();
  size_t firstEnd = first->current.size();
  while (firstEnd <= begin && std::next(first) != hunks_.end()) firstEnd += (++first)->current.size();
  auto nextHunk = std::next(first);
  for (; firstEnd < end && nextHunk != hunks_.end(); firstEnd += nextHunk++->current.size()) {
    first->original += nextHunk->original;
    first->current += nextHunk->current;
  }
  hunks_.erase(std::next(first), nextHunk);
}

void EditedFile::applyChanges(std::vector<TextChange> changes) {
  std::ranges::stable_sort(changes, {}, &TextChange::begin);
  for (const TextChange& change : changes) joinLines(change.begin, change.end);
  const std::string previousText = std::exchange(text_, {});
  auto change = changes.begin();
  for (size_t copiedEnd = 0; Hunk& hunk : hunks_) {
    const size_t end = copiedEnd + hunk.current.size();
    std::string hunkText;
    for (; change != changes.end() && (change->begin < end || &hunk == &hunks_.back()); ++change) {
      appendTokens(
          hunkText,
          std::string_view(previousText).substr(copiedEnd, std::max<size_t>(copiedEnd, change->begin) - copiedEnd));
      const bool endsStatement = change->text.starts_with(';') && change->begin < change->end;
      while (endsStatement && hunkText.ends_with(' ')) hunkText.pop_back();
      appendTokens(hunkText, boost::replace_all_copy(boost::replace_all_copy(change->text, "\r\n", "\n"), "\n",
                                                     lineEnding_ + getIndentation(previousText, change->begin)));
      copiedEnd = std::max<size_t>(copiedEnd, change->end);
    }
    appendTokens(hunkText, std::string_view(previousText).substr(copiedEnd, end - copiedEnd));
    copiedEnd = end;
    hunk.current = isBlankText(hunkText) && !isBlankText(hunk.current) ? "" : std::move(hunkText);
    text_ += hunk.current;
  }
}

std::string EditedFile::renderText(const Layout& layout) const {
  std::string text = hunks_.front().current;
  const auto addLines = [&](const std::string& lines) {
    if (text.size() > hunks_.front().current.size() && !text.ends_with('\n')) text += lineEnding_;
    text += boost::replace_all_copy(lines, "\n", lineEnding_);
  };
  size_t lineNumber = 1;
  const auto restoreLineNumber = [&] {
    if (layout.keepsLineNumbers) addLines(fmt::format("#line {}\n", lineNumber));
  };
  bool hasComment = !layout.prologue.empty();
  if (hasComment) {
    addLines(layout.comment + "\n" + layout.prologue);
    restoreLineNumber();
  }
  const bool isGuarded = !layout.guardMacro.empty();
  const auto isChanged = [](const Hunk& hunk) { return hunk.current != hunk.original; };
  const auto haveSameChangeState = [&](const Hunk& left, const Hunk& right) {
    return isChanged(left) == isChanged(right);
  };
  for (const auto hunkGroup : hunks_ | std::views::drop(1) | std::views::chunk_by(haveSameChangeState)) {
    Hunk lines;
    for (const Hunk& hunk : hunkGroup) {
      lines.original += hunk.original;
      lines.current += hunk.current;
    }
    if (isChanged(lines)) {
      if (!std::exchange(hasComment, true)) addLines(getIndentation(lines.original, 0) + layout.comment + "\n");
      if (isGuarded) addLines("#ifdef " + layout.guardMacro + "\n");
      restoreLineNumber();
    }
    text += lines.current;
    if (isChanged(lines) && isGuarded) {
      addLines("#else\n");
      restoreLineNumber();
      text += lines.original;
      addLines("#endif\n");
    }
    lineNumber += std::ranges::count(lines.original, '\n');
    if (isChanged(lines)) restoreLineNumber();
  }
  return text;
}

} // namespace clreduce
