// `clreduce fix -- PROGRAM`: captures the program, searches for a workaround for each failure, and reruns the program
// until its builds pass and its launches agree with the reference.
#include "common/async/event_loop.h"
#include "common/clock.h"
#include "common/shell_words.h"
#include "reducer/fix/fix.h"
#include "reducer/fix/launch_comparator.h"
#include "reducer/fix/patched_input.h"
#include "reducer/fix/workaround_verification.h"
#include "reducer/input/captured.h"
#include "reducer/input/resources.h"
#include "reducer/reduce/application.h"
#include "reducer/reduce/preflight.h"

namespace clreduce {
namespace {

constexpr const char* programStateName = "state/fix.json";
constexpr const char* programProgressName = "state/progress";
/// The format tag in the invocation digest, which invalidates a file with another layout of `ProgramProgress`.
constexpr const char* programProgressFormat = "progress format 2";

/// The saved state from which an interrupted `fix` resumes.
struct ProgramProgress {
  std::string invocationDigest;
  unsigned runNumber = 1;
  /// The digests of the finished attempts. The Nth attempt is stored in `fix-N`.
  std::vector<std::string> attemptDigests{};
  ChangedFiles files{};                      ///< The combined changes of all workarounds.
  std::map<std::string, FixedInput> fixes{}; ///< The workarounds, keyed by build digest.

  template <class Archive> void serialize(Archive& archive) {
    archive(invocationDigest, runNumber, attemptDigests, files, fixes);
  }
};

/// The result of one run of the program.
struct ProgramRun {
  int waitStatus = 0;
  /// The descriptions of failed builds and of launches with differing results.
  std::vector<std::string> failures{};
  std::vector<std::string> notCompared{}; ///< The launches that were not compared, each with the reason.
  unsigned agreeingCount = 0;
  bool hasFailedBuild = false;

  bool hasSucceeded() const { return waitStatus == 0 && failures.empty(); }
};

/// Returns a digest of the build `capturedProgram`, stored in `directory`, that is stable across runs of the program.
std::string computeBuildDigest(const fs::path& directory, const CapturedProgram& capturedProgram) {
  std::string identity = capturedProgram.device + capturedProgram.linkOptions.value_or("");
  std::multiset<std::string> headerDigests;
  std::error_code ignoredError;
  for (const CapturedProgram::Unit& unit : capturedProgram.units) {
    identity += readFile(directory / unit.file) + unit.options;
    for (const std::string& name :
         {std::string("files"), unit.headerDirectory.empty() ? "files" : unit.headerDirectory})
      for (const auto& entry : fs::recursive_directory_iterator(directory / name, ignoredError))
        if (entry.is_regular_file() && entry.path().filename() != ".folder")
          headerDigests.insert(computeDigest(readFile(entry)));
  }
  return computeDigest(identity + joinStrings({headerDigests.begin(), headerDigests.end()}));
}

/// Finds and accumulates the workarounds for all kernels of one application.
class ProgramFixer {
public:
  ProgramFixer(const Settings& settings, const ResultDirectory& resultDirectory, OutputDirectory& directory,
               ProgramProgress progress)
      : settings_(settings), resultDirectory_(resultDirectory), directory_(directory), progress_(std::move(progress)) {}

  /// Reruns the program until a run yields no new workaround, and returns the result of that run.
  ProgramRun runUntilFixpoint() {
    constexpr unsigned maxRunCount = 64; // Each run fixes at least one more kernel.
    const bool mayLaunch = !settings_.hasExplicitStage || settings_.lastStage == Stage::Run;
    // Capturing launches slows the program, so it is enabled only after all builds pass.
    for (bool savesLaunches = false;; ++progress_.runNumber) {
      saveProgress();
      const size_t earlierAttemptCount = progress_.attemptDigests.size();
      hasNewFix_ = false;
      OutputDirectory capture(directory_.getPath() / fmt::format("capture-{}", progress_.runNumber),
                              OutputDirectory::Purpose::Capture);
      ProgramRun run = runProgram(capture, savesLaunches);
      if (progress_.attemptDigests.size() == earlierAttemptCount && run.failures.empty()) capture.removeDirectory();
      if (hasNewFix_ && progress_.runNumber < maxRunCount) continue;
      if (run.hasFailedBuild || !mayLaunch || std::exchange(savesLaunches, true) || !wasLaunched_) return run;
    }
  }

