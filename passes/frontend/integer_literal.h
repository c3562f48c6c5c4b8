// Parsing of integer literals.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace clreduce {

/// Returns the `u` and `L` suffix of the integer `literal`, which may be empty.
inline std::string_view getIntegerSuffix(std::string_view literal) {
  return literal.substr(literal.find_last_not_of("uUlL") + 1);
}

/// Returns the value of `literal`, or std::nullopt if it is not an integer literal that fits in 64 bits.
std::optional<uint64_t> parseIntegerLiteral(std::string_view literal);

} // namespace clreduce
