#include "reducer/report/driver_variables.h"

#include "oracle/drivers.h"

namespace clreduce {
namespace {

/// Runs the reduced test case of `context` with `variables` as the only driver variables. Returns `std::nullopt` if the
/// failure does not reproduce.
std::optional<ExecutionResult> findFailureWithVariables(const ReportContext& context, const Environment& variables) {
  const TestRunner& testRunner = context.testRunner;
  TestConfig config = testRunner.config;
  std::erase_if(config.compiler.target.variables,
                [](const auto& variable) { return isDriverVariable(variable.first); });
  config.compiler.target.variables.insert(variables.begin(), variables.end());
  if (config.lastStage == Stage::Run) { // Removing a variable may select a different device.
    const ExecutionResult healthCheck =
        testRunner.executor.execute(config.compiler.target, createHealthCheckJob(Stage::Build));
    if (healthCheck.devices.empty() ||
        healthCheck.devices.front().getFullName() != config.compiler.device->getFullName())
      return std::nullopt;
  }
  std::optional<ExecutionResult> failure;
  TestRunner(testRunner.executor, context.frontend, config)
      .runRepeatedly(context.result.bestTestCase, {ProcessMode::New}, config.getRunsToReproduce(),
                     [&](ExecutionResult& executionResult, FailureCount failureCount) {
                       if (failureCount.failedRuns > 0) failure = std::move(executionResult);
                       return failure.has_value();
                     });
  return failure;
}

} // namespace

MinimizedEnvironment minimizeDriverVariables(const ReportContext& context) {
  const TestRunner& testRunner = context.testRunner;
  ExecutionResult reportedFailure = context.result.failure;
  Environment requiredVariables = testRunner.config.compiler.target.variables;
  std::erase_if(requiredVariables, [](const auto& variable) { return !isDriverVariable(variable.first); });
  const auto tryVariables = [&](const Environment& candidate) {
    auto failure = candidate != requiredVariables && testRunner.config.isSafeToRerun()
                       ? findFailureWithVariables(context, candidate)
                       : std::nullopt;
    if (!failure) return;
    requiredVariables = candidate;
    // The recorded hang or out-of-memory failure is retained, because it was measured under higher limits.
    if (!testRunner.config.failureModel->dependsOnResourceLimit()) reportedFailure = std::move(*failure);
  };
  const auto removeVariables = [&](auto isDropped) {
    Environment candidate = requiredVariables;
    std::erase_if(candidate, [&](const auto& variable) {
      return isDropped(variable.first) && !isDeviceSelectorVariable(variable.first);
    });
    return candidate;
  };
  if (requiredVariables.size() > 1) tryVariables(removeVariables([](const std::string&) { return true; }));
  for (const auto& variable : Environment(requiredVariables)) {
    const std::string& name = variable.first;
    tryVariables(removeVariables([&](const std::string& otherName) { return otherName == name; }));
    for (size_t wordIndex = splitString(variable.second, " ").size();
         requiredVariables.contains(name) && wordIndex-- > 0;) {
      Environment candidate = requiredVariables;
      std::vector<std::string> words = splitString(requiredVariables[name], " ");
      words.erase(words.begin() + static_cast<long>(wordIndex));
      candidate[name] = joinStrings(words);
      if (!words.empty()) tryVariables(candidate);
    }
  }
  return {requiredVariables, reportedFailure};
}

} // namespace clreduce
