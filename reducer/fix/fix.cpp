#include "reducer/fix/fix.h"

#include "reducer/fix/patched_input.h"
#include "reducer/fix/workaround_files.h"
#include "reducer/store/saved_result.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce {
namespace {

/// Returns the configuration for testing rewrites of the original, which must pass every stage.
TestConfig makeFullPipelineConfig(const Reduction::PostProcessingContext& context) {
  // The search timeout is derived from the health-check kernel, which compiles faster than the original. A lower factor
  // would misreport slow compiles as hangs, and a higher factor would wait longer for each real hang.
  constexpr double timeoutFactor = 10;
  TestConfig config = context.baseline.config;
  if (config.lastStage != Stage::Run) {
    config.lastStage = std::min(context.settings.lastStage, Stage::Reload);
    if (config.processMode != ProcessMode::New) config.processMode = selectProcessModeForPassingJobs(config.compiler);
  }
  config.searchLimits = {
      config.failureModel->dependsOnTimeout()
          ? std::min(config.userLimits.timeoutSeconds, timeoutFactor * config.searchLimits.timeoutSeconds)
          : config.userLimits.timeoutSeconds,
      config.userLimits.memoryBytes};
  return config;
}

/// Returns the comment that is inserted above the changes of a patch for the failure of `context`.
std::string formatPatchComment(const FixContext& context) {
  const ExecutionResult& failure = context.baseline.failure;
  const std::string symptom = failure.kind == OutcomeKind::WrongResult
                                  ? "a wrong result"
                                  : fmt::format("{} in {}", getKindName(failure.kind), getStageName(failure.stage));
  const auto& device = context.result.device;
  std::string compiler = device ? device->driverVersion : "the offline compiler";
  if (device && !compiler.starts_with(device->platform)) compiler.insert(0, device->platform + " ");
  return "/* " +
         boost::replace_all_copy(fmt::format("Workaround for a bug of {}: {}.", compiler, symptom), "*/", "* /") +
         " */";
}

/// Reduces `patched`, a rewritten original that still fails, into a `bug-N` directory. Returns `std::nullopt` unless
/// the result is new to `reducedFingerprints`, to which it is then added.
std::optional<WorkaroundSearch::Bug> reduceRemainingFailure(const FixContext& context, const TestCase& patched,
                                                            std::set<uint64_t>& reducedFingerprints) {
  Settings reductionSettings = context.settings;
  reductionSettings.output = context.outputDirectory.getPath() / fmt::format("bug-{}", reducedFingerprints.size() + 1);
  reductionSettings.failureKinds.clear();
  reductionSettings.outputPattern = reductionSettings.signature = "";
  reductionSettings.force = true;
  if (context.baseline.failure.stage != Stage::Run)
    reductionSettings.lastStage = std::min(reductionSettings.lastStage, Stage::Reload);
  context.progress.printNote("The original still fails after the rewrite. Reducing the remaining failure.");
  std::optional<WorkaroundSearch::Bug> bug;
  try {
    Reduction reduction(context.scheduler, reductionSettings, Input{patched, context.input.name});
    reduction.shouldWriteReport = [&](const ReductionResult& reductionResult) {
      return !reducedFingerprints.contains(reductionResult.bestTestCase.computeFingerprint());
    };
    const ReductionResult& reductionResult = reduction.run();
    if (reductionResult.status != ReductionResult::Status::Complete)
      throw CancelledError{reductionResult.status == ReductionResult::Status::BudgetExhausted};
    reduction.runPostProcessing("", [&](const Reduction::PostProcessingContext& nestedContext) {
      if (!reducedFingerprints.insert(reductionResult.bestTestCase.computeFingerprint()).second) return;
      bug = {reductionResult.bestTestCase, nestedContext.baseline.config, reductionResult.failure.signature};
      context.result.summaryLines.emplace_back(
          "next bug", fmt::format("{} ({})", bug->signature, reductionSettings.output.string()));
      if (!reductionResult.privateData.empty())
        context.result.summaryLines.emplace_back("private", describePrivateData(reductionResult.privateData));
    });
  } catch (const GpuUnresponsiveError&) {
    throw;
  } catch (const Error& error) {
    context.progress.printNote(error.what());
  }
  if (!bug) OutputDirectory(reductionSettings.output, OutputDirectory::Purpose::Reduction).removeDirectory();
  return bug;
}

/// Searches for a workaround for the reduction in `context`, and saves it. Returns `std::nullopt` if none is found.
std::optional<FixedInput> searchWorkaround(const FixContext& context) {
  constexpr unsigned maxRejectedCount = 3; // Further rejected workarounds usually show the same bug.
  unsigned rejectedCount = 0;
  // Remove the output of an interrupted search.
  for (const char* prefix : {"workaround", "rejected-"}) context.outputDirectory.removeTrackedFiles(prefix);
  eraseNestedResults(context.outputDirectory.getPath(), {context.settings.input});
  const ExecutionResult& failure = context.baseline.failure;
  const TestCase& originalCase = context.baseline.initialTestCase;
  std::set<uint64_t> reducedFingerprints{context.result.bestTestCase.computeFingerprint()};
  std::map<uint64_t, WorkaroundVerification> verifications;
  WorkaroundSearch::Callbacks callbacks;
  callbacks.acceptWorkaround = [&](const Workaround& workaround) {
    const WorkaroundVerification& verification = verifications[workaround.preprocessed.computeFingerprint()] =
        WorkaroundVerification::verifyLaunches(context.settings, context.input, originalCase, workaround,
                                               context.frontend, context.runner.executor);
    if (verification.difference && rejectedCount < maxRejectedCount)
      saveRejectedWorkaround(workaround, *verification.difference, ++rejectedCount, context);
    return !verification.difference;
  };
  callbacks.reduceRemainingFailure = [&](const TestCase& patched) {
    return reduceRemainingFailure(context, patched, reducedFingerprints);
  };
  TestRunner testRunner(context.runner.executor, context.frontend, makeFullPipelineConfig(context));
  WorkaroundSearch search(context.frontend, testRunner, originalCase, context.settings.getEnabledPasses(),
                          formatPatchComment(context));
  const auto workaround =
      search.runSearch({context.result.bestTestCase, context.baseline.config, failure.signature}, callbacks);
  context.result.findingLines.clear(); // The result of this search supersedes the findings of findings.md.
  if (workaround)
    return saveWorkaround(*workaround, verifications.at(workaround->preprocessed.computeFingerprint()), context);
  std::string reason = "no semantics-preserving rewrite or build option avoids the failure";
  if (rejectedCount > 0) reason += " without causing a different failure";
  if (context.settings.command.find_first_of(";&|") != std::string::npos &&
      !context.settings.command.contains("{options}"))
    reason += ". Check that the options reach the compiler: put {options} after it in --command";
  context.result.summaryLines.emplace_back("no patch", reason);
  return std::nullopt;
}

/// Returns a reduction of `input`, or of the input of `settings` if `input` is empty. Resumes unfinished work if
/// possible.
std::unique_ptr<Reduction> openReduction(Scheduler& scheduler, Settings settings, const std::optional<Input>& input) {
  const auto savedResult = SavedResult::tryLoad(settings.output);
  if (settings.force && settings.input != "-" && savedResult && !savedResult->isComplete()) {
    try {
      settings.force = false;
      return std::make_unique<Reduction>(scheduler, settings, input);
    } catch (const Error&) { // The saved state belongs to a different input.
      settings.force = true;
    }
  }
  return std::make_unique<Reduction>(scheduler, settings, input);
}

} // namespace

