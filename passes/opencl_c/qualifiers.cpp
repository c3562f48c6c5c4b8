// Removes an attribute, a pragma, a specifier, a qualifier or an address space, or shortens its spelling.
//   Before: const int *restrict p
//   After:  int *restrict p
#include "passes/frontend/token_stream.h"

#include <algorithm>
#include <map>

namespace clreduce::pass {

namespace {

std::string_view stripLeadingUnderscores(std::string_view keyword) {
  return keyword.starts_with("__") ? keyword.substr(2) : keyword;
}

bool matchesAnyKeyword(std::string_view keyword, std::initializer_list<std::string_view> keywords) {
  return std::ranges::find(keywords, keyword) != keywords.end();
}

/// Adds edits that change all `tokens` of the qualifier `keyword` at once, because pointers that are assigned to each
/// other must have compatible qualifiers.
void addGlobalQualifierEdits(const TokenStream& code, std::string_view keyword, const std::vector<Span>& tokens,
                             EditCollector& edits) {
  const auto addQualifierEdit = [&](const char* replacement) {
    EditBuilder builder(code, EditKind::Rewrite);
    for (const Span token : tokens) builder.replace(token, replacement);
    edits.add(builder);
  };
  if (tokens.size() > 1) addQualifierEdit("");
  if (keyword == "constant") addQualifierEdit("global");
}

} // namespace

void removeQualifier(const TokenStream& code, EditCollector& edits) {
  for (const Span line : code.findDirectives())
    if (code[line.first + 1] == "pragma") edits.add(EditBuilder(code, EditKind::Cleanup).remove(line));

  std::map<std::string_view, std::vector<Span>> tokensByKeyword;
  Span kernelParameters;
  for (uint32_t tokenIndex = 0; tokenIndex < code.size(); ++tokenIndex) {
    if (!code.hasKind(tokenIndex, TokenKind::Word)) continue;
    const Span token = Span::fromToken(tokenIndex);
    const std::string_view keyword = stripLeadingUnderscores(code[tokenIndex]);
    const bool isAddressSpace = matchesAnyKeyword(keyword, {"global", "local", "constant", "private", "generic"});
    const bool isAccessQualifier = matchesAnyKeyword(keyword, {"read_only", "write_only", "read_write"});
    // Pointer parameters of a kernel require an address space.
    if (keyword == "kernel") kernelParameters = {tokenIndex, code.findDelimiter(tokenIndex, {"{", ";"})};
    if (code[tokenIndex] == "__attribute__")
      edits.add(EditBuilder(code, EditKind::Cleanup).remove({tokenIndex, code.getBracketSpan(tokenIndex + 1).end}));
    const bool isOptionalKeyword =
        matchesAnyKeyword(keyword, {"const", "volatile", "restrict", "static", "inline", "extern", "signed",
                                    "read_only", "private", "constexpr", "explicit", "noexcept", "mutable", "final"});
    const bool isVoidParameterList = keyword == "void" && code[tokenIndex - 1] == "(" && code[tokenIndex + 1] == ")" &&
                                     code.hasKind(tokenIndex - 2, TokenKind::Word);
    if (isOptionalKeyword || isVoidParameterList)
      edits.add(EditBuilder(code, EditKind::Cleanup).remove(token));
    else if (isAccessQualifier || (isAddressSpace && !kernelParameters.contains(token)))
      edits.add(EditBuilder(code, EditKind::Rewrite).remove(token));
    if ((isAddressSpace || isAccessQualifier || keyword == "kernel") && keyword != code[tokenIndex])
      edits.add(EditBuilder(code, EditKind::Cleanup).replace(token, std::string(keyword)));
    if (keyword == "unsigned" && code.hasSpelling(tokenIndex + 1, {"char", "short", "int", "long"}))
      edits.add(EditBuilder(code, EditKind::Cleanup)
                    .replace({tokenIndex, tokenIndex + 2}, "u" + std::string(code[tokenIndex + 1])));
    if (isAddressSpace || keyword == "const" || keyword == "volatile") tokensByKeyword[keyword].push_back(token);
  }

  for (const auto& [keyword, tokens] : tokensByKeyword) addGlobalQualifierEdits(code, keyword, tokens, edits);
}

} // namespace clreduce::pass
