#include "passes/frontend/token.h"

#include "common/spirv.h"
#include "passes/frontend/integer_literal.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

#include <charconv>

namespace clreduce {
namespace {

TokenKind classifyClangToken(const clang::Token& token) {
  if (token.is(clang::tok::raw_identifier)) return TokenKind::Word;
  if (token.is(clang::tok::numeric_constant)) return TokenKind::Number;
  return token.isLiteral() ? TokenKind::String : TokenKind::Punctuation;
}

/// Appends the tokens of the source code in [`begin`, `end`) of `text` to `tokens`. Clang's lexer requires a NUL at
/// `end`.
void tokenizeSourceCode(const std::string& text, size_t begin, size_t end, std::vector<Token>& tokens) {
  static const clang::LangOptions languageOptions = [] {
    clang::LangOptions options;
    options.LineComment = options.C99 = options.Digraphs = options.DollarIdents = true;
    return options;
  }();
  clang::Lexer lexer({}, languageOptions, &text[begin], &text[begin], text.data() + end);
  bool inDirective = false;
  for (clang::Token token; lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
    if (token.isAtStartOfLine()) inDirective = token.is(clang::tok::hash);
    const auto tokenEnd = static_cast<uint32_t>(lexer.getBufferLocation() - text.data());
    tokens.push_back(
        {tokenEnd - token.getLength(), tokenEnd, 0, classifyClangToken(token), token.isAtStartOfLine(), inDirective});
  }
}

/// Appends one token for each instruction of the SPIR-V module in [`begin`, `end`) of `text`. Skips the first line,
/// which is the module header.
void tokenizeSpirvModule(const std::string& text, size_t begin, size_t end, std::vector<Token>& tokens) {
  while ((begin = text.find_first_not_of('\n', text.find('\n', begin))) < end)
    tokens.push_back(
        {static_cast<uint32_t>(begin), static_cast<uint32_t>(text.find('\n', begin)), 0, TokenKind::Instruction, true});
}

} // namespace

std::vector<Token> tokenizeText(const std::string& text) {
  std::vector<Token> tokens;
  for (size_t begin = 0; begin < text.size();) {
    const size_t nul = std::min(text.find('\0', begin + 1), text.size());
    if (text[begin] != '\0') {
      (isSpirv(std::string_view(text).substr(begin)) ? tokenizeSpirvModule : tokenizeSourceCode)(text, begin, nul,
                                                                                                 tokens);
      begin = nul;
      continue;
    }
    const TokenKind nonOptionKind = text[begin + 1] == 's' ? TokenKind::Setting : TokenKind::File;
    const TokenKind kind = text[begin + 1] == 'o' ? TokenKind::Option : nonOptionKind;
    tokens.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(nul + 1), 0, kind, true, false});
    begin = nul + 1;
  }
  return tokens;
}

std::optional<uint64_t> parseIntegerLiteral(std::string_view literal) {
  uint64_t value = 0;
  if (llvm::StringRef(literal).drop_back(getIntegerSuffix(literal).size()).getAsInteger(0, value)) return std::nullopt;
  return value;
}

TestCaseSize TestCaseSize::measureToken(std::string_view text, const Token& token) {
  const std::string_view spelling = text.substr(token.begin, token.end - token.begin);
  TestCaseSize size{.tokens = 1};
  if (const auto value = token.kind == TokenKind::Number ? parseIntegerLiteral(spelling) : std::nullopt) {
    size.complexity = *value;
    size.complexity = size.complexity * 64 + spelling.size() + (spelling.starts_with("0x") ? 16 : 0);
  } else if (token.kind == TokenKind::Setting) { // Fewer and smaller numbers give a setting a lower complexity.
    uint32_t currentNumber = 0;
    for (const char character : spelling) {
      const bool isDigit = character >= '0' && character <= '9';
      size.complexity +=
          isDigit ? 1 : currentNumber + (character == '-' ? 1 : 0); // A `-` starts a negative number or an option.
      currentNumber = isDigit ? std::min(currentNumber, 100'000'000U) * 10 + static_cast<uint32_t>(character - '0') : 0;
    }
  } else if (token.kind == TokenKind::Instruction) { // Fewer operands, then smaller literals, give a lower complexity.
    for (size_t space = 0; (space = spelling.find(' ', space + 1)) != std::string_view::npos;) {
      uint32_t literal = 0;
      std::from_chars(&spelling[space + 1], spelling.data() + spelling.size(), literal);
      size.complexity += (int64_t{1} << 33) + literal;
    }
  } else {
    for (const char character : spelling) size.complexity += 256 + static_cast<unsigned char>(character);
  }
  return size;
}

TestCaseSize& TestCaseSize::operator+=(const TestCaseSize& other) {
  tokens += other.tokens;
  complexity += other.complexity;
  return *this;
}

} // namespace clreduce
