#include "passes/frontend/format.h"

#include <clang/Format/Format.h>

namespace clreduce {
namespace {

/// Returns the text of `part` of `code` without line breaks, except those that directives and comments require.
std::string removeLineBreaks(const TokenStream& code, const TestCase::Part& part) {
  const std::string_view text = code.getTestCase().getText();
  std::string result;
  uint32_t cursor = part.begin;
  for (uint32_t tokenIndex = part.tokens.first; tokenIndex < part.tokens.end; ++tokenIndex) {
    const Token& token = code.getToken(tokenIndex);
    const std::string_view gap = text.substr(cursor, token.begin - cursor);
    if (gap.contains('/'))
      result += gap;
    else if (token.startsLine && (token.inDirective || code.getToken(tokenIndex - 1).inDirective))
      result += '\n';
    else if (!gap.empty() || !token.inDirective)
      result += ' ';
    result += code[tokenIndex];
    cursor = token.end;
  }
  return llvm::StringRef(result.append(text.substr(cursor, part.end - cursor))).trim().str() + '\n';
}

/// Returns `source` formatted by clang-format.
std::string runClangFormat(const std::string& source) {
  clang::format::FormatStyle style = clang::format::getLLVMStyle();
  style.ColumnLimit = 100;
  style.AllowShortFunctionsOnASingleLine = clang::format::FormatStyle::SFS_Empty;
  style.BreakStringLiterals = false; // Formatting must not change any token.
  style.FixNamespaceComments = false;
  style.ReflowComments = {};
  style.SortUsingDeclarations = clang::format::FormatStyle::SUD_Never;
  const clang::tooling::Range fullRange(0, static_cast<unsigned>(source.size()));
  return llvm::cantFail(applyAllReplacements(source, clang::format::reformat(style, source, fullRange)));
}

} // namespace

std::string formatSources(const TokenStream& code) {
  std::string text = code.getTestCase().getText().substr(
      0, code.getToken(code.getTestCase().getParts().front().tokens.first - 1).begin);
  for (const TestCase::Part& part : code.getTestCase().getParts())
    text += TestCase::encodeFileStart(part.name) + runClangFormat(removeLineBreaks(code, part));
  return text;
}

} // namespace clreduce
