// The health check: a compiler that fails on a trivial kernel is broken or misconfigured, so the input is not the
// cause. Its results are shared by all clients of the scheduler.
#pragma once

#include "oracle/client/executor.h"
#include "passes/frontend/test_case.h"
#include "reducer/interestingness/test_config.h"

namespace clreduce {

struct HealthCheckResult {
  ExecutionResult execution;
  /// True if the job failed in a forked or reused process. `execution` is then the result from a new process.
  bool needsNewProcess = false;
};

/// Runs `job`, which every working compiler passes, on `target`. If it fails in a forked or reused process, runs it
/// again in a new one, because some drivers do not work in a fork.
HealthCheckResult runWithForkFallback(Executor& executor, const Target& target, Job job);

/// Runs the health-check kernel up to `lastStage` on the compiler of `config`, in the language and with the options of
/// `input`. Returns the passing result. Throws if the kernel fails even in a new process.
HealthCheckResult runHealthCheck(Executor& executor, const TestConfig& config, const TestCase& input, Stage lastStage);

} // namespace clreduce
