// Removes a bracket pair, its contents or one of its comma-separated items. Does not need an AST.
//   Before: f(a, b)
//   After:  f(a)
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

void removeBrackets(const TokenStream& code, EditCollector& edits) {
  for (uint32_t openBracket = 0; openBracket < code.size(); ++openBracket) {
    const Span group = code.getBracketSpan(openBracket);
    if (!group) continue;
    const Span contents{group.first + 1, group.getLastIndex()};
    edits.add(EditBuilder(code).remove(group));
    if (!contents) continue;
    edits.add(EditBuilder(code).remove(contents));
    edits.add(EditBuilder(code).removeSurroundingTokens(group, contents));
    if (code.hasKind(openBracket - 1, TokenKind::Word) && code[openBracket] != "{") {
      const Span call{openBracket - 1, group.end};
      edits.add(EditBuilder(code).replace(call, "0"));
      edits.add(EditBuilder(code).removeSurroundingTokens(call, contents));
    }
    if (const std::vector<Span> items = code.splitAtCommas(group); items.size() > 1)
      for (const Span item : items) edits.add(EditBuilder(code).removeListItem(item));
  }
}

} // namespace clreduce::pass
