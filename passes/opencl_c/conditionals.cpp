// Replaces a preprocessor conditional with its active branch.
//   Before: #if 0 A #else B #endif
//   After:  B
#include "passes/frontend/preprocessed_source.h"

#include <algorithm>

namespace clreduce::pass {

void resolveConditionalDirective(const PreprocessedSource& source, EditCollector& edits) {
  const TokenStream& code = source.code;
  const auto isSkipped = [&](Span branchStart, Span branchEnd) {
    return std::ranges::any_of(source.skippedRanges, [&](const auto& range) {
      return range.first <= code.getToken(branchStart.first).begin &&
             code.getToken(branchEnd.first).begin <= range.second;
    });
  };
  // Each element lists the directives of one unterminated #if up to the current token.
  std::vector<std::vector<Span>> conditionalStack;
  for (const Span line : code.findDirectives()) {
    if (code.hasSpelling(line.first + 1, {"if", "ifdef", "ifndef"})) conditionalStack.emplace_back();
    if (conditionalStack.empty() ||
        !code.hasSpelling(line.first + 1, {"if", "ifdef", "ifndef", "elif", "else", "endif"}))
      continue;
    conditionalStack.back().push_back(line);
    if (code[line.first + 1] != "endif") continue;

    const std::vector<Span>& directives = conditionalStack.back();
    const Span conditionalSpan{directives.front().first, line.end};
    const auto activeBranch = std::ranges::adjacent_find(directives, std::not_fn(isSkipped));
    EditBuilder builder(code, EditKind::Cleanup);
    if (activeBranch == directives.end())
      builder.remove(conditionalSpan);
    else
      builder.remove({conditionalSpan.first, activeBranch[0].end}).remove({activeBranch[1].first, conditionalSpan.end});
    edits.add(builder);
    conditionalStack.pop_back();
  }
}

} // namespace clreduce::pass
