#include "passes/frontend/test_case.h"

#include "common/shell_words.h"
#include "passes/frontend/language.h"

#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <functional>

namespace clreduce {
namespace {

constexpr const char* whitespaceCharacters = " \t\r\n";

bool isWhitespaceOrNul(char character) {
  return character == ' ' || (character >= '\t' && character <= '\r') || character == '\0';
}

/// Returns true if the characters `left` and `right` could become part of one token when they are adjacent.
bool needsTokenSeparator(char left, char right) {
  const auto isDelimiter = [](char character) {
    return isWhitespaceOrNul(character) || std::string_view("()[]{},;").contains(character);
  };
  return !isDelimiter(left) && !isDelimiter(right);
}

/// Builds a patched text, and records the original offset of each copied range.
struct PatchedTextBuilder {
  Text result;

  void append(const Text& suffix) {
    if (!result.bytes.empty() && !suffix.bytes.empty() &&
        needsTokenSeparator(result.bytes.back(), suffix.bytes.front()))
      result.bytes += ' ';
    result += suffix;
  }

  void appendOriginal(const std::string& text, uint32_t begin, uint32_t end) {
    Text original(text.substr(begin, end - begin));
    original.copies.push_back({0, begin, end - begin});
    append(original);
  }

  /// Removes the comma that follows `offset` in `text` or, if there is none, a trailing comma of `result`. Returns the
  /// offset in `text` at which copying resumes.
  uint32_t removeAdjacentComma(const std::string& text, uint32_t offset) {
    if (const size_t following = text.find_first_not_of(whitespaceCharacters, offset);
        following != std::string::npos && text[following] == ',')
      return static_cast<uint32_t>(following + 1);
    if (const size_t preceding = result.bytes.find_last_not_of(whitespaceCharacters);
        preceding != std::string::npos && result.bytes[preceding] == ',')
      result.bytes[preceding] = ' ';
    return offset;
  }
};

std::string encodeTestCaseText(const std::string& source, const std::vector<std::string>& options) {
  std::string text;
  for (const std::string& option : options) text += TestCase::encodeOption(option);
  return text + TestCase::encodeFileStart("") + source;
}

} // namespace

void TestCase::setText(std::string text) {
  text_ = std::move(text);
  textHash_ = llvm::xxh3_64bits(text_);
  tokens_ = tokenizeText(text_);
}

TestCase::TestCase(std::string text) {
  setText(std::move(text));
  for (Token& token : tokens_) token.id = nextTokenId_++;
}

TestCase::TestCase(const std::string& source, const std::vector<std::string>& options)
    : TestCase(encodeTestCaseText(source, options)) {}

std::string TestCase::encodeOption(std::string_view option) { return std::string("\0o", 2).append(option) + '\0'; }
std::string TestCase::encodeSetting(std::string_view key, std::string_view value) {
  return std::string("\0s", 2).append(key).append(" ").append(value) + '\0';
}
std::string TestCase::encodeFileStart(std::string_view name) { return std::string("\0f", 2).append(name) + '\0'; }

TestCase TestCase::applyPatch(const Patch& patch) const {
  PatchedTextBuilder builder;
  uint32_t cursor = 0;
  for (Replacement& replacement : patch.getReplacements()) {
    builder.appendOriginal(text_, cursor, std::max(cursor, replacement.begin));
    // A token that is replaced individually keeps its ID, so that the search's test history still applies to it.
    const bool insertsOnlyNewText = replacement.text.copies.empty() && !replacement.text.bytes.empty();
    if (insertsOnlyNewText && findTokensInRange(replacement.begin, replacement.end).size() == 1)
      replacement.text.copies.push_back({0, replacement.begin, 1});
    builder.append(replacement.text);
    cursor = std::max(cursor,
                      replacement.removesComma ? builder.removeAdjacentComma(text_, replacement.end) : replacement.end);
  }
  builder.appendOriginal(text_, cursor, static_cast<uint32_t>(text_.size()));

  TestCase result;
  result.setText(std::move(builder.result.bytes));
  result.nextTokenId_ = nextTokenId_;
  result.argumentData_ = argumentData_;
  std::vector<bool> isIdReused(tokens_.size());
  auto copy = builder.result.copies.begin();
  uint32_t oldIndex = 0;
  for (Token& token : result.tokens_) {
    while (copy->offset + copy->size <= token.begin && copy + 1 != builder.result.copies.end()) ++copy;
    const bool isCopied = copy->offset <= token.begin && token.begin < copy->offset + copy->size;
    const uint32_t sourceOffset = copy->sourceOffset + token.begin - copy->offset;
    const auto isAtOldToken = [&] { return oldIndex < tokens_.size() && tokens_[oldIndex].begin == sourceOffset; };
    if (isCopied && !isAtOldToken()) oldIndex = findTokensInRange(sourceOffset, sourceOffset + 1).first;
    if (isCopied && isAtOldToken() && !isIdReused[oldIndex]) {
      isIdReused[oldIndex] = true;
      token.id = tokens_[oldIndex++].id;
    } else {
      token.id = result.nextTokenId_++;
    }
  }
  return result;
}

void TestCase::renumberNewTokens(uint32_t firstNewId, uint32_t firstFreeId) {
  for (Token& token : tokens_)
    if (token.id >= firstNewId) token.id += firstFreeId - firstNewId;
  nextTokenId_ += firstFreeId - firstNewId;
}

std::string_view TestCase::getSpelling(uint32_t token) const {
  if (token >= tokens_.size()) return {};
  const Token& entry = tokens_[token];
  const std::string_view rawText = std::string_view(text_).substr(entry.begin, entry.end - entry.begin);
  return entry.kind >= TokenKind::Option ? rawText.substr(2, rawText.size() - 3) : rawText;
}

Span TestCase::findTokensInRange(uint32_t begin, uint32_t end) const {
  const auto findFirstToken = [this](uint32_t offset) {
    return static_cast<uint32_t>(std::ranges::lower_bound(tokens_, offset, {}, &Token::begin) - tokens_.begin());
  };
  return {findFirstToken(begin), findFirstToken(end)};
}

std::vector<TestCase::Part> TestCase::getParts() const {
  std::vector<Part> parts;
  const auto size = static_cast<uint32_t>(text_.size());
  for (size_t nul = text_.find('\0'); nul != std::string::npos;) {
    const uint32_t token = findTokensInRange(static_cast<uint32_t>(nul), size).first;
    const uint32_t begin = tokens_[token].end;
    nul = text_.find('\0', begin);
    const auto end = static_cast<uint32_t>(std::min<size_t>(nul, size));
    if (tokens_[token].kind == TokenKind::File)
      parts.push_back({std::string(getSpelling(token)), begin, end, findTokensInRange(begin, end)});
  }
  return parts;
}

std::string TestCase::getMainSource() const { return std::string(getContent(getParts().front())); }

const Language& TestCase::getLanguage() const {
  const bool hasInstructions = !tokens_.empty() && tokens_.back().kind == TokenKind::Instruction;
  return hasInstructions ? getSpirvLanguage() : getOpenClCLanguage();
}

std::vector<SourceFile> TestCase::getHeaders() const {
  std::vector<SourceFile> headers;
  for (const Part& part : getParts())
    if (!part.isUnit()) headers.push_back({part.name, std::string(getContent(part))});
  return headers;
}

std::vector<std::string> TestCase::getOptions() const {
  std::vector<std::string> options;
  for (uint32_t token = 0; token < tokens_.size() && tokens_[token].kind != TokenKind::File; ++token)
    if (tokens_[token].kind == TokenKind::Option) options.emplace_back(getSpelling(token));
  return options;
}

std::vector<TestCase::Part> TestCase::getUnits() const {
  std::vector<Part> units = getParts();
  std::erase_if(units, std::not_fn(&Part::isUnit));
  return units;
}

std::vector<SourceFile> TestCase::getLinkedSources() const {
  std::vector<SourceFile> sources;
  for (const Part& part : getUnits())
    if (!part.name.empty()) sources.push_back({part.name, std::string(getContent(part))});
  return sources;
}

std::vector<TestCase::Setting> TestCase::getSettings(std::string_view key) const {
  std::vector<Setting> matches;
  for (uint32_t token = 0; token < tokens_.size() && tokens_[token].kind != TokenKind::File; ++token)
    if (const std::string_view text = getSpelling(token);
        tokens_[token].kind == TokenKind::Setting && text.substr(0, text.find(' ')) == key)
      matches.push_back({token, text.substr(key.size() + 1)});
  return matches;
}

std::optional<std::string> TestCase::getLinkOptions() const {
  const auto matches = getSettings("link");
  return matches.empty() ? std::nullopt : std::optional<std::string>(matches.front().value);
}

TestCase TestCase::addSettings(const std::string& encodedTokens) const {
  const auto isOption = [](const Token& token) { return token.kind == TokenKind::Option; };
  const uint32_t offset = std::ranges::find_if_not(tokens_, isOption)->begin; // Options must precede settings.
  return applyPatch(Patch(Edit{{{offset, offset, encodedTokens}}}));
}

TestCase TestCase::replaceText(std::string text) const {
  TestCase result(std::move(text));
  result.argumentData_ = argumentData_;
  return result;
}

TestCaseSize TestCase::computeSize() const {
  TestCaseSize size;
  for (const Token& token : tokens_) size += TestCaseSize::measureToken(text_, token);
  return size;
}

size_t TestCase::countCodeTokens() const {
  auto count = static_cast<size_t>(
      std::ranges::count_if(tokens_, [](const Token& token) { return token.kind < TokenKind::Option; }));
  for (const std::string& option : getOptions())
    if (option.starts_with("-D")) count += tokenizeText(unquoteWord(option).substr(2)).size();
  return count;
}

uint64_t TestCase::computeFingerprint() const {
  std::string normalizedText;
  uint32_t cursor = 0;
  bool wasInDirective = false;
  const auto appendComments = [&](size_t end) {
    std::copy_if(text_.data() + cursor, text_.data() + end, std::back_inserter(normalizedText),
                 std::not_fn(isWhitespaceOrNul));
  };
  for (const Token& token : tokens_) {
    appendComments(token.begin);
    const bool isWhitespaceSignificant = token.inDirective || wasInDirective;
    const bool followsWhitespace = token.startsLine || token.begin != cursor;
    if (isWhitespaceSignificant && followsWhitespace) normalizedText += token.startsLine ? '\n' : ' ';
    normalizedText.append(text_, token.begin, token.end - token.begin) += ' ';
    cursor = token.end;
    wasInDirective = token.inDirective;
  }
  appendComments(text_.size());
  return llvm::xxh3_64bits(normalizedText);
}

} // namespace clreduce
