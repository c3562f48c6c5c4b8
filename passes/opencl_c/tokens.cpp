// Removes a short sequence of consecutive tokens. Does not need an AST.
//   Before: - - a
//   After:  a
#include "passes/frontend/token_stream.h"

#include <algorithm>

namespace clreduce::pass {

void removeTokens(const TokenStream& code, EditCollector& edits) {
  // Validating an edit parses the entire test case, so a larger test case gets shorter ranges and thus fewer edits.
  const uint32_t maxRangeLength = std::clamp(2400 / code.size(), 1U, 6U);
  int bracketImbalance = 0;
  for (uint32_t tokenIndex = 0; tokenIndex < code.size(); ++tokenIndex)
    if (code.hasSpelling(tokenIndex, {"(", "[", "{", ")", "]", "}"}))
      bracketImbalance += code.getBracketSpan(tokenIndex) ? -1 : 1;
  for (uint32_t first = 0; first < code.size(); ++first)
    for (uint32_t end = first + 1; end <= first + maxRangeLength && code.isCode(end - 1); ++end)
      if (bracketImbalance != 0 || code.isBalanced({first, end})) edits.add(EditBuilder(code).remove({first, end}));
}

} // namespace clreduce::pass
