#include "reducer/reduce/launch_setup.h"

#include "common/build_options.h"
#include "common/sim.h"
#include "oracle/command_line.h"
#include "passes/frontend/launch_settings.h"
#include "reducer/input/captured.h"
#include "reducer/interestingness/reference_jobs.h"

namespace clreduce {

LaunchTestConfig createLaunchConfig(const Settings& settings, const Compiler& compiler, const CompilerLookup& lookup) {
  LaunchTestConfig launchConfig;
  if (settings.checksUndefinedBehavior) launchConfig.ubChecker = createOclgrindTarget(true, settings.usesSandbox);
  if (compiler.isGpu() && !settings.hasExplicitDevice)
    throw Error(ExitCode::UsageError,
                "kernels would run on {}, a GPU that you did not specify, and a miscompiled kernel can freeze its "
                "display. Specify it with --device to continue",
                compiler.getDescription());
  const auto& options = settings.referenceOptions;
  const std::string reference = settings.reference.empty() ? "oclgrind" : settings.reference;
  launchConfig.launchesReloadedBinary = reference == "source";
  const bool isSameDevice = launchConfig.launchesReloadedBinary || (settings.reference.empty() && options);
  launchConfig.comparesResults = settings.failureKinds.contains(OutcomeKind::WrongResult) || options ||
                                 !settings.reference.empty() ||
                                 (settings.failureKinds.empty() && findTargetByName("oclgrind"));
  const bool needsSeparateReference = isSameDevice || reference != "oclgrind" || options || !launchConfig.ubChecker;
  if (launchConfig.comparesResults && needsSeparateReference) {
    launchConfig.reference = isSameDevice ? compiler : lookup.queryCompiler(reference, reference == "oclgrind");
    launchConfig.referenceOptions = splitOptions(options.value_or(""));
    launchConfig.referenceDescription = launchConfig.launchesReloadedBinary ? "the program that is built from source"
                                                                            : launchConfig.reference->getDescription() +
                                                                                  (options ? " under " + *options : "");
  }
  launchConfig.tolerance = settings.tolerance;
  launchConfig.usesGpu = compiler.isGpu() || (launchConfig.reference && launchConfig.reference->isGpu());
  launchConfig.mayHangGpu = settings.failureKinds.contains(OutcomeKind::Hang);
  return launchConfig;
}

std::optional<TestCase> shrinkLaunchGeometry(TestRunner& runner, const TestCase& initialTestCase) {
  constexpr uint64_t maxUnchangedWorkItems = 4096; // Oclgrind runs 4096 work-items in about one second.
  const TestCase::Setting setting = initialTestCase.getSettings("launch").front();
  const auto [kernel, sizes] = splitSetting(setting);
  const Geometry fullGeometry = parseGeometry(splitString(sizes, " "));
  for (const uint64_t groupCount : {1, 16}) {
    Geometry smallGeometry = fullGeometry;
    for (size_t dimension = 0; dimension < 3; ++dimension)
      smallGeometry.global[dimension] =
          std::min(fullGeometry.global[dimension], (fullGeometry.local == Range{} ? 8 : fullGeometry.local[dimension]) *
                                                       (dimension == 0 ? groupCount : 1));
    if (computeVolume(fullGeometry.global) <= maxUnchangedWorkItems ||
        4 * computeVolume(smallGeometry.global) > computeVolume(fullGeometry.global))
      break;
    const Token& token = initialTestCase.getTokens()[setting.token];
    TestCase shrunkTestCase = initialTestCase.applyPatch(
        Patch(Edit{{{token.begin, token.end, formatGeometrySetting(kernel, smallGeometry)}}}));
    const ExecutionResult result = runner.runTestCaseOnce(shrunkTestCase);
    if (runner.config.criterion.matchesResult(result) && result.stage == Stage::Run &&
        result.kind != OutcomeKind::Error)
      return shrunkTestCase;
  }
  return std::nullopt;
}

void recordLaunchMeasurements(LaunchTestConfig& launchConfig, const ExecutionResult& failure, const Launch& launch) {
  launchConfig.deviceSeconds = std::min(failure.seconds, 1.0);
  (failure.differential.isPartiallyChecked ? launchConfig.partialUbCheckSeconds : launchConfig.ubCheckSeconds) =
      failure.differential.ubCheckSeconds;
  for (size_t argumentIndex = 0; argumentIndex < launch.arguments.size(); ++argumentIndex)
    launchConfig.argumentSizes[launch.kernel.parameters[argumentIndex].name] = launch.arguments[argumentIndex].size;
}

ExecutionResult checkProgramState(ExecutionResult result, const Input& input, const TestCase& testCase,
                                  FrontendClient& frontend) {
  const auto launchSettings = testCase.getSettings("launch");
  if (result.isFailure() || input.capturedProgramDirectory.empty() || !input.launch || launchSettings.empty())
    return result;
  const std::string kernelName = splitSetting(launchSettings.front()).first;
  const CapturedProgram program = CapturedProgram::load(input.capturedProgramDirectory);
  const auto launch = program.launches.find(kernelName);
  const auto usesProgramState = [&](const Kernel& kernel) {
    return kernel.name == kernelName && kernel.usesProgramState;
  };
  if (launch == program.launches.end() || !launch->second.followsEarlierLaunch ||
      std::ranges::none_of(requireResponse(frontend.sendRequest(testCase, KernelsRequest{}), "list the kernels"),
                           usesProgramState))
    return result;
  const std::string reason =
      fmt::format("the kernel {} uses program-scope variables, and the capture lacks the values that earlier launches "
                  "left in them. With their initial values it does not reproduce a compiler bug",
                  kernelName);
  ExecutionResult inconclusive = createInvalidTestResult(InvalidTestReason::NothingCompared, reason);
  inconclusive.devices = std::move(result.devices);
  return inconclusive;
}

} // namespace clreduce