  bool hasFixes() const { return !progress_.fixes.empty(); }

  /// Returns the summary lines that describe the changes to the user's sources and build options.
  std::string describePatch() const {
    std::string text;
    for (const auto& [buildDigest, fix] : progress_.fixes)
      if (const std::string options = readFileOrEmpty(fs::path(fix.directory) / "workaround.options"); !options.empty())
        text += fmt::format("  build    without exec, the source of {} requires the options {}",
                            resultDirectory_.replaceStagingPaths(fix.directory), options);
    if (progress_.files.empty()) return text;
    text += fmt::format("  patch    {}  ({})\n",
                        PatchFile(progress_.files).getCommand(resultDirectory_.getFinalPath() / "workaround.patch"),
                        joinStrings(getRewrites(), ", "));
    for (const auto& [path, file] : progress_.files)
      if (path.starts_with((fs::weakly_canonical(fs::absolute(resultDirectory_.getFinalPath())) / "").string()))
        text += fmt::format(
            "  copy     no source file matches the captured copy {}, so the patch changes only that copy\n", path);
    return text;
  }

private:
  /// Runs the program once, captures it into `capture`, and attempts to fix each failure. Also captures and compares
  /// launches if `savesLaunches` is true.
  ProgramRun runProgram(OutputDirectory& capture, bool savesLaunches) {
    // This budget covers all launches of a program that reports no failure.
    constexpr double maxOptionalLaunchSeconds = 30;
    Settings inputSettings = settings_;
    inputSettings.force = true;
    inputSettings.capture.launchBytes = savesLaunches ? maxArgumentBytes : 0;
    ProgramRun run{
        captureApplication(capture, inputSettings, {{sourceOverridesVariable, fs::absolute(directory_.getPath())}})};
    throwIfCancelled();
    const std::vector<fs::path> capturePaths = listCapturedPrograms(capture.getPath());
    if (capturePaths.empty()) {
      capture.removeDirectory();
      throw Error(ExitCode::NotFailing,
                  "the program built no OpenCL program. Check that it finds its device, and disable its binary cache");
    }
    const bool isOptional = run.waitStatus == 0 && !settings_.failureKinds.contains(OutcomeKind::WrongResult);
    launchDeadline_ = isOptional ? getMonotonicSeconds() + maxOptionalLaunchSeconds : HUGE_VAL;
    std::set<std::string> changedBuilds;
    for (const fs::path& path : capturePaths) {
      const CapturedProgram capturedProgram = CapturedProgram::load(path);
      const std::string buildDigest = computeBuildDigest(path, capturedProgram);
      const bool failsInLaunch = hasFailed(capturedProgram) && capturedProgram.lastCall == stageApiCalls.back();
      wasLaunched_ = wasLaunched_ || capturedProgram.wasLaunched || failsInLaunch;
      if (hasFailed(capturedProgram))
        run.failures.push_back(
            fmt::format("{} of {} fails", capturedProgram.lastCall, resultDirectory_.replaceStagingPaths(path)));
      run.hasFailedBuild = run.hasFailedBuild || (hasFailed(capturedProgram) && !failsInLaunch);
      if (hasFailed(capturedProgram) && !progress_.fixes.contains(buildDigest)) attemptFix(path, buildDigest, "");
      for (const auto& [kernel, launch] : capturedProgram.launches)
        if (!changedBuilds.contains(buildDigest) && hasDifferingLaunch(path, buildDigest, kernel, run) &&
            attemptFix(path, buildDigest, kernel))
          changedBuilds.insert(buildDigest); // The other launches of this build used the previous source.
    }
    if (run.failures.empty() &&
        std::exchange(verifiedAttemptCount_, progress_.attemptDigests.size()) != progress_.attemptDigests.size())
      for (const fs::path& path : capturePaths) verifyPatch(path, run);
    return run;
  }

