// Prepares the run stage: selects the reference, shrinks the launch, and records the input's run times and argument
// sizes.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "reducer/interestingness/test_runner.h"
#include "reducer/reduce/compiler_lookup.h"

namespace clreduce {

/// Returns the configuration for launches on `compiler` that `settings` specify. `lookup` resolves the reference.
/// Throws if `compiler` is a GPU that the user did not specify.
LaunchTestConfig createLaunchConfig(const Settings& settings, const Compiler& compiler, const CompilerLookup& lookup);

/// Returns `initialTestCase` restricted to its first work-groups if they reproduce the failure under `runner`, and
/// std::nullopt otherwise. Oclgrind would take minutes for a launch of realistic size, and most bugs occur in every
/// work-group.
std::optional<TestCase> shrinkLaunchGeometry(TestRunner& runner, const TestCase& initialTestCase);

/// Stores the times of `failure` and the argument sizes of `launch`, the input's launch, in `launchConfig`.
void recordLaunchMeasurements(LaunchTestConfig& launchConfig, const ExecutionResult& failure, const Launch& launch);

/// Returns `result`, of the launch of `testCase`, or an inconclusive result if the capture `input` lacks program-scope
/// state that the application had. A failure is returned unchanged, because a launch without undefined behaviour is a
/// valid test with any initial state.
ExecutionResult checkProgramState(ExecutionResult result, const Input& input, const TestCase& testCase,
                                  FrontendClient& frontend);

} // namespace clreduce
