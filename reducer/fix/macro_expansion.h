// Expands a single macro invocation by one level, as text.
#pragma once

#include <optional>
#include <string>

namespace clreduce {

/// Returns the body of the macro `definition` with the arguments of `call` substituted and no other macro expanded.
/// `definition` is the text after `#define`. Returns `std::nullopt` if the macro is variadic or uses the `#` operator.
///
/// For example, `TAIL(v) ((v).hi * GAIN)` and `TAIL(RGB(p))` yield `((RGB(p)).hi * GAIN)`.
std::optional<std::string> expandOneLevel(const std::string& definition, const std::string& call);

} // namespace clreduce
