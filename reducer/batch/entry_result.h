// The subset of a reduction's result that a batch retains.
#pragma once

#include "reducer/store/saved_result.h"

namespace clreduce {

struct EntryResult {
  bool isComplete = false;
  /// The reduced source or SPIR-V assembly. Empty unless `isComplete`, because it is still the user's private code.
  std::string source{};
  std::string buildOptions{};
  size_t tokenCount = 0;
  bool hasReport = false;
  std::vector<std::string> privateData{}; ///< The user's names, strings and data that remain in the report.
  std::vector<ReductionResult::ProgressSample> progressSamples{};
  std::vector<ReductionResult::SecondaryFailure> secondaryFailures{};

  /// Converts `result`, which a reduction of this process has saved in `directory`.
  static EntryResult fromReduction(const ReductionResult& result, const fs::path& directory);
  /// Returns the result that another process has saved in `directory`, or std::nullopt if there is none.
  static std::optional<EntryResult> tryLoadResult(const fs::path& directory);

  /// Returns true if `other` has the same source and build options.
  bool hasSameTestCase(const EntryResult& other) const {
    return source == other.source && buildOptions == other.buildOptions;
  }
};

} // namespace clreduce
