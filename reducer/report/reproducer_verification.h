// Builds and runs a reproducer on the compiler's machine, and compares its outcome with the reported failure.
#pragma once

#include "reducer/interestingness/test_runner.h"
#include "reducer/report/reproducer.h"

namespace clreduce {

/// The result of running a reproducer.
struct ReproducerVerification {
  enum class Status : uint8_t {
    Reproduces,
    DiffersFromFailure,
    UnsafeForGpu,
    WindowsMachine,
    NoCCompiler,
    BuildFailed
  };

  Status status;
  /// The outcome kind of the last run, if the status is `DiffersFromFailure`.
  OutcomeKind actualKind = OutcomeKind::Pass;
  Environment loaderVariables{}; ///< The ICD loader's variables, if reproduction requires them.

  /// Returns a short description of this result for the reproducer `fileName`.
  std::string describeResult(const std::string& fileName) const;
};

/// Runs `reproducer` with the driver variables `variables` on the executor of `testRunner`, and returns whether it
/// reproduces `failure`. Throws `GpuUnresponsiveError` if it must launch a kernel on a GPU that has hung.
ReproducerVerification verifyReproducer(const TestRunner& testRunner, const Reproducer& reproducer,
                                        const ExecutionResult& failure, const Environment& variables);

} // namespace clreduce
