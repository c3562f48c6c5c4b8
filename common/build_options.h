#pragma once
// Tokenizing and quoting of compiler options. An option is one shell word that keeps its quotes, because drivers
// interpret quotes differently. `-D X`, `-U X` and `-I X` are one option each, without the space.

#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

/// Returns the options in `text`. Throws a usage error on an unterminated quote.
std::vector<std::string> splitOptions(std::string_view text);
/// Returns the options in `text`, like `splitOptions`, but treats an unterminated quote as an ordinary character.
std::vector<std::string> splitOptionsLeniently(std::string_view text);
/// Returns `text` quoted as a single option. This is the inverse of `unquoteWord`.
std::string quoteOption(std::string_view text);

/// Returns true if `option` is a `-D`, `-U` or `-I` option.
bool isPreprocessorOption(std::string_view option);
/// Returns the `#define` line that is equivalent to the `-D` option `option`.
std::string convertOptionToDefine(std::string_view option);

} // namespace clreduce
