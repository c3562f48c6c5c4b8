#include "reducer/store/reduction_store.h"

#include "common/async/event_loop.h"
#include "common/sim.h"
#include "passes/frontend/language.h"
#include "passes/frontend/launch_settings.h"
#include "reducer/input/launch.h"
#include "reducer/store/migration.h"

#include <nlohmann/json.hpp>

namespace clreduce {

namespace {

constexpr const char* stateFileName = "state/state.json";
constexpr const char* inheritedTestCaseFileName = "state/start";
constexpr const char* resultCacheFileName = "state/verdicts";

OutputDirectory createReductionDirectory(const Settings& settings, const Input& input) {
  std::set<fs::path> inputs = collectInputFiles(settings, input);
  inputs.insert(settings.otherInputs.begin(), settings.otherInputs.end());
  return {getOutputDirectory(settings), OutputDirectory::Purpose::Reduction, inputs};
}

/// The content of `inheritedTestCaseFileName`: the text and the argument data.
using SerializedTestCase = std::pair<std::string, std::map<uint32_t, std::string>>;

TestCase readReducedTestCase(const SavedResult& savedResult, FrontendClient& frontend) {
  Settings savedSettings;
  savedSettings.input = savedResult.getReducedPath();
  savedSettings.buildOptions = savedResult.getBuildOptions();
  const Input savedInput = readInput(savedSettings);
  const TestCase withIncludes = frontend.embedHeaders(savedInput.testCase);
  return savedInput.launch
             ? addLaunchSettings(withIncludes,
                                 chooseLaunch(requireResponse(frontend.sendRequest(withIncludes, KernelsRequest{}),
                                                              "list the kernels"),
                                              savedInput, {}))
             : withIncludes;
}

} // namespace

fs::path getOutputDirectory(const Settings& settings) {
  if (!settings.output.empty()) return settings.output;
  const fs::path input = settings.input.has_filename() ? settings.input : settings.input.parent_path();
  return (input == "-" ? "stdin" : input.stem().string()) +
         (settings.action == Settings::Action::Fix ? ".fixed" : ".reduced");
}

std::string formatLaunchFile(FrontendClient& frontend, const TestCase& testCase, const std::string& program) {
  if (testCase.getSettings("launch").empty()) return "";
  const auto kernels = frontend.sendRequest(testCase, KernelsRequest{});
  const auto launch = kernels ? buildLaunch(testCase, *kernels) : std::nullopt;
  return launch ? formatSimFile(*launch, program) : "";
}

ReductionStore::ReductionStore(const Settings& settings, const Input& input, FrontendClient& frontend)
    : settings_(settings), input_(input), frontend_(frontend), directory_(createReductionDirectory(settings, input)) {
  const std::string path = directory_.getPath();
  for (const char* name : {"reduced.cl", "reduced.sim", "reduced.spv", "reduced.spvasm", "result.json", "original"})
    directory_.requireReplaceable(name);
  if (settings.action == Settings::Action::Fix)
    for (const char* name : {"workaround.patch", "workaround.options"}) directory_.requireReplaceable(name);
  if (settings.writesReport)
    for (const char* name : {"report", "findings.md"}) directory_.requireReplaceable(name);
  const auto savedResult = SavedResult::tryLoad(directory_.getPath());
  if (settings.force || !savedResult) return;
  const auto state = readState();
  if (state.empty() || savedResult->isComplete())
    throw Error(ExitCode::UsageError,
                "{} contains an earlier result. Replace it with --force, or specify a different directory with -o",
                path);
  if (state.value("format", 0) > currentStateFormat)
    throw Error(ExitCode::UsageError, "{} was written by a newer clreduce. Upgrade, or restart with --force", path);
  if (state.value("call", "") != computeInvocationHash(settings, input.testCase))
    throw Error(ExitCode::UsageError,
                "{} contains an unfinished reduction, and the input or the options have changed since. Restart with "
                "--force, or specify a different directory with -o",
                path);
}

std::string computeInvocationHash(const ReductionOptions& options, const TestCase& input) {
  return computeDigest(options.computeIdentity() + input.getText());
}

nlohmann::ordered_json ReductionStore::readState() const {
  return migrateReductionState(readJsonObjectOrEmpty(directory_.getPath() / stateFileName), settings_, input_.testCase);
}

std::string ReductionStore::computeEnvironmentHash(const TestCase& initialTestCase, const Compiler& compiler,
                                                   const std::string& signature) {
  std::string text = compiler.computeFingerprint() + signature + initialTestCase.getText();
  for (const Edit& preprocessEdit : getEditsOrNone(frontend_.runPassWithoutAst(initialTestCase, "flatten")))
    for (const Replacement& replacement : preprocessEdit.replacements)
      text += fmt::format("\n{} {} {}", replacement.begin, replacement.end, replacement.text.bytes);
  return computeDigest(text);
}

/// Loads the cached results of the earlier run, and the test case that it inherited.
void ReductionStore::loadReplayState() {
  for (const std::string& line : Journal::readLines(directory_.getPath() / resultCacheFileName))
    resultCache.results[std::strtoull(line.c_str(), nullptr, 16)] = line.ends_with('1');
  if (auto stored = decode<SerializedTestCase>(readFileOrEmpty(directory_.getPath() / inheritedTestCaseFileName)))
    inheritedTestCase.emplace(stored->first).getArgumentData() = stored->second;
}

/// Makes the test case of `savedResult` the start of this run and of its replays, and removes the cached results.
void ReductionStore::inheritBestTestCase(const SavedResult& savedResult) {
  inheritedTestCase = readReducedTestCase(savedResult, frontend_);
  directory_.saveFile(inheritedTestCaseFileName,
                      encode(SerializedTestCase{inheritedTestCase->getText(), inheritedTestCase->getArgumentData()}));
  directory_.removeTrackedFiles(resultCacheFileName);
}

std::string ReductionStore::openOrResumeReduction(const TestCase& initialTestCase, const TestConfig& config,
                                                  ReductionResult& reductionResult) {
  directory_.open();
  const auto state = readState();
  auto savedResult = SavedResult::tryLoad(directory_.getPath());
  const std::string invocationHash = computeInvocationHash(settings_, input_.testCase);
  const std::string environmentHash =
      computeEnvironmentHash(initialTestCase, config.compiler, reductionResult.failure.signature);
  const bool hasEarlierRun = !settings_.force && state.value("call", "") == invocationHash;
  const bool isSameVersion = state.value("version", "") == CLREDUCE_VERSION;
  const bool canReplay = hasEarlierRun && isSameVersion && state.value("world", "") == environmentHash;
  maxInFlight_ = canReplay ? std::max(state.value("width", 1U), 1U) : config.maxInFlight;

  std::string message;
  if (canReplay) {
    loadReplayState();
    message = fmt::format("Resuming with {} cached results of the earlier run.", resultCache.results.size());
  } else if (hasEarlierRun && !isSameVersion && savedResult) {
    inheritBestTestCase(*savedResult);
    message = "Resuming from the best test case of an older clreduce.";
  } else {
    directory_.removeTrackedFiles();
    savedResult.reset();
    if (hasEarlierRun)
      message =
          "The driver, the launch or an included file has changed since the earlier run, so the reduction restarts.";
  }
  if (savedResult) {
    savedResult->restoreStatistics(reductionResult);
    savedTokenCount_ = savedResult->getTokenCount();
  }
  for (const char* stalePrefix : {"report/", "findings.md"}) directory_.removeTrackedFiles(stalePrefix);
  if (!canReplay) {
    saveAsInput(frontend_.embedHeaders(initialTestCase), "original/original", directory_, frontend_);
    // Save the state file last. If this run exits earlier, the next run inherits the same test case again.
    directory_.saveJson(stateFileName, {{"format", currentStateFormat},
                                        {"version", CLREDUCE_VERSION},
                                        {"call", invocationHash},
                                        {"world", environmentHash},
                                        {"width", maxInFlight_}});
  }
  directory_.trackAppendOnlyFile(resultCacheFileName);
  resultJournal_.emplace(directory_.getPath() / resultCacheFileName);
  resultCache.onInsert = [this](uint64_t key, bool isInteresting) {
    resultJournal_->appendLine(fmt::format("{:016x} {:d}", key, isInteresting));
  };
  return message;
}

void ReductionStore::saveResult(const ReductionResult& reductionResult) {
  if (isLargerThanSaved(reductionResult)) return;
  savedTokenCount_.reset();
  // Copy the snapshot first: other tasks may change the result, or save a newer one, during the frontend request.
  const uint64_t snapshotNumber = ++requestedSnapshotNumber_;
  const TestCase testCase = reductionResult.bestTestCase;
  nlohmann::ordered_json json = reductionResult.toJson(settings_);
  const bool hasFinalStatus = reductionResult.status != ReductionResult::Status::Interrupted;
  const std::string launchText = formatLaunchFile(frontend_, testCase, "reduced.cl");
  if (snapshotNumber > savedSnapshotNumber_) {
    savedSnapshotNumber_ = snapshotNumber;
    directory_.saveSnapshotInBackground(getTestCaseFiles(testCase, "reduced", launchText), std::move(json));
  }
  if (hasFinalStatus || getCancellation()) directory_.waitForPendingWrites();
}

std::string ReductionStore::saveSecondaryFailure(const TestCase& testCase, OutcomeKind kind) {
  // A test case with several files gets a subdirectory, so that its file names cannot collide with those of another
  // test case.
  const bool isSingleFile = testCase.getParts().size() == 1;
  // Serialize the calls, because a file name is reserved only once its file exists.
  const std::scoped_lock lock(secondaryFailureMutex_);
  fs::path stem;
  for (unsigned failureNumber = 1;
       stem.empty() || fs::exists(directory_.getPath() / (stem.string() + testCase.getLanguage().fileExtension));
       ++failureNumber)
    stem = fmt::format("others/{}-{}{}", failureNumber, getKindName(kind), isSingleFile ? "" : "/kernel");
  saveAsInput(testCase, stem, directory_, frontend_);
  return stem.string() + testCase.getLanguage().fileExtension;
}

void saveAsInput(const TestCase& testCase, const fs::path& stem, OutputDirectory& directory, FrontendClient& frontend) {
  if (!formatBuildOptions(testCase).empty())
    directory.saveFile(stem.string() + ".options", formatBuildOptions(testCase) + "\n");
  for (const auto& [file, text] : getTestCaseFiles(
           testCase, stem.filename(), formatLaunchFile(frontend, testCase, stem.filename().string() + ".cl")))
    directory.saveFile(stem.parent_path() / file, text);
}

} // namespace clreduce
