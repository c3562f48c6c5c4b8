#include "common/shell_words.h"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <utility>

namespace clreduce {
namespace {

constexpr std::string_view shellWhitespace = " \t\n\r\v\f";
constexpr std::string_view shellSeparators = "\n;&|()`";
constexpr std::string_view shellRedirections = "<>";
constexpr std::string_view commandSubstitutionStart = "$(";
constexpr std::string_view shellLineContinuation = "\\\n";

/// Returns the length of the quoted string or the escape sequence at the start of `text`, or 1 if there is no complete
/// one.
size_t getQuotedPrefixLength(std::string_view text) {
  ShellQuoteState quoteState;
  for (size_t index = 0; index < text.size(); ++index) {
    quoteState.consumeCharacter(text[index]);
    if (quoteState.openQuote == 0 && !quoteState.isEscaped) return index + 1;
  }
  return 1;
}

bool startsWithWhitespace(std::string_view text) { return shellWhitespace.contains(text.front()); }

bool startsWithWhitespaceOrOperator(std::string_view text) {
  return startsWithWhitespace(text) || shellSeparators.contains(text.front()) ||
         shellRedirections.contains(text.front()) || text.starts_with(commandSubstitutionStart);
}

/// Returns the prefix of `text` before the first unquoted position at which `startsWithDelimiter` is true.
std::string_view getLeadingWord(std::string_view text, bool (*startsWithDelimiter)(std::string_view)) {
  size_t length = 0;
  while (length < text.size() && !startsWithDelimiter(text.substr(length)))
    length += getQuotedPrefixLength(text.substr(length));
  return text.substr(0, length);
}

/// Returns the token that starts at `offset` in `text`.
ShellToken readShellToken(std::string_view text, size_t offset) {
  using enum ShellToken::Kind;
  const std::string_view remainder = text.substr(offset);
  if (remainder.starts_with('#')) return {Comment, remainder.substr(0, remainder.find('\n')), offset};
  if (remainder.starts_with(commandSubstitutionStart))
    return {Separator, remainder.substr(0, commandSubstitutionStart.size()), offset};
  if (shellSeparators.contains(remainder.front())) return {Separator, remainder.substr(0, 1), offset};
  if (shellRedirections.contains(remainder.front())) {
    const size_t length = std::min(remainder.find_first_not_of(shellRedirections), remainder.size());
    const bool duplicatesDescriptor = remainder.substr(length).starts_with('&');
    return {Redirection, remainder.substr(0, duplicatesDescriptor ? length + 1 : length), offset};
  }
  return {Word, getLeadingWord(remainder, startsWithWhitespaceOrOperator), offset};
}

} // namespace

bool ShellQuoteState::consumeCharacter(char character) {
  if (std::exchange(isEscaped, false)) return true;
  if (character == '\\' && openQuote != '\'') {
    isEscaped = true;
  } else if (openQuote != 0 && character == openQuote) {
    openQuote = 0;
  } else if (openQuote == 0 && (character == '"' || character == '\'')) {
    openQuote = character;
  } else {
    return true;
  }
  return false;
}

std::vector<ShellToken> tokenizeShellText(std::string_view text) {
  std::vector<ShellToken> tokens;
  for (size_t offset = 0; offset < text.size();) {
    const std::string_view remainder = text.substr(offset);
    if (remainder.starts_with(shellLineContinuation))
      offset += shellLineContinuation.size();
    else if (startsWithWhitespace(remainder) && !remainder.starts_with('\n'))
      ++offset;
    else
      offset += tokens.emplace_back(readShellToken(text, offset)).text.size();
  }
  return tokens;
}

std::vector<std::vector<std::string>> splitShellCommands(std::string_view text) {
  std::vector<std::vector<std::string>> commands(1);
  bool followsRedirection = false;
  for (const ShellToken& token : tokenizeShellText(text)) {
    if (token.kind == ShellToken::Kind::Word && !followsRedirection) commands.back().emplace_back(token.text);
    if (token.kind == ShellToken::Kind::Separator && !commands.back().empty()) commands.emplace_back();
    followsRedirection = token.kind == ShellToken::Kind::Redirection;
  }
  if (commands.back().empty()) commands.pop_back();
  return commands;
}

std::vector<std::string> splitAtUnquotedWhitespace(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::string_view word = getLeadingWord(text, startsWithWhitespace);
    if (!word.empty()) words.emplace_back(word);
    text.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  return words;
}

char findOpenQuote(std::string_view text) {
  ShellQuoteState quoteState;
  for (const char character : text) quoteState.consumeCharacter(character);
  return quoteState.openQuote;
}

std::string unquoteWord(std::string_view word) {
  std::string text;
  ShellQuoteState quoteState;
  for (const char character : word)
    if (quoteState.consumeCharacter(character)) text += character;
  return text;
}

std::string quoteForShell(std::string_view text) {
  if (!text.empty() && boost::all(text, boost::is_alnum() || boost::is_any_of("-_./=:,+"))) return std::string(text);
  return "'" + boost::replace_all_copy(std::string(text), "'", "'\\''") + "'";
}

std::vector<std::string> splitNestedShellWords(std::string_view text) {
  std::vector<std::string> words;
  for (const ShellToken& token : tokenizeShellText(text)) {
    if (token.kind != ShellToken::Kind::Word) continue;
    std::string word = unquoteWord(token.text);
    const bool isNestedText = word.size() < token.text.size() && word.find_first_of(" \t\n") != std::string::npos;
    if (isNestedText)
      for (std::string& nestedWord : splitNestedShellWords(word)) words.push_back(std::move(nestedWord));
    else
      words.push_back(std::move(word));
  }
  return words;
}

} // namespace clreduce
