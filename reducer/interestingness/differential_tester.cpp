#include "reducer/interestingness/differential_tester.h"

#include "reducer/interestingness/reference_jobs.h"

#include <mutex>

namespace clreduce {
namespace {

/// Returns `testCase` with the `-cl-` options that the environment `variables` add to each build, because these options
/// change the results that a kernel may compute.
TestCase addEnvironmentOptions(const TestCase& testCase, const Environment& variables) {
  std::string options;
  for (const auto& [name, value] : variables)
    for (const std::string& option : splitString(value, " "))
      if (option.starts_with("-cl-")) options += TestCase::encodeOption(option);
  return options.empty() ? testCase : testCase.replaceText(options + testCase.getText());
}

} // namespace

/// Returns true if the check for undefined behaviour precedes the launch. On a CPU the check is deferred until a
/// candidate fails, unless `ubCheckSeconds_` is below `deviceSeconds` (by the factor `minFilterSpeedup` if the check
/// does not also compute the expected results).
bool DifferentialTester::shouldCheckUbFirst() const {
  // About a third of all candidates have undefined behaviour, so a filter must be three times faster than the launch.
  constexpr double minFilterSpeedup = 3;
  return launchConfig_.usesGpu || !launchConfig_.deviceSeconds ||
         ubCheckSeconds_.value_or(HUGE_VAL) *
                 (launchConfig_.comparesResults && !launchConfig_.reference ? 1 : minFilterSpeedup) <
             *launchConfig_.deviceSeconds;
}

ExecutionResult DifferentialTester::testLaunch(TestCase testCase, Job job, bool isFinal) {
  if (!job.launch)
    return createInvalidTestResult(InvalidTestReason::UndefinedBehavior,
                                   "the launch does not match the kernel's signature");
  job.launchesReloadedProgram = launchConfig_.launchesReloadedBinary;
  testCase = addEnvironmentOptions(testCase, config_.compiler.target.variables);
  const auto checkUndefinedBehavior = [&](bool requiresFullCheck) {
    return ubChecker_.checkLaunch(testCase, job.launch, isFinal ? std::nullopt : ubCheckSeconds_,
                                  requiresFullCheck || isFinal || launchConfig_.usesGpu);
  };
  std::optional<ExecutionResult> ubCheck;
  if (shouldCheckUbFirst()) ubCheck = checkUndefinedBehavior(false);
  if (ubCheck && ubCheck->kind != OutcomeKind::Pass) return std::move(*ubCheck);

  ExecutionResult result = runOnDevice(config_.compiler, job);
  if (result.kind == OutcomeKind::Pass && launchConfig_.comparesResults) {
    if (!launchConfig_.reference && (!ubCheck || ubCheck->differential.isPartiallyChecked))
      ubCheck = checkUndefinedBehavior(true);
    ExecutionResult expected = launchConfig_.reference ? runReference(testCase, job) : *ubCheck;
    if (expected.kind != OutcomeKind::Pass) return expected;
    result = compareWithReference(testCase, job, std::move(result), std::move(expected));
  }
  if (!result.isFailure() || result.stage != Stage::Run) return result;
  if (!ubCheck) ubCheck = checkUndefinedBehavior(false);
  if (ubCheck->kind != OutcomeKind::Pass) return std::move(*ubCheck);
  if (launchConfig_.ubChecker) result.differential.ubCheckSeconds = ubCheck->seconds;
  result.differential.isPartiallyChecked = ubCheck->differential.isPartiallyChecked;
  return result;
}

/// Runs `job` on `compiler`. Launches on a GPU are serialized, and throw `GpuUnresponsiveError` once the GPU has hung.
ExecutionResult DifferentialTester::runOnDevice(const Compiler& compiler, Job job) {
  if (!compiler.isGpu()) return executor_.execute(compiler.target, std::move(job));
  GpuAccess& gpu = executor_.getGpuAccess();
  const std::scoped_lock lock(gpu.mutex);
  if (gpu.error) std::rethrow_exception(gpu.error);
  ExecutionResult result = executor_.execute(compiler.target, std::move(job));
  if (result.kind == OutcomeKind::Pass ||
      (result.stage != Stage::Run && result.kind != OutcomeKind::InfrastructureError))
    return result;
  Job healthCheck = createHealthCheckJob(Stage::Run);
  healthCheck.limits = config_.userLimits;
  if (result.kind == OutcomeKind::Hang && !launchConfig_.mayHangGpu)
    gpu.error = std::make_exception_ptr(
        GpuUnresponsiveError(ExitCode::OracleUnavailable,
                             "a launch did not terminate on {}, so clreduce stops. Check the GPU, then run the same "
                             "command to resume after that kernel. --until hang reduces such hangs",
                             compiler.getDescription()));
  else if ((executor_.execute(compiler.target, healthCheck)).kind != OutcomeKind::Pass)
    gpu.error = std::make_exception_ptr(GpuUnresponsiveError(
        ExitCode::OracleUnavailable,
        "{} no longer runs the health-check kernel, so clreduce stops. Check the GPU, then run the "
        "same command to resume",
        compiler.getDescription()));
  if (gpu.error) std::rethrow_exception(gpu.error);
  return result;
}

ExecutionResult DifferentialTester::runReference(const TestCase& testCase, Job job) {
  const DeviceInfo& reference = *launchConfig_.reference->device;
  job.launchesReloadedProgram = false;
  job.limits = config_.userLimits;
  job.processMode = ProcessMode::Reused;
  if (reference.getFullName() != config_.compiler.device->getFullName())
    if (const auto sources = frontend_.instrumentTestCase(testCase); sources && !sources->uncheckedText.empty())
      job = createReferenceJob(sources->uncheckedText, job, reference.type == "simulator");
  job.options.insert(job.options.end(), launchConfig_.referenceOptions.begin(), launchConfig_.referenceOptions.end());
  ExecutionResult result = runOnDevice(*launchConfig_.reference, std::move(job));
  if (result.kind == OutcomeKind::Pass && (reference.type != "simulator" || !parseOclgrindError(result))) return result;
  return createInvalidTestResult(
      InvalidTestReason::ReferenceFailed,
      fmt::format("the reference fails on the test case ({}). Choose a different reference with --reference.\n{}",
                  result.isFailure() ? result.signature : "no result", formatOutputExcerpt(result.output)));
}

ExecutionResult DifferentialTester::compareWithReference(const TestCase& testCase, const Job& job,
                                                         ExecutionResult actual, ExecutionResult expected) {
  ResultComparator comparator(*job.launch, expected.launchOutputs, launchConfig_.tolerance);
  ResultComparison comparison = comparator.compare(actual.launchOutputs);
  if (!comparison.isMatch()) {
    Job baseJob = job;
    // A variation may run the work-items sequentially, which is slow.
    baseJob.limits.timeoutSeconds = std::max(5.0, 50 * expected.seconds);
    runVariations(testCase, baseJob, comparator);
    comparison = comparator.compare(actual.launchOutputs);
  }
  if (comparison.isInconclusive())
    return createInvalidTestResult(
        InvalidTestReason::NothingCompared,
        fmt::format(
            "its results differ from those of {}, but none of them can be compared. Excluded from the comparison: {}",
            launchConfig_.referenceDescription,
            comparison.exclusions.empty() ? "unions, pointers and padding" : comparison.exclusions));
  actual.differential.excludedOutputs = comparison.exclusions;
  actual.output = "agrees with " + launchConfig_.referenceDescription;
  if (!actual.differential.excludedOutputs.empty())
    actual.output +=
        " in all results that OpenCL specifies. Excluded from the comparison: " + actual.differential.excludedOutputs;
  else if (comparison.toleratedValueCount > 0)
    actual.output += fmt::format(" except for rounding: {} values differ within the tolerance, which --tolerance sets",
                                 comparison.toleratedValueCount);
  if (comparison.isMatch()) return actual;
  actual.kind = OutcomeKind::WrongResult;
  using Mismatch = DifferentialTestDetails::Mismatch;
  actual.differential.mismatch = comparison.wrongValueCount > 0 ? Mismatch::Values : Mismatch::PrintfOutput;
  actual.signature = fmt::format("wrong in run: {}", comparison.wrongValueCount > 0 ? "values" : "printed text");
  actual.output = joinStrings(comparison.examples, "\n");
  actual.differential.tolerances = std::move(comparison.tolerances);
  actual.differential.expectedOutputs = std::move(expected.launchOutputs);
  return actual;
}

/// Runs the reference under each variation of `testCase`, and adds the results to `comparator`. Returns false if a
/// variation cannot be generated or the printf calls cannot be delimited.
bool DifferentialTester::runVariations(const TestCase& testCase, const Job& baseJob, ResultComparator& comparator) {
  const bool runsOnReference = launchConfig_.reference && !launchConfig_.reference->isGpu();
  const Target target = runsOnReference ? launchConfig_.reference->target
                                        : createOclgrindTarget(false, config_.compiler.target.isSandboxed);
  const auto response = frontend_.instrumentTestCase(testCase);
  if (!response || response->uncheckedText.empty())
    return comparator.excludeAllResults(NondeterminismSource::Rounding), false;
  const InstrumentedSources& instrumented = *response;
  for (const SourceVariant& variation : instrumented.variants)
    if (variation.runCount == 0) return comparator.excludeAllResults(variation.nondeterminism), false;
  std::vector<std::pair<NondeterminismSource, Task<ExecutionResult>>> variationRuns;
  const bool isSimulated = !runsOnReference || launchConfig_.reference->device->type == "simulator";
  const auto hasSucceeded = [](const ExecutionResult& variationRun) {
    return variationRun.kind == OutcomeKind::Pass && !variationRun.output.contains("FATAL ERROR");
  };
  for (auto& [source, job] : createVariationJobs(instrumented, baseJob, isSimulated))
    variationRuns.emplace_back(source, executor_.submit(target, std::move(job)));
  if (!instrumented.printfDelimitedText.empty()) {
    const ExecutionResult delimitedResult =
        executor_.execute(target, createReferenceJob(instrumented.printfDelimitedText, baseJob, isSimulated));
    if (!hasSucceeded(delimitedResult)) return comparator.excludeAllResults(NondeterminismSource::WorkItemOrder), false;
    comparator.setPrintfCalls(delimitedResult.launchOutputs.printfOutput);
  }
  for (auto& [source, variationRun] : variationRuns) {
    const ExecutionResult variationResult = variationRun.takeResult();
    hasSucceeded(variationResult) ? comparator.addVariationResults(source, variationResult.launchOutputs)
                                  : comparator.excludeAllResults(source);
  }
  return true;
}

} // namespace clreduce