  /// Builds the program in `capturePath` with the combined patch, and adds any failure to `run`. This is necessary
  /// because `exec` applies only the build's own workaround.
  void verifyPatch(const fs::path& capturePath, ProgramRun& run) {
    const CapturedProgram capturedProgram = CapturedProgram::load(capturePath);
    if (capturedProgram.inputKind != ProgramInputKind::Source || progress_.files.empty()) return;
    Settings inputSettings = getInputSettings(capturePath, "");
    inputSettings.lastStage = std::min(inputSettings.lastStage, Stage::Build);
    PatchedInput patched(readInput(inputSettings), progress_.files, settings_.capture.program);
    // The patch already contains the captured copy of a generated source, under its path from an earlier run.
    for (const auto& [name, copies] : patched.changes)
      for (const auto& [path, file] : copies)
        if (!path.starts_with(fs::canonical(capturePath).string())) progress_.files.emplace(path, file);
    saveProgress();
    if (patched.changes.empty()) return;
    if (const FixedInput* fix = findFix(computeBuildDigest(capturePath, capturedProgram)))
      patched.input.testCase = fix->optionChanges.applyToTestCase(patched.input.testCase);
    FrontendClient frontend(scheduler_.getFrontendPool());
    Preflight preflight(inputSettings, patched.input, frontend, executor_);
    const ExecutionResult executionResult = preflight.runInNewProcess(preflight.createInitialTestCase());
    if (executionResult.isFailure())
      run.failures.push_back(fmt::format("{} works under exec, but fails with workaround.patch: {}",
                                         resultDirectory_.replaceStagingPaths(capturePath), executionResult.signature));
    run.hasFailedBuild = run.hasFailedBuild || !run.failures.empty();
  }

  Settings getInputSettings(const fs::path& capturePath, const std::string& kernel) const {
    Settings inputSettings = settings_;
    inputSettings.input = capturePath;
    inputSettings.run.kernel = kernel;
    if (!kernel.empty()) inputSettings.lastStage = Stage::Run;
    return inputSettings;
  }

  const FixedInput* findFix(const std::string& buildDigest) const {
    const auto found = progress_.fixes.find(buildDigest);
    return found != progress_.fixes.end() ? &found->second : nullptr;
  }

  /// Replays the last launch of `kernel`, with the workaround for `buildDigest` if there is one, and records the
  /// comparison in `run`. Returns true if the results differ from the reference.
  bool hasDifferingLaunch(const fs::path& capturePath, const std::string& buildDigest, const std::string& kernel,
                          ProgramRun& run) {
    using Result = LaunchComparison::Result;
    LaunchComparison comparison{Result::NotCompared, "the time budget for launches was exhausted"};
    try {
      if (getMonotonicSeconds() < launchDeadline_) {
        Settings inputSettings = getInputSettings(capturePath, kernel);
        Input input = readInput(inputSettings);
        FrontendClient frontend(scheduler_.getFrontendPool());
        const TestCase original = Preflight(inputSettings, input, frontend, executor_).createInitialTestCase();
        const FixedInput* fix = findFix(buildDigest);
        const auto launchSource = std::isinf(launchDeadline_) ? LaunchSource::UserProvided : LaunchSource::Optional;
        comparison =
            LaunchComparator(inputSettings, original, launchSource, frontend, executor_)
                .compareLaunch(original,
                               fix != nullptr ? replaceLaunch(TestCase(fix->preprocessedCase), original) : original,
                               fs::path(input.name).filename());
        if (const ExecutionResult replay = checkProgramState({.kind = OutcomeKind::Pass}, input, original, frontend);
            replay.kind != OutcomeKind::Pass && comparison.result != Result::Differs)
          comparison = {Result::NotCompared, replay.output};
      }
    } catch (const GpuUnresponsiveError&) {
      throw;
    } catch (const Error& error) {
      comparison.description = error.what();
    }
    if (comparison.result == Result::Agrees) ++run.agreeingCount;
    if (comparison.result == Result::NotCompared) run.notCompared.push_back(kernel + ": " + comparison.description);
    if (comparison.result == Result::Differs)
      run.failures.push_back(fmt::format("the launch of {} in {} fails with {}", kernel,
                                         resultDirectory_.replaceStagingPaths(capturePath), comparison.description));
    return comparison.result == Result::Differs;
  }

