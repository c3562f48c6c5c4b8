// Minimizes the driver's environment variables for the report, by greedy deletion of variables and of their words.
#pragma once

#include "reducer/report/report_context.h"

namespace clreduce {

struct MinimizedEnvironment {
  /// The driver variables that the failure requires, each with only its required words.
  Environment variables;
  /// The failure under `variables`. A hang or an out-of-memory failure is not measured again.
  ExecutionResult failure;
};

/// Reruns the reduced test case of `context` with fewer driver variables, and returns those that the failure requires.
MinimizedEnvironment minimizeDriverVariables(const ReportContext& context);

} // namespace clreduce
