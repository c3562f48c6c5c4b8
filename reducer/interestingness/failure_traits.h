// The part of a failure model that determines how candidates are tested. `FailureModel` (reduce/failure_model.h) adds
// calibration, confirmation and backtracking.
#pragma once

namespace clreduce {

class TestCase;
class TestRunner;

/// The properties of a failure kind that affect testing. The defaults apply until the input's failure is known.
class FailureTraits {
public:
  virtual ~FailureTraits() = default;

  /// Returns true if the failure is that a run exceeds a time or memory limit. Interesting runs are then the slow ones.
  virtual bool dependsOnResourceLimit() const { return false; }
  /// Returns true if the failure is that a run exceeds the timeout. A shorter timeout may misclassify a slow run as
  /// interesting.
  virtual bool dependsOnTimeout() const { return false; }
  /// Returns false if the failure becomes flaky when a number in the test case is tuned to a threshold.
  virtual bool allowsSmallDecrements() const { return !dependsOnResourceLimit(); }
  /// Returns true if several candidates may be compiled in one source. If that source builds, all are uninteresting.
  virtual bool allowsGroupTests() const { return false; }
  /// Returns true if `testCase`, which is interesting under `runner`, passes under a slightly higher limit.
  virtual bool isNearSearchLimit(TestRunner& /*runner*/, const TestCase& /*testCase*/) const { return false; }
};

} // namespace clreduce
