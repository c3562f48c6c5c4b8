#pragma once
// Lexical analysis of POSIX shell text: quoting, quote removal and tokenizing. Nothing is expanded. All functions use
// one state machine, `ShellQuoteState`, and accept malformed text.

#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

/// A state machine that tracks shell quotes and backslash escapes, one character at a time.
struct ShellQuoteState {
  char openQuote = 0;     ///< The open quote character (`'` or `"`), or 0 outside quotes.
  bool isEscaped = false; ///< True if the previous character was an escaping backslash.

  /// Advances the state by `character`. Returns true if it is literal, and false if it is a quote or an escape.
  bool consumeCharacter(char character);
};

/// One token of shell text.
struct ShellToken {
  enum class Kind : unsigned char {
    Word,        ///< A word, including its quotes and backslashes.
    Separator,   ///< A command delimiter: a newline, `;`, `&`, `|`, `(`, `$(`, `)` or a backquote.
    Redirection, ///< An operator such as `<`, `>>` or `>&`, without its operand.
    Comment,     ///< A comment, from `#` to the end of the line.
  };

  Kind kind = Kind::Word;
  std::string_view text; ///< The token's characters, as a view into the tokenized text.
  size_t offset = 0;     ///< The offset of the token in the tokenized text.
};

/// Returns the tokens of `text`, which must outlive them. An unterminated quote is an ordinary character.
std::vector<ShellToken> tokenizeShellText(std::string_view text);
/// Returns the words of each simple command of `text`, with their quotes. Omits comments and redirections.
std::vector<std::vector<std::string>> splitShellCommands(std::string_view text);
/// Returns the unquoted words of `text`. A word that contains whitespace, such as the operand of `sh -c`, is replaced
/// by its own words.
std::vector<std::string> splitNestedShellWords(std::string_view text);
/// Splits `text` at unquoted whitespace only, and returns the words with their quotes. An unterminated quote is an
/// ordinary character.
std::vector<std::string> splitAtUnquotedWhitespace(std::string_view text);

/// Returns the quote character that is open at the end of `text`, or 0 if there is none.
char findOpenQuote(std::string_view text);
/// Returns `word` after shell quote removal: without its quotes and escaping backslashes.
std::string unquoteWord(std::string_view word);
/// Returns `text` quoted as a single word of a POSIX shell command.
std::string quoteForShell(std::string_view text);

} // namespace clreduce
