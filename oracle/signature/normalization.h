#pragma once
// Normalizes compiler messages, so that all occurrences of one bug have the same signature.

#include <string>
#include <string_view>

namespace clreduce {

/// Returns `message` with `_` in place of each part that varies between occurrences of one bug: paths, addresses,
/// sizes, names of temporary values, and identifiers from `source`.
std::string normalizeMessage(const std::string& message, std::string_view source);

} // namespace clreduce
