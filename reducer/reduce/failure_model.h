// A failure model contains all logic that depends on the kind of the input's failure: how the limits are calibrated,
// how candidates are tested (`FailureTraits`), how the result is confirmed, and how the reduction backtracks.
//
// To add a failure kind, derive a class in failure_models/ and select it in `createFailureModel`. The defaults suit a
// failure that does not depend on a limit.
#pragma once

#include "reducer/input/resources.h"
#include "reducer/interestingness/test_runner.h"

namespace clreduce {

class SearchDriver;

/// The measurements that calibration has taken on the input.
struct InputMeasurements {
  const ExecutionResult& failure;
  double healthySeconds; ///< The duration of the health check, or 0 if it did not run.
  Resources resources;
  /// Runs the input once under the given configuration and overrides.
  std::function<ExecutionResult(const TestConfig&, const RunOverrides&)> rerunInput;
};

struct Confirmation {
  /// The result of the failing run. Set only if the test case is confirmed.
  std::optional<ExecutionResult> failure{};
  /// True if the test case failed in a new process, but not in every repetition.
  bool isFlaky = false;
};

/// The state of a reduction after recovery, which runs if its smallest test case has failed the confirmation.
enum class Recovery : uint8_t {
  /// The search must run again, from an earlier test case or under a new configuration.
  Backtracked,
  Confirmed ///< The failure model has found and confirmed a result.
};

class FailureModel : public FailureTraits {
public:
  /// Sets the search and confirmation limits of `config` from `input`. The default derives the search timeout from the
  /// input's run time, so that a candidate that hangs does not cost the user's full timeout.
  virtual void calibrateLimits(TestConfig& config, const InputMeasurements& input) const;
  /// Returns true if the results of a launch must be compared with the reference.
  virtual bool needsResultComparison() const { return false; }

  /// Runs any searches on `driver` that precede the main one.
  virtual void runPreliminarySearch(SearchDriver& /*driver*/) const {}
  /// Returns true if a `testCase` that is interesting under the search limits of `config` also fails under the user's
  /// limits.
  virtual bool impliesUserLimits(const TestConfig& /*config*/, const TestCase& /*testCase*/) const { return true; }
  /// Returns the option that sets the limit which the search lowers, for messages. Empty if the search lowers no limit.
  virtual std::string_view getLimitOption() const { return ""; }
  /// Replaces the measurements in the input's `failure` that do not apply to a candidate under `config`.
  virtual void adjustFailureForCandidate(ExecutionResult& /*failure*/, const TestConfig& /*config*/) const {}

  /// Returns whether `testCase` reproduces the failure under `runner` in a new process and the confirmation limits. It
  /// changes no state, so it may run speculatively.
  virtual Confirmation confirmFailure(TestRunner& runner, const TestCase& testCase) const;
  /// Returns false if a confirmation would prevent the search's tests from running concurrently.
  virtual bool allowsSpeculativeConfirmation() const { return true; }
  /// Recovers after the smallest test case of `driver` has failed its confirmation or has aborted the search.
  /// `backtrackCount` is the number of earlier recoveries. The default backtracks to a test case that fails reliably.
  virtual Recovery recoverFromUnconfirmedResult(SearchDriver& driver, unsigned backtrackCount) const;

protected:
  /// Sets the search timeout of `config` to a multiple of `runSeconds`, but at least `minSeconds`.
  static void setSearchTimeout(TestConfig& config, double runSeconds, double minSeconds);
};

/// Returns the model of `failure`, the input's result.
std::shared_ptr<const FailureModel> createFailureModel(const ExecutionResult& failure);

} // namespace clreduce
