#pragma once
// Parsing and formatting of durations and memory sizes.

#include <cstdint>
#include <string>

namespace clreduce {

/// Returns the duration `text` in seconds. Accepts `500ms`, `10s`, `5m`, `8h`, `1d` or a plain number of seconds.
/// Throws a usage error that names `option` if `text` is malformed or not positive.
double parseSeconds(const std::string& text, std::string_view option);
/// Returns the size `text`, such as `1024M` or `2G`, in bytes. Throws a usage error that names `option` if `text` is
/// malformed or not positive.
uint64_t parseByteSize(const std::string& text, std::string_view option);
/// Returns `bytes` as a whole number of mebibytes, such as "512 MiB".
std::string formatByteSize(uint64_t bytes);
/// Returns `seconds` in a unit that suits its magnitude, such as "42 s", "5 min" or "2.5 h".
std::string formatSeconds(double seconds);

} // namespace clreduce
