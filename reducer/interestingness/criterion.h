// The failure criterion: the outcome kinds, signature and output pattern that make a result interesting.
#pragma once

#include "reducer/input/reduction_options.h"
#include "reducer/interestingness/test_status.h"

#include <functional>

namespace clreduce {

/// Decides whether an `ExecutionResult` is the failure to reduce.
class FailureCriterion {
public:
  /// Reads --until, --match and --signature from `options`. Throws if --match is not a valid regular expression.
  explicit FailureCriterion(const ReductionOptions& options);

  /// Returns why `result` is or is not the requested failure.
  TestReason classifyResult(const ExecutionResult& result) const;
  /// Returns true if `result` is the requested failure.
  bool matchesResult(const ExecutionResult& result) const {
    return classifyResult(result) == TestReason::ExpectedFailure;
  }
  /// Returns why `result` is not the requested failure and what the user can do, as a phrase that follows "the input".
  /// `comparesResults` is true if a launch is compared with a reference. The phrase is empty for the requested failure.
  std::string explainMismatch(const ExecutionResult& result, bool comparesResults = false) const;
  /// Takes the outcome kind and the signature from `inputFailure`, unless the user specified them or specified --match
  /// instead of a signature.
  void narrowToFailure(const ExecutionResult& inputFailure);

private:
  std::set<OutcomeKind> kinds_;
  std::string pattern_, signature_;
  std::function<bool(const std::string&)> matchesPattern_;
};

/// Returns up to 12 lines of the compiler's `output`, from the first error on, indented for use in a message.
std::string formatOutputExcerpt(const std::string& output);

} // namespace clreduce
