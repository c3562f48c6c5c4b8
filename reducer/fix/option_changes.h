// Changes to the build options, as part of a workaround.
#pragma once

#include "passes/frontend/test_case.h"

namespace clreduce {

/// The difference between two lists of build options. It excludes `-I`, whose directories depend on the capture.
struct OptionChanges {
  std::vector<std::string> removed{}, added{};

  bool isEmpty() const { return removed.empty() && added.empty(); }
  /// Returns `options` with these changes applied.
  std::vector<std::string> applyToOptions(std::vector<std::string> options) const;
  /// Returns `testCase` with these changes applied to its build options.
  TestCase applyToTestCase(const TestCase& testCase) const;

  template <class Archive> void serialize(Archive& archive) { archive(removed, added); }
};

/// Returns the changes from the build options of `before` to those of `after`.
OptionChanges computeOptionChanges(const TestCase& before, const TestCase& after);

/// Returns `testCase` with its build options replaced by `options`.
TestCase replaceBuildOptions(const TestCase& testCase, const std::vector<std::string>& options);

} // namespace clreduce
