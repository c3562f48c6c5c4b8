// The interface through which the search and the interestingness test use a test case, independent of its language.
#pragma once

#include "passes/frontend/language.h"
#include "passes/frontend/requests.h"

namespace clreduce {

/// The operations on a test case. Each member function may suspend the calling task, so its arguments must stay alive
/// and unchanged until it returns.
class Frontend {
public:
  virtual ~Frontend() = default;

  /// Returns the diagnostics of `testCase`, with `isParsed` false if the validator crashes or times out. Pass true for
  /// `expectsFailure` if the validator failed on a similar test case, to select a short timeout.
  virtual ValidationResult validate(const TestCase& testCase, bool expectsFailure) = 0;
  /// Returns the edits of the pass `passIndex` that shrink `testCase` or, if `selectsGrowingEdits` is true, its other
  /// edits. `validation` is the result of validate() for `testCase`.
  virtual FrontendResult<std::vector<Edit>> runPass(const TestCase& testCase, const ValidationResult& validation,
                                                    uint16_t passIndex, bool selectsGrowingEdits) = 0;
  /// Returns `testCase` with `patch` applied, and with the further changes that its language requires.
  virtual TestCase applyPatch(const TestCase& testCase, const Patch& patch) = 0;
  /// Returns one test case that contains all `testCases`, for group testing. They must have equal build options, and
  /// `canBeCombined` must be true in each validation result.
  virtual TestCase
  combineTestCases(const std::vector<std::pair<const TestCase*, const ValidationResult*>>& testCases) = 0;

  /// Returns the job that runs `testCase` up to `lastStage`. For Stage::Run it includes the test case's launch.
  virtual Job createJob(const TestCase& testCase, Stage lastStage) = 0;
  /// Returns the sources that a reference device runs instead of `testCase`.
  virtual FrontendResult<InstrumentedSources> instrumentTestCase(const TestCase& testCase) = 0;
};

/// Returns the edits in `result`, or an empty vector if the pass failed.
inline std::vector<Edit> getEditsOrNone(FrontendResult<std::vector<Edit>> result) {
  return std::move(result).value_or(std::vector<Edit>{});
}

} // namespace clreduce
