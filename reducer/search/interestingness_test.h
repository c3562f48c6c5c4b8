// The interface through which the search runs the compiler.
#pragma once

#include "passes/frontend/test_case.h"

#include <functional>

namespace clreduce {

enum class TestOutcome : uint8_t {
  Interesting,   ///< The candidate reproduces the failure.
  Uninteresting, ///< The candidate does not reproduce the failure.
  Aborted        ///< Earlier outcomes were unreliable, so the search must stop.
};

/// A test in flight. Calling it, once, waits for its outcome. Destroying it cancels the test.
using PendingTest = std::move_only_function<TestOutcome()>;

class InterestingnessTest {
public:
  virtual ~InterestingnessTest() = default;

  /// Starts the test of `candidate`, and returns the pending test.
  virtual PendingTest startTest(const TestCase& candidate) = 0;
  /// Tests `candidate`, and waits for the outcome.
  TestOutcome runTest(const TestCase& candidate) { return startTest(candidate)(); }

  /// Returns true if a source that combines several candidates, and that builds, proves all of them uninteresting.
  virtual bool supportsGroupTests() const { return false; }
  /// Starts the test of `combinedCandidates`. Its outcome is `Interesting` if the compiler fails in any way.
  virtual PendingTest startGroupTest(const TestCase& combinedCandidates) { return startTest(combinedCandidates); }
};

} // namespace clreduce
