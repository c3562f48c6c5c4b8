#pragma once
// Distinguishes the reserved words of OpenCL C from user-defined identifiers, without a full lexer.

#include <set>
#include <string>
#include <string_view>

namespace clreduce {

/// Returns true if `word` is a keyword, type, built-in function, constant, attribute or directive of OpenCL C, and so
/// is not user-defined.
bool isOpenClReservedWord(std::string_view word);

/// Returns the identifiers, numbers and other alphanumeric words of `source`, excluding those in comments.
std::set<std::string, std::less<>> collectSourceWords(std::string_view source);

/// Removes the first word from `text`, or the first character if `text` does not start with a word, and returns it.
std::string_view consumeWordOrCharacter(std::string_view& text);

} // namespace clreduce
