#include "reducer/report/reproduction_matrix.h"

#include "oracle/client/devices.h"
#include "oracle/signature/signature.h"
#include "passes/frontend/language.h"

#include <cmath>

namespace clreduce {

namespace {

/// Limits for a compile with another compiler. Higher limits would delay the report if that compiler hangs, and lower
/// limits would misreport a slow compile of a minimal kernel as a hang.
constexpr Limits otherCompilerLimits{4, uint64_t{1} << 30};

/// Runs the original and the reduced test case of `context` on `compiler`. The result names only the outcome kind and
/// the stage, because the original's build log is private. Kernels are not launched on a GPU that the user did not
/// select.
ReproductionMatrix::DriverVersionResult testDriverVersion(const ReportContext& context, const Compiler& compiler) {
  TestConfig config = context.testRunner.config;
  config.compiler = compiler;
  config.launchConfig.ubCheckSeconds = std::nullopt;
  if (config.lastStage != Stage::Run || compiler.isGpu()) config.lastStage = Stage::Reload;
  TestRunner versionRunner(context.testRunner.executor, context.frontend, config);
  const auto runAndDescribe = [&](const TestCase& testCase) {
    const ExecutionResult executionResult = versionRunner.runTestCaseOnce(testCase, {ProcessMode::New});
    return executionResult.isFailure()
               ? fmt::format("fails ({} in {})", getKindName(executionResult.kind), getStageName(executionResult.stage))
               : describeRunOutcome(executionResult, config.launchConfig.comparesResults);
  };
  auto originalRun = startTask([&] { return runAndDescribe(context.originalCase); });
  std::string reducedStatus = runAndDescribe(context.result.bestTestCase);
  return {compiler.getDescription(), originalRun.takeResult(), std::move(reducedStatus)};
}

/// Returns the failure count of the reduced test case of `context`, including the runs that confirmed it.
FailureCount measureReproductionRate(const ReportContext& context) {
  if (context.result.flakyFailureCount) return *context.result.flakyFailureCount;
  const TestConfig& config = context.testRunner.config;
  // Five runs, including the confirmation run, show determinism.
  const unsigned extraRunCount = config.failureModel->dependsOnResourceLimit() ? 1 : 4;
  const FailureCount extraRuns = context.testRunner.runRepeatedly(context.result.bestTestCase, {ProcessMode::New},
                                                                  config.isSafeToRerun() ? extraRunCount : 0,
                                                                  [](ExecutionResult&, FailureCount) { return false; });
  return {extraRuns.failedRuns + 1, extraRuns.totalRuns + 1};
}

/// The installed compilers other than the failing one.
struct OtherCompilers {
  std::vector<Compiler> driverVersions; ///< The other installed versions of the failing driver.
  std::vector<Compiler> unrelated;
};

/// Returns the other compilers that accept the reduced test case of `context`.
OtherCompilers findOtherCompilers(const ReportContext& context) {
  const Target& target = context.testRunner.config.compiler.target;
  if (!target.isCompiler()) return {};
  const std::optional<DeviceInfo>& failingDevice = context.result.device;
  std::set<std::string> seenDevices{failingDevice ? failingDevice->getFullName() + failingDevice->library : ""};
  OtherCompilers compilers;
  for (const Device& device : DeviceList::discoverDevices(target).devices) {
    if (!context.result.bestTestCase.getLanguage().isSupportedBy(device.info)) continue;
    if (!seenDevices.insert(device.info.getFullName() + device.info.library).second) continue;
    const bool isOtherVersion = failingDevice && failingDevice->platform == device.info.platform &&
                                failingDevice->type == device.info.type &&
                                failingDevice->library != device.info.library;
    (isOtherVersion ? compilers.driverVersions : compilers.unrelated).push_back({device.target, device.info});
  }
  return compilers;
}

/// Builds the reduced test case of `context` with `compiler`, and returns the result. Launches no kernel.
ExecutionResult buildWithOtherCompiler(const ReportContext& context, const Compiler& compiler) {
  Job job = context.frontend.createJob(context.result.bestTestCase,
                                       context.result.failure.stage == Stage::Reload ? Stage::Reload : Stage::Kernels);
  job.limits = otherCompilerLimits;
  return context.testRunner.executor.execute(compiler.target, std::move(job));
}

} // namespace

std::string describeRunOutcome(const ExecutionResult& executionResult, bool isCompared) {
  if (executionResult.kind == OutcomeKind::Pass && executionResult.stage == Stage::Run)
    return isCompared ? "runs correctly" : "runs";
  if (executionResult.kind == OutcomeKind::Pass) return "builds";
  if (executionResult.kind == OutcomeKind::Hang)
    return fmt::format("not finished after {:.0f} s", std::floor(executionResult.seconds));
  return executionResult.isFailure() ? executionResult.signature : "inconclusive";
}

ReproductionMatrix runReproductionMatrix(const ReportContext& context) {
  const std::string disableOptimizationOption = "-cl-opt-disable";
  const TestConfig& config = context.testRunner.config;
  const TestCase& reducedCase = context.result.bestTestCase;
  auto reproductionRate = startTask([&] { return measureReproductionRate(context); });
  std::vector<std::pair<std::string, Task<ExecutionResult>>> otherCompilerRuns;
  const bool triesWithoutOptimization = config.compiler.target.isCompiler() && config.isSafeToRerun() &&
                                        !std::ranges::contains(reducedCase.getOptions(), disableOptimizationOption);
  if (triesWithoutOptimization)
    otherCompilerRuns.emplace_back(
        "same compiler, with " + disableOptimizationOption,
        context.testRunner.startRun(
            reducedCase.addSettings(TestCase::encodeOption(disableOptimizationOption)),
            {ProcessMode::New, Limits{otherCompilerLimits.timeoutSeconds, config.userLimits.memoryBytes}}));
  const OtherCompilers compilers = findOtherCompilers(context);
  for (const Compiler& compiler : compilers.unrelated)
    otherCompilerRuns.emplace_back(compiler.getDescription(), startTask([&context, compiler] {
                                     return buildWithOtherCompiler(context, compiler);
                                   }));

  ReproductionMatrix matrix;
  matrix.driverVersions = mapConcurrently(compilers.driverVersions, compilers.driverVersions.size(),
                                          [&](const Compiler& version) { return testDriverVersion(context, version); });
  if (!matrix.driverVersions.empty())
    matrix.driverVersions.insert(matrix.driverVersions.begin(), {config.compiler.getDescription(), "fails", "fails"});
  matrix.newProcessRuns = reproductionRate.takeResult();
  for (auto& [compilerName, run] : otherCompilerRuns)
    matrix.otherCompilers.emplace_back(compilerName, run.takeResult());
  return matrix;
}

} // namespace clreduce
