// Replaces a string, character or numeric literal with a canonical one.
//   Before: "name", 0x10u, 2.5f
//   After:  "", 16, 0
#include "passes/frontend/integer_literal.h"
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

namespace {

/// Returns true if the string at `tokenIndex` follows a colon of an `asm` statement, so is a constraint or a clobber.
bool isAssemblyConstraint(const TokenStream& code, uint32_t tokenIndex) {
  if (!code.hasSpelling(tokenIndex - 1, {":"})) return false;
  for (uint32_t index = tokenIndex; code.isCode(index) && code[index] != ";"; --index)
    if (code.hasSpelling(index, {"asm", "__asm", "__asm__"})) return true;
  return false;
}

} // namespace

void canonicalizeLiteral(const TokenStream& code, EditCollector& edits) {
  for (uint32_t tokenIndex = 0; tokenIndex < code.size(); ++tokenIndex) {
    const std::string_view spelling = code[tokenIndex];
    const auto addLiteralEdit = [&](EditKind editKind, const std::string& replacement) {
      edits.add(EditBuilder(code, editKind).replace(Span::fromToken(tokenIndex), replacement));
    };
    if (code.hasKind(tokenIndex, TokenKind::String)) {
      // The `formats` pass reduces printf format strings, because their arguments must change too.
      const bool isPrintfFormat = code[tokenIndex - 2] == "printf";
      if (isPrintfFormat || code[tokenIndex - 1] == "include" || isAssemblyConstraint(code, tokenIndex)) continue;
      addLiteralEdit(EditKind::Cleanup, spelling.ends_with('\'') ? "0" : "\"\"");
      if (spelling.ends_with('"')) addLiteralEdit(EditKind::Replace, "\"a\"");
    } else if (code.hasKind(tokenIndex, TokenKind::Number)) {
      if (const auto value = parseIntegerLiteral(spelling)) {
        addLiteralEdit(EditKind::Cleanup, std::to_string(*value));
        continue;
      }
      const std::string suffix(spelling.substr(spelling.find_last_not_of("fFhH") + 1));
      for (const std::string& replacement : std::vector<std::string>{"0", "1", "0.0" + suffix, "1.0" + suffix})
        addLiteralEdit(EditKind::Replace, replacement);
    }
  }
}

} // namespace clreduce::pass