  /// Searches for a workaround with the earlier workarounds applied. The result has no changed files if the existing
  /// patch already fixes this build.
  FixResult findIncrementalWorkaround(const Settings& settings, const FixedInput* baseFix) {
    try {
      return findWorkaround(scheduler_, settings, resultDirectory_, {progress_.files, baseFix});
    } catch (const InputPassesError&) {
      if (progress_.files.empty() || baseFix != nullptr) throw;
    }
    FixResult fix = findWorkaround(scheduler_, settings, resultDirectory_);
    if (fix.workaround) fix.workaround->files.clear();
    return fix;
  }

  /// Searches for a workaround for the build in `capturePath`, or for the launch of `kernel` if that is not empty. Each
  /// combination of build, kernel and existing workaround is attempted once. Returns true if a workaround is found.
  bool attemptFix(const fs::path& capturePath, const std::string& buildDigest, const std::string& kernel) {
    const FixedInput* baseFix = findFix(buildDigest);
    const std::string attemptDigest =
        computeDigest(buildDigest + kernel + (baseFix != nullptr ? baseFix->preprocessedCase : ""));
    if (std::ranges::contains(progress_.attemptDigests, attemptDigest)) return false;
    Settings inputSettings = getInputSettings(capturePath, kernel);
    inputSettings.output = directory_.getPath() / fmt::format("fix-{}", progress_.attemptDigests.size() + 1);
    inputSettings.force = true;
    FixResult fix;
    try {
      fix = findIncrementalWorkaround(inputSettings, baseFix);
    } catch (const GpuUnresponsiveError&) {
      throw;
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n",
                 resultDirectory_.replaceStagingPaths(fmt::format("{}: {}", capturePath.string(), error.what())));
    }
    fmt::print("{}", fix.summary);
    std::fflush(stdout);
    if (fix.status != ReductionResult::Status::Complete)
      throw CancelledError{fix.status == ReductionResult::Status::BudgetExhausted};
    progress_.attemptDigests.push_back(attemptDigest);
    if (fix.workaround) {
      for (auto& [path, file] : std::exchange(fix.workaround->files, {})) progress_.files[path] = std::move(file);
      progress_.fixes[buildDigest] = *fix.workaround;
    }
    hasNewFix_ = hasNewFix_ || fix.workaround;
    saveProgress();
    return fix.workaround.has_value();
  }

  std::vector<std::string> getRewrites() const {
    std::set<std::string> rewrites;
    for (const auto& [buildDigest, fix] : progress_.fixes) rewrites.insert(fix.rewrites.begin(), fix.rewrites.end());
    return {rewrites.begin(), rewrites.end()};
  }

  void saveProgress() {
    std::vector<SourceOverride> overrides;
    std::set<std::string> names;
    bool wasRun = true;
    for (const auto& [buildDigest, fix] : progress_.fixes) {
      const fs::path name = fs::path(fix.directory).filename();
      for (const SourceOverride& sourceOverride : SourceOverride::load(fix.directory))
        overrides.emplace_back(sourceOverride).file = name / sourceOverride.file;
      names.insert(name);
      wasRun = wasRun && fix.wasRun;
    }
    directory_.saveFile(programProgressName, encode(progress_));
    directory_.saveFile(SourceOverride::fileName, SourceOverride::formatJson(overrides));
    if (!hasFixes()) return;
    if (!progress_.files.empty()) directory_.saveFile("workaround.patch", PatchFile(progress_.files).getText());
    directory_.saveJson("result.json",
                        {{"format", 1},
                         {"fixes", names},
                         {"workaround", {{"rewrites", getRewrites()}, {"checked", wasRun ? "run" : "build"}}}});
  }