FixResult findWorkaround(Scheduler& scheduler, Settings settings, const ResultDirectory& resultDirectory,
                         const EarlierFixes& earlierFixes) {
  std::optional<PatchedInput> patched;
  if (!earlierFixes.files.empty() || earlierFixes.sameBuild != nullptr)
    patched.emplace(readInput(settings), earlierFixes.files, settings.capture.program);
  if (earlierFixes.sameBuild != nullptr)
    patched->input.testCase = earlierFixes.sameBuild->optionChanges.applyToTestCase(patched->input.testCase);
  const bool isDerived = patched && patched->input.testCase.getText() != patched->unpatched.getText();
  const std::unique_ptr<Reduction> ownedReduction =
      openReduction(scheduler, settings, isDerived ? std::optional(patched->input) : std::nullopt);
  const std::map<std::string, ChangedFiles> earlierChanges =
      patched ? patched->changes : std::map<std::string, ChangedFiles>{};
  Reduction& reduction = *ownedReduction;
  reduction.hasPostProcessing = true;
  const ReductionResult& reductionResult = reduction.run();
  FixResult fix{reductionResult.status};
  if (reductionResult.status == ReductionResult::Status::Complete)
    reduction.runPostProcessing("looking for a workaround", [&](const Reduction::PostProcessingContext& context) {
      try {
        fix.workaround = searchWorkaround({context, resultDirectory, earlierFixes,
                                           patched ? patched->unpatched : context.input.testCase, earlierChanges});
      } catch (const CancelledError& stopped) { // Record the status, so that the same command resumes.
        fix.status = context.result.status =
            stopped.isBudgetExhausted ? ReductionResult::Status::BudgetExhausted : ReductionResult::Status::Interrupted;
      }
    });
  fix.summary = resultDirectory.replaceStagingPaths(reductionResult.formatSummary(reduction.getOutputPath()));
  return fix;
}

FixResult fixInput(Settings settings) {
  ResultDirectory resultDirectory(getOutputDirectory(settings), OutputDirectory::Purpose::Reduction, settings.force,
                                  {settings.input});
  settings.output = resultDirectory.getWorkingPath();
  Scheduler scheduler(getSchedulerCapacity(settings));
  FixResult fix = findWorkaround(scheduler, settings, resultDirectory);
  if (fix.status == ReductionResult::Status::Complete) resultDirectory.commitResult();
  if (resultDirectory.isStaged())
    fix.summary =
        fmt::format("Stopped before a new result was complete, so {} is unchanged. Run the same command to resume.\n",
                    resultDirectory.getFinalPath().string());
  fmt::print("{}", fix.summary);
  std::fflush(stdout);
  return fix;
}

} // namespace clreduce
