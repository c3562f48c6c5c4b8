// Searches for the smallest value of an integer literal that is still interesting. Equal literals are changed both
// together and individually.
//   Before: int a[256], b[256];
//   After:  int a[4], b[4];
#include "passes/frontend/integer_literal.h"
#include "passes/frontend/smaller_integers.h"
#include "passes/frontend/token_stream.h"

#include <map>
#include <span>

namespace clreduce::pass {

namespace {

/// One occurrence of an integer, in the source or in a -D option.
struct IntegerOccurrence {
  Span token;
  std::string prefix, suffix; ///< The text around the digits, such as `-DN=` and `u`.
  uint64_t minValue = 0;
};

/// Returns true if the literal at `tokenIndex` is an array length or a work-group size, which must not be 0.
bool isSizeLiteral(const TokenStream& code, uint32_t tokenIndex) {
  uint32_t openBracket = tokenIndex - 1;
  while (code.hasSpelling(openBracket, {","}) && code.hasKind(openBracket - 1, TokenKind::Number)) openBracket -= 2;
  if (code[openBracket - 1].ends_with("work_group_size") || code[openBracket - 1] == "work_group_size_hint")
    return true;
  while (code[openBracket] == "[" && code[openBracket - 1] == "]" && code[openBracket - 3] == "[") openBracket -= 3;
  return code[openBracket] == "[" && code.hasKind(openBracket - 2, TokenKind::Word) &&
         !code.hasSpelling(openBracket - 2, {"return", "else"});
}

/// Adds one edit for each of `newValues` that replaces `value` at all `occurrences`. If `isSeries` is true, the edits
/// form a series that the search tests in order.
void addIntegerValueEdits(const TokenStream& code, uint64_t value, const std::set<uint64_t>& newValues,
                          std::span<const IntegerOccurrence> occurrences, bool isSeries, EditCollector& edits) {
  for (const uint64_t newValue : newValues) {
    EditBuilder builder(code, EditKind::Replace);
    for (const IntegerOccurrence& occurrence : occurrences) {
      const std::string text = occurrence.prefix + std::to_string(newValue) + occurrence.suffix;
      builder.replace(occurrence.token,
                      code.hasKind(occurrence.token.first, TokenKind::Option) ? TestCase::encodeOption(text) : text);
      if (newValue < occurrence.minValue) builder.invalidate();
    }
    const bool isSmallDecrement = value > 16 && newValue > value / 4 * 3;
    edits.add(builder, isSeries ? value : 0, isSmallDecrement);
  }
}

} // namespace

void minimizeInteger(const TokenStream& code, EditCollector& edits) {
  std::map<uint64_t, std::vector<IntegerOccurrence>> occurrencesByValue;
  for (uint32_t tokenIndex = 0; tokenIndex < code.size(); ++tokenIndex) {
    const std::string_view spelling = code[tokenIndex];
    const bool isMacroOption = code.hasKind(tokenIndex, TokenKind::Option) && spelling.starts_with("-D");
    const size_t valueOffset = isMacroOption ? spelling.find('=') + 1 : 0;
    const auto value = isMacroOption || code.hasKind(tokenIndex, TokenKind::Number)
                           ? parseIntegerLiteral(spelling.substr(valueOffset))
                           : std::nullopt;
    if (value)
      occurrencesByValue[*value].push_back({Span::fromToken(tokenIndex), std::string(spelling.substr(0, valueOffset)),
                                            std::string(getIntegerSuffix(spelling)),
                                            isSizeLiteral(code, tokenIndex) ? 1U : 0U});
  }
  for (const auto& [value, occurrences] : occurrencesByValue) {
    std::set<uint64_t> smallerValues = getSmallerIntegers(value);
    // Equal literals often come from one macro, and the failure may require them to remain equal.
    if (occurrences.size() > 1 && value > 1) addIntegerValueEdits(code, value, smallerValues, occurrences, true, edits);
    for (const IntegerOccurrence& occurrence : occurrences) {
      if (occurrence.minValue < value)
        addIntegerValueEdits(code, value, {occurrence.minValue}, {&occurrence, 1}, false, edits);
      smallerValues.erase(occurrence.minValue);
      addIntegerValueEdits(code, value, smallerValues, {&occurrence, 1}, true, edits);
    }
  }
}

} // namespace clreduce::pass
