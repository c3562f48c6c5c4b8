// Removes a line, the tokens up to a semicolon, or a header file. Does not need an AST.
//   Before: a = 1; b = 2;
//   After:  b = 2;
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

void removeLine(const TokenStream& code, EditCollector& edits) {
  for (uint32_t first = 0; first < code.size(); ++first) {
    if (!code.isCode(first)) continue;
    const Token& token = code.getToken(first);
    if (token.startsLine && code.isBalanced(code.getLineSpan(first)))
      edits.add(EditBuilder(code).remove(code.getLineSpan(first)));
    const bool followsDirective = token.startsLine && code.getToken(first - 1).inDirective;
    const bool startsStatement =
        !code.isCode(first - 1) || followsDirective || code.hasSpelling(first - 1, {";", "{", "}"});
    if (token.inDirective || !startsStatement) continue;
    // Remove the range that would be a statement or a declaration in well-formed code.
    const uint32_t terminator = code.findDelimiter(first, {";", "{"});
    uint32_t end = code[terminator] == "{" ? code.getBracketSpan(terminator).end : terminator;
    if (code[end] == ";") ++end;
    if (end > first) edits.add(EditBuilder(code).remove({first, end}));
  }
  for (const TestCase::Part& header : code.getTestCase().getParts())
    if (!header.name.empty())
      edits.add(EditBuilder(code).replaceBytes(code.getToken(header.tokens.first - 1).begin, header.end, ""));
}

} // namespace clreduce::pass
