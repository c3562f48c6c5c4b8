// Tokens, token spans, the lexer, and the size order of test cases.
#pragma once

#include "common/string_utils.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

enum class TokenKind : uint8_t { Word, Number, String, Punctuation, Instruction, Option, Setting, File };

struct Token {
  uint32_t begin = 0, end = 0; ///< The byte range of the token in the text of the test case.
  uint32_t id = 0;             ///< The token ID, which is stable across edits.
  TokenKind kind = TokenKind::Punctuation;
  bool startsLine = false;
  bool inDirective = false;
};

/// The token indices [first, end). An empty span denotes code that is not spelled in the test case, such as part of a
/// macro expansion.
struct Span {
  uint32_t first = 0, end = 0;

  /// Returns the span that contains only `token`.
  static Span fromToken(uint32_t token) { return {token, token + 1}; }
  uint32_t size() const { return end - first; }
  uint32_t getLastIndex() const { return end - 1; }
  bool contains(Span inner) const { return first <= inner.first && inner.end <= end; }
  explicit operator bool() const { return first < end; }
  bool operator==(const Span&) const = default;
};

/// Returns the tokens of `text`, an encoded test case or plain source. Skips comments and leaves each ID zero.
std::vector<Token> tokenizeText(const std::string& text);

/// The sort key of test cases: token count first, then complexity. The order is well-founded, so a reduction
/// terminates.
struct TestCaseSize {
  int64_t tokens = 0;
  __extension__ __int128 complexity = 0;

  /// Returns the size of `token`, whose offsets refer to `text`.
  static TestCaseSize measureToken(std::string_view text, const Token& token);
  TestCaseSize& operator+=(const TestCaseSize& other);
  auto operator<=>(const TestCaseSize&) const = default;
};

} // namespace clreduce
