// Splits a preprocessed test case into top-level declarations by bracket matching, and computes function reachability
// from identifier spellings. It needs no AST, so it is fast on large inputs.
#pragma once

#include "passes/frontend/test_case.h"

#include <functional>
#include <set>

namespace clreduce {

/// The top-level declarations of a preprocessed test case.
struct TopLevelDeclarations {
  struct Entry {
    Span span;
    std::string_view name; ///< The function name; empty for any other declaration.
    bool isKernel = false;
  };
  /// Splits `testCase`, which must be preprocessed and must outlive this object.
  explicit TopLevelDeclarations(const TestCase& testCase);

  /// Returns the functions that are unreachable from the kernels, from the non-function declarations, and from the
  /// functions that contain one of the byte offsets `rootOffsets`.
  std::vector<Span> findUnreachableSpans(const std::set<uint32_t>& rootOffsets = {}) const;
  /// Returns the functions that are unreachable from the non-function declarations and from the entries that satisfy
  /// `isRoot`, in source order.
  std::vector<Span> findSpansUnreachableFromRoots(const std::function<bool(const Entry&)>& isRoot) const;

  /// The minimum token count at which unreachable functions are pruned in a separate step. In a smaller test case, they
  /// add less compile time than the step costs. A higher value leaves large test cases slow to compile.
  static constexpr uint32_t minTokensToPrune = 20'000;

  const TestCase& flatTestCase;
  std::vector<Entry> entries;
};

} // namespace clreduce