  const Settings& settings_;
  const ResultDirectory& resultDirectory_;
  OutputDirectory& directory_;
  ProgramProgress progress_;
  Scheduler scheduler_{getSchedulerCapacity(settings_)};
  SchedulerClient executor_{scheduler_};
  double launchDeadline_ = HUGE_VAL;
  size_t verifiedAttemptCount_ = 0;
  bool hasNewFix_ = false; ///< True if the current run produced a workaround.
  bool wasLaunched_ = false;
};

/// Returns the saved progress of an unfinished `fix` with the same `settings`. If there is none, clears `directory` and
/// returns the initial state.
ProgramProgress loadOrInitializeProgress(const Settings& settings, OutputDirectory& directory) {
  const std::vector<std::string>& program = settings.capture.program;
  const std::string invocationDigest =
      computeDigest(programProgressFormat + settings.computeIdentity() + encode(program) + fs::current_path().string() +
                    directory.getPath().string() + CLREDUCE_VERSION);
  auto saved = decode<ProgramProgress>(readFileOrEmpty(directory.getPath() / programProgressName));
  if (saved && saved->invocationDigest == invocationDigest) {
    fmt::print(stderr, "Resuming with the {} workarounds of the earlier run.\n", saved->fixes.size());
    return std::move(*saved);
  }
  if (!settings.force && fs::exists(directory.getPath() / "result.json"))
    throw Error(ExitCode::UsageError,
                "{} contains an earlier result. Replace it with --force, or specify another directory with -o",
                directory.getPath().string());
  directory.open();
  eraseNestedResults(directory.getPath(), {program.begin(), program.end()});
  directory.removeTrackedFiles();
  directory.saveJson(programStateName, {{"format", 1}});
  return {invocationDigest};
}

std::string describeRun(const ProgramRun& run) {
  std::string text;
  for (const std::string& failure : run.failures) text += fmt::format("  fails    {}\n", failure);
  if (!run.failures.empty()) return text;
  text = "  checked  all builds pass";
  if (run.agreeingCount > 0)
    text += fmt::format(", and the last launches of {} kernels agree with the reference", run.agreeingCount);
  return text + (run.notCompared.empty()
                     ? "\n"
                     : fmt::format(". Launches were NOT compared ({})\n", summarizeReasons(run.notCompared)));
}

} // namespace

ExitCode fixProgram(const Settings& settings) {
  const std::vector<std::string>& program = settings.capture.program;
  const std::set<fs::path> inputs(program.begin(), program.end());
  ResultDirectory resultDirectory(
      settings.output.empty() ? fs::path(fs::path(program.front()).filename().string() + ".fixed") : settings.output,
      OutputDirectory::Purpose::ProgramFix, settings.force, inputs);
  ProgramRun run;
  std::string patchDescription;
  bool hasFixes = false;
  {
    OutputDirectory directory(resultDirectory.getWorkingPath(), OutputDirectory::Purpose::ProgramFix, inputs);
    ProgramFixer fixer(settings, resultDirectory, directory, loadOrInitializeProgress(settings, directory));
    run = fixer.runUntilFixpoint();
    hasFixes = fixer.hasFixes();
    patchDescription = fixer.describePatch();
    directory.removeTrackedFiles(programProgressName);
  }
  hasFixes ? resultDirectory.commitResult() : resultDirectory.discardResult();
  std::vector<std::string> quotedArguments;
  for (const std::string& argument : program) quotedArguments.push_back(quoteForShell(argument));
  if (hasFixes)
    fmt::print("\n{} Run it with:\n  clreduce exec {} -- {}\n",
               run.hasSucceeded() ? "The program now works." : "The program gets further, but still fails.",
               quoteForShell(resultDirectory.getFinalPath().string()), joinStrings(quotedArguments));
  else
    fmt::print("\n{}\n", run.hasSucceeded() ? "The program works unmodified, so there is nothing to fix."
                                            : "The program fails, and no workaround was found.");
  if (resultDirectory.isStaged())
    fmt::print("The earlier result in {} is unchanged.\n", resultDirectory.getFinalPath().string());
  else
    fmt::print("{}{}", patchDescription, describeRun(run));
  return run.hasSucceeded() && hasFixes ? ExitCode::Success : ExitCode::NotFailing;
}

} // namespace clreduce
