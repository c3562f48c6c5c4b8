#pragma once
// Includes Catch2, version 2 or 3, and provides the string matchers under the same names in both.

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#ifndef SKIP
/// Ends the current test case. CTest reports it as skipped, because its output contains `SKIPPED:`.
#define SKIP(reason)                                                                                                   \
  do {                                                                                                                 \
    WARN("SKIPPED: " << (reason));                                                                                     \
    return;                                                                                                            \
  } while (false)
#endif

namespace clreduce::test {

using Catch::Matchers::EndsWith;
using Catch::Matchers::Equals;
using Catch::Matchers::Matches;
using Catch::Matchers::StartsWith;

/// Returns a matcher for strings that contain `text`.
inline auto Contains(const std::string& text) { // NOLINT(readability-identifier-naming): like Catch's other matchers
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(text);
#else
  return Catch::Matchers::Contains(text);
#endif
}

} // namespace clreduce::test
