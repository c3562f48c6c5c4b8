#include "reducer/fix/launch_comparator.h"

#include "reducer/reduce/preflight.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce {
namespace {

/// Returns true if `hang` may have occurred during compilation, as opposed to kernel execution.
bool isInCodeGenerator(const ExecutionResult& hang) {
  return hang.stage != Stage::Run || hang.stack.empty() || std::ranges::any_of(hang.stack, [](const StackFrame& frame) {
           return frame.location.contains("LLVM") || frame.location.contains("clang");
         });
}

} // namespace

TestCase replaceLaunch(const TestCase& testCase, const TestCase& launchCase) {
  Patch removal;
  std::string settings;
  for (const char* key : {"launch", "argument"}) {
    for (const TestCase::Setting& setting : testCase.getSettings(key))
      removal.add(Replacement{testCase.getTokens()[setting.token].begin, testCase.getTokens()[setting.token].end});
    for (const TestCase::Setting& setting : launchCase.getSettings(key))
      settings += TestCase::encodeSetting(key, setting.value);
  }
  return launchCase.replaceText(testCase.applyPatch(removal).addSettings(settings).getText());
}

LaunchComparator::LaunchComparator(Settings settings, const TestCase& exampleCase, LaunchSource launchSource,
                                   FrontendClient& frontend, Executor& executor)
    : launchSource_(launchSource), frontend_(frontend) {
  constexpr double expectedCheckSeconds = 1;
  constexpr double shortTimeoutSeconds = 7.5;
  settings.lastStage = Stage::Run;
  settings.failureKinds = {OutcomeKind::WrongResult};
  Input input{exampleCase};
  Preflight preflight(settings, input, frontend, executor);
  preflight.createInitialTestCase();
  TestConfig config = preflight.getConfig();
  config.processMode = ProcessMode::Reused;
  if (launchSource != LaunchSource::UserProvided) config.launchConfig.ubCheckSeconds = expectedCheckSeconds;
  // Some drivers spend minutes on code generation at the first launch. On a GPU, a short timeout would look like a
  // device hang.
  if (launchSource != LaunchSource::UserProvided && !config.launchConfig.usesGpu)
    config.searchLimits.timeoutSeconds = std::min(config.searchLimits.timeoutSeconds, shortTimeoutSeconds);
  testRunner_.emplace(executor, frontend, std::move(config));
}

ExecutionResult LaunchComparator::runPatchedKernel(const TestCase& original, const TestCase& patched) {
  const TestConfig& config = testRunner_->config;
  // Before a patched kernel runs on a GPU, it must itself pass the check for undefined behaviour.
  if (config.launchConfig.usesGpu && original.getText() != patched.getText())
    if (ExecutionResult executionResult = testRunner_->runTestCaseOnce(patched);
        executionResult.kind != OutcomeKind::Pass)
      return executionResult;
  const TestCase preprocessed = frontend_.flattenTestCase(original);
  ExecutionResult executionResult = testRunner_->runTestCaseOnce(patched, {.original = &preprocessed});
  if (executionResult.kind != OutcomeKind::Hang ||
      config.searchLimits.timeoutSeconds >= config.userLimits.timeoutSeconds)
    return executionResult;
  if (isInCodeGenerator(executionResult))
    return createInvalidTestResult(InvalidTestReason::Uncheckable,
                                   "the driver did not finish code generation within the comparison timeout");
  return testRunner_->runTestCaseOnce(patched, {.limits = config.userLimits, .original = &preprocessed});
}

LaunchComparison LaunchComparator::compareLaunch(const TestCase& original, const TestCase& patched,
                                                 const std::string& sourceName) {
  constexpr int firstInvalidArgumentError = -30; // The value is that of CL_INVALID_VALUE.
  const ExecutionResult executionResult = runPatchedKernel(original, patched);
  if (executionResult.kind == OutcomeKind::Pass) return {LaunchComparison::Result::Agrees};
  const std::string firstLine = boost::replace_all_copy(
      splitString(executionResult.output + "\nno details", "\n").front(), mainSourcePlaceholder, sourceName);
  const bool isLaunchInvalid = executionResult.kind == OutcomeKind::Error && executionResult.stage == Stage::Run &&
                               executionResult.code <= firstInvalidArgumentError;
  const bool isDerivedLaunchInvalid =
      launchSource_ == LaunchSource::Derived &&
      (isLaunchInvalid || (executionResult.kind == OutcomeKind::InvalidTest &&
                           getInvalidTestReason(executionResult) == InvalidTestReason::UndefinedBehavior));
  if (executionResult.isFailure() && !isDerivedLaunchInvalid)
    return {LaunchComparison::Result::Differs, executionResult.kind == OutcomeKind::WrongResult
                                                   ? fmt::format("a wrong result ({})", firstLine)
                                                   : executionResult.signature};
  return {LaunchComparison::Result::NotCompared,
          fmt::format("{}{:.100}", isDerivedLaunchInvalid ? "the derived launch is invalid for this kernel: " : "",
                      isLaunchInvalid ? executionResult.signature : firstLine.substr(0, firstLine.find(" (")))};
}

} // namespace clreduce
