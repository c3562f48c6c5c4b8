#include "passes/frontend/preamble.h"

#include "common/build_options.h"
#include "oracle/include_options.h"

#include <clang/Basic/CharInfo.h>

#include <algorithm>
#include <ranges>

namespace clreduce {
namespace {

bool hasLineSplice(std::string_view source) {
  const auto isSplice = [](char first, char second) { return first == '\\' && clang::isWhitespace(second); };
  return std::ranges::adjacent_find(source, isSplice) != source.end();
}

/// Returns true if `source` may select vector components. Clang names the type of such an expression by the first
/// matching typedef, even if the source never spells that name.
bool mayContainSwizzle(std::string_view source) {
  const auto isMemberOperator = [](char first, char second) {
    return (first == '.' && !clang::isDigit(second)) || (first == '-' && second == '>');
  };
  return std::ranges::adjacent_find(source, isMemberOperator) != source.end();
}

/// Returns true if `macroName` may announce an extension or a feature. Clang declares a built-in function only if the
/// macros that it requires are defined.
bool isFeatureMacro(std::string_view macroName) {
  return macroName.starts_with("cl_") || macroName.starts_with("cles_") || macroName.starts_with("__opencl_");
}

} // namespace

Preamble::Preamble(const PreambleText& text) {
  addLines(text.predefines, false);
  addLines(text.header, true);
  for (const Line& line : lines_) isKeptForAnySource_.push_back(line.isAlwaysKept);
  for (const Line& line : lines_)
    if (line.isAlwaysKept) markUsedDefinitions(line.text, isKeptForAnySource_);
}

void Preamble::addLines(const std::string& text, bool isInHeader) {
  const std::vector<Token> allTokens = tokenizeText(text);
  const auto isOnSameLine = [](const Token& /*previous*/, const Token& token) { return !token.startsLine; };
  for (const auto tokens : allTokens | std::views::chunk_by(isOnSameLine)) {
    const auto getSpelling = [&](std::ptrdiff_t index) {
      if (index >= std::ssize(tokens)) return std::string_view();
      return std::string_view(text).substr(tokens[index].begin, tokens[index].end - tokens[index].begin);
    };
    // In `#define NAME ...` and in `typedef ELEMENT NAME __attribute__((ext_vector_type(N)));`, token 2 is the name.
    const bool isMacro = getSpelling(0) == "#" && getSpelling(1) == "define";
    const bool isVectorTypedef =
        getSpelling(0) == "typedef" && getSpelling(6) == "ext_vector_type" && getSpelling(12) == ";";
    if (isMacro || isVectorTypedef) definitions_[getSpelling(2)].push_back(lines_.size());
    lines_.push_back({.text = text.substr(tokens.front().begin, tokens.back().end - tokens.front().begin) + '\n',
                      .isInHeader = isInHeader,
                      .isAlwaysKept = isMacro ? isFeatureMacro(getSpelling(2)) : !isVectorTypedef,
                      .isVectorTypedef = isVectorTypedef});
  }
}

void Preamble::markUsedDefinitions(std::string_view text, std::vector<bool>& isKept) const {
  // Words in comments and literals count too, which can only keep more definitions.
  const auto isWordCharacter = [](char character) { return clang::isAsciiIdentifierContinue(character); };
  for (llvm::StringRef remainingText = text; !(remainingText = remainingText.drop_until(isWordCharacter)).empty();) {
    const llvm::StringRef word = remainingText.take_while(isWordCharacter);
    remainingText = remainingText.drop_front(word.size());
    const auto definition = definitions_.find(word);
    if (definition == definitions_.end()) continue;
    for (const size_t lineIndex : definition->second) {
      if (isKept[lineIndex]) continue;
      isKept[lineIndex] = true;
      markUsedDefinitions(lines_[lineIndex].text, isKept);
    }
  }
}

bool Preamble::canPruneFor(const TestCase& testCase) {
  const std::vector<TestCase::Part> parts = testCase.getParts();
  if (parts.size() != 1) return false;
  const std::string_view source = testCase.getContent(parts.front());
  const auto affectsMacros = [](const std::string& option) {
    return isPreprocessorOption(option) && !isIncludeOption(option);
  };
  const bool mayHaveDirective = source.contains('#') || source.contains("%:") || source.contains("_Pragma");
  const bool mayHaveTrigraph = source.contains("??");
  return !mayHaveDirective && !mayHaveTrigraph && !hasLineSplice(source) &&
         std::ranges::none_of(testCase.getOptions(), affectsMacros);
}

std::optional<PreambleText> Preamble::removeUnusedDefinitions(std::string_view source) const {
  std::vector<bool> isKept = isKeptForAnySource_;
  markUsedDefinitions(source, isKept);
  const bool keepsVectorTypedefs = mayContainSwizzle(source);
  PreambleText pruned;
  for (size_t lineIndex = 0; lineIndex < lines_.size(); ++lineIndex) {
    const Line& line = lines_[lineIndex];
    if (!isKept[lineIndex] && !(line.isVectorTypedef && keepsVectorTypedefs)) continue;
    if (line.text.contains("##")) return std::nullopt;
    (line.isInHeader ? pruned.header : pruned.predefines) += line.text;
  }
  return pruned;
}

} // namespace clreduce
