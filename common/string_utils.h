#pragma once
// String utilities: splitting, joining and trimming.

#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

/// Returns `text` without a leading UTF-8 byte order mark.
inline std::string_view stripByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}
/// Returns the prefix of `text` before its first NUL. Drivers stop reading at a NUL, and NULs separate the sections of
/// a test case.
inline std::string truncateAtNul(std::string_view text) { return std::string(text.substr(0, text.find('\0'))); }
/// Returns the concatenation of `strings` with `separator` between them.
std::string joinStrings(const std::vector<std::string>& strings, std::string_view separator = " ");

/// Splits `text` at each character in `separators`, and returns the non-empty substrings.
std::vector<std::string> splitString(std::string_view text, std::string_view separators);

} // namespace clreduce
