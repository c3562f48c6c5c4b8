// Compares printf output, allowing for the interleaving of work-items and for floating-point rounding.
#pragma once

#include "common/string_utils.h"

#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace clreduce {

/// The differences between two printf outputs, and how much of the output was compared.
struct PrintfComparison {
  enum class Coverage : uint8_t { None, Partial, Full };

  /// Descriptions of the differences, one line each. Empty if the compared output is equal.
  std::vector<std::string> differences{};
  Coverage coverage = Coverage::Full;
};

/// Compares a device's `printf` output with the reference's.
///
/// The output of one call is atomic, and the calls of different work-items may interleave in any order. A delimited
/// output is one with a `PrintfHeader` before the text of each call.
class PrintfComparator {
public:
  /// `expected` is the reference's output. `isParallel` is true if the launch has several work-items. `tolerance` is
  /// the relative tolerance for floating-point numbers.
  PrintfComparator(std::string expected, bool isParallel, std::optional<double> tolerance)
      : expected_(std::move(expected)), isParallel_(isParallel), tolerance_(tolerance) {}

  /// Sets the reference's `delimitedOutput`. Returns true if a call site is excluded because it prints an address.
  bool setCalls(std::string_view delimitedOutput);
  /// Excludes the call sites whose text differs in `delimitedOutput`, the output of a variation. Returns true if any
  /// call site differs.
  bool excludeVaryingSites(std::string_view delimitedOutput);

  /// Returns the differences between the device's output `actual` and the expected output.
  PrintfComparison compare(const std::string& actual) const;

private:
  std::string expected_;
  bool isParallel_;
  std::optional<double> tolerance_;
  std::map<std::string, std::vector<std::string>> callsBySite_;
  std::set<std::string> excludedSites_;
};

} // namespace clreduce
