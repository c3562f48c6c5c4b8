// Reruns the reduced test case for the report: measures its reproduction rate, and tries other compilers and driver
// versions. All runs are concurrent.
#pragma once

#include "reducer/report/report_context.h"

namespace clreduce {

/// The results of rerunning the reduced test case on the compiler's machine.
struct ReproductionMatrix {
  /// The failure count of the failing compiler, with each run in a new process.
  FailureCount newProcessRuns;
  /// The description and the result of each other compiler.
  std::vector<std::pair<std::string, ExecutionResult>> otherCompilers;

  /// The outcomes of the original and the reduced test case on one driver version.
  struct DriverVersionResult {
    std::string name, originalStatus, reducedStatus;
  };
  /// The outcomes for each driver version. Empty unless several versions of the failing driver are installed.
  std::vector<DriverVersionResult> driverVersions{};
};

/// Reruns the reduced test case of `context` on each available compiler, and returns the results. The original test
/// case is run only on other versions of the failing driver.
ReproductionMatrix runReproductionMatrix(const ReportContext& context);

/// Returns a short description of `executionResult`. `isCompared` is true if launches are compared with a reference.
std::string describeRunOutcome(const ExecutionResult& executionResult, bool isCompared);

} // namespace clreduce
