// Tests variants of a test case within the time budget of one analysis.
#pragma once

#include "reducer/report/report_context.h"
#include "reducer/scheduler/timed_executor.h"

namespace clreduce {

/// Tests variants within a time budget. Only the run time of the tester's own jobs counts against the budget, so other
/// analyses and the report may run concurrently.
class VariantTester {
public:
  enum class Status : uint8_t { Passes, SameFailure, DifferentFailure, Unknown };

  /// Tests under `config` for the failure of `context`. Starts no run once `budgetSeconds` are used, and none at all if
  /// `config` forbids reruns.
  VariantTester(const ReportContext& context, const TestConfig& config, double budgetSeconds);

  /// Tests `variant`, and returns its status, which is `Unknown` if the budget is exhausted.
  Status testVariant(const TestCase& variant);
  /// Tests `variants` concurrently, and returns the status of each.
  std::vector<Status> testVariants(const std::vector<TestCase>& variants);
  bool hasTimeLeft() const { return getRemainingSeconds() > 0; }
  TestRunner& getTestRunner() { return testRunner_; }

private:
  double getRemainingSeconds() const { return budgetSeconds_ - executor_.getRunSeconds(); }

  TimedExecutor executor_;
  TestRunner testRunner_;
  double budgetSeconds_;
};

} // namespace clreduce
