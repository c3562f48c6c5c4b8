// The typed result of an interestingness test: a status, and the reason that determines it.
#pragma once

#include <cstdint>
#include <utility>

namespace clreduce {

enum class TestStatus : uint8_t {
  Interesting,   ///< The test case reproduces the failure.
  Uninteresting, ///< The test case does not reproduce the failure.
  /// The test case has undefined behaviour, so its result is no evidence of a compiler bug.
  Invalid,
  Inconclusive ///< The test produced no conclusive result.
};

enum class TestReason : uint8_t {
  ExpectedFailure,
  Passed,
  DifferentKind,      ///< The outcome kind does not match the criterion.
  DifferentSignature, ///< The failure signature does not match the criterion.
  DifferentOutput,    ///< The output of the failure does not match --match.
  FailureTooRare,     ///< The failure rate is lower than that of the input.
  ControlFailed,      ///< The failure reproduces, but a control compiler also fails.
  UndefinedBehavior,
  Uncheckable,        ///< The launch could not be checked or compared. See `InvalidTestReason`.
  InfrastructureError ///< The oracle produced no result.
};

/// Returns the status that `reason` implies.
constexpr TestStatus getTestStatus(TestReason reason) {
  switch (reason) {
  case TestReason::ExpectedFailure: return TestStatus::Interesting;
  case TestReason::Passed:
  case TestReason::DifferentKind:
  case TestReason::DifferentSignature:
  case TestReason::DifferentOutput:
  case TestReason::FailureTooRare:
  case TestReason::ControlFailed: return TestStatus::Uninteresting;
  case TestReason::UndefinedBehavior: return TestStatus::Invalid;
  case TestReason::Uncheckable:
  case TestReason::InfrastructureError: return TestStatus::Inconclusive;
  }
  std::unreachable();
}

/// Returns true if a run with `reason` shows whether the test case reproduces the failure.
constexpr bool isDecisive(TestReason reason) {
  return getTestStatus(reason) == TestStatus::Interesting || getTestStatus(reason) == TestStatus::Uninteresting;
}

} // namespace clreduce
