#include "reducer/batch/triage.h"

#include "passes/frontend/included_headers.h"
#include "passes/frontend/language.h"
#include "reducer/input/resources.h"
#include "reducer/reduce/failure_model.h"
#include "reducer/reduce/health_check.h"
#include "reducer/reduce/input_retry.h"
#include "reducer/reduce/preflight.h"

#include <experimental/scope>

#include <mutex>

namespace clreduce {

namespace {

/// Triage classifies a compile that exceeds this timeout as a hang, and the reduction rechecks the hang with the user's
/// timeout. A longer timeout would let hangs dominate the triage, and a shorter timeout would misclassify more slow
/// inputs.
constexpr double triageTimeoutSeconds = 10;

std::string computeLaunchFingerprint(const Input& input, const Settings::Run& flags) {
  const InputLaunch emptyLaunch;
  const InputLaunch& launch = input.launch ? *input.launch : emptyLaunch;
  return computeDigest(encode(launch.arguments)) +
         encode(std::tuple(launch.kernel, launch.geometry, flags.kernel, flags.global, flags.local, flags.arguments));
}

/// A compiler that has passed its health check.
struct TriageCompiler {
  TestConfig config;
  std::string fingerprint;
};

/// Classifies entries. Tasks may call `triageEntry` concurrently.
class Triage {
public:
  Triage(Scheduler& scheduler, BatchState& batchState, const Settings& settings,
         const std::function<void()>& onProgress)
      : scheduler_(scheduler), state_(batchState), settings_(settings), onProgress_(onProgress), criterion_(settings) {}

  void triageEntry(BatchEntry& entry) {
    Settings settings = state_.getEntrySettings(entry);
    Input input;
    try {
      input = readInput(settings);
    } catch (const std::exception& error) {
      if (entry.state == BatchEntry::State::Untested) setEntryState(entry, BatchEntry::State::Unreadable, error.what());
      return;
    }
    const auto& [config, compilerFingerprint] = getCompiler(settings, input.testCase);
    const std::string environmentHash =
        computeDigest(compilerFingerprint + computeLaunchFingerprint(input, settings.run));
    if (entry.state != BatchEntry::State::Untested && entry.environmentHash == environmentHash) return;
    // The first release stored no environment hash. Its reduction directories stay valid while the input still fails.
    if (entry.state == BatchEntry::State::Untested || !entry.environmentHash.empty())
      entry.directoryFingerprint = environmentHash;
    entry.environmentHash = environmentHash;
    entry.compilerDescription = config.compiler.getDescription();
    entry.tokenCount = input.testCase.countCodeTokens();
    const auto& device = config.compiler.device;
    if (device && !input.testCase.getLanguage().isSupportedBy(*device))
      return setEntryState(entry, BatchEntry::State::Rejected, "the device takes no SPIR-V");
    const bool needsPreflight =
        settings.lastStage == Stage::Run || !config.compiler.target.isCompiler() || hasComputedIncludes(input.testCase);
    if (!needsPreflight) return testBuild(entry, config, input.testCase);
    // GPU launches are serialized, so that an unresponsive GPU is attributed to the entry that caused it.
    const bool mayLaunchOnGpu =
        settings.lastStage == Stage::Run && (config.compiler.isGpu() || !settings.reference.empty());
    std::unique_lock gpuLock(gpuEntryMutex_, std::defer_lock);
    if (mayLaunchOnGpu) gpuLock.lock();
    if (executor_.getGpuAccess().error) std::rethrow_exception(executor_.getGpuAccess().error);
    testWithPreflight(entry, settings, input);
  }

private:
  /// Returns the compiler of `settings` for the language of `testCase`. The health check runs once per compiler.
  const TriageCompiler& getCompiler(const Settings& settings, const TestCase& testCase) {
    const bool needsModule =
        !testCase.getLanguage().isSourceCode && settings.usesCommandOrScript(); // Every device accepts source code.
    const CompilerKey key{settings.device, settings.driverEnvironment, needsModule};
    if (!compilers_.contains(key)) {
      TestCase kernel = (needsModule ? testCase.getLanguage() : getOpenClCLanguage()).createHealthCheck(testCase);
      compilers_.emplace(key, startTask([this, settings, healthCheck = Input{std::move(kernel)}] {
                           return checkCompiler(settings, healthCheck);
                         }));
    }
    return compilers_.at(key).waitForResult();
  }

  /// Runs `healthCheck` on the compiler of `settings`, and returns that compiler. Throws if the health check fails.
  TriageCompiler checkCompiler(Settings settings, Input healthCheck) {
    settings.lastStage = std::min(settings_.lastStage, Stage::Reload);
    FrontendClient frontend(scheduler_.getFrontendPool());
    Preflight preflight(settings, healthCheck, frontend, executor_);
    const bool isCompiler = preflight.getConfig().compiler.target.isCompiler();
    if (isCompiler && preflight.runInNewProcess(healthCheck.testCase).kind != OutcomeKind::Pass)
      preflight.requireHealthyCompiler(settings.lastStage);
    TestConfig config = preflight.getConfig();
    config.searchLimits.timeoutSeconds = std::min(config.userLimits.timeoutSeconds, triageTimeoutSeconds);
    config.secondsPerToken = 1e-3;
    config.processMode = selectProcessModeForPassingJobs(config.compiler);
    if (config.compiler.target.getDevice() != nullptr && config.processMode == ProcessMode::Forked) {
      Job job = createHealthCheckJob(config.lastStage);
      job.limits = config.searchLimits;
      job.processMode = ProcessMode::Forked;
      if (runWithForkFallback(executor_, config.compiler.target, std::move(job)).needsNewProcess)
        config.processMode = ProcessMode::New;
    }
    return {config, config.compiler.computeFingerprint()};
  }

  /// Returns `firstResult` unless it is a pass. Then runs `testCase` again under `config` and `overrides`, within the
  /// entry's share of the retry time, and returns the first result that is not a pass.
  ExecutionResult retryPassingInput(ExecutionResult firstResult, FrontendClient& frontend, const TestConfig& config,
                                    const TestCase& testCase, const RunOverrides& overrides) {
    constexpr double retrySecondsPerBatch = 8;
    const auto isNotPass = [](const ExecutionResult& result) { return result.kind != OutcomeKind::Pass; };
    if (isNotPass(firstResult)) return firstResult;
    const double secondsPerEntry = retrySecondsPerBatch / static_cast<double>(state_.entries.size());
    const RetryPolicy policy{.overrides = overrides,
                             .maxSeconds = std::min(RetryPolicy::defaultMaxSeconds, secondsPerEntry)};
    return retryInput(executor_, frontend, config, testCase, policy, isNotPass).value_or(std::move(firstResult));
  }

  /// Classifies `entry` by building `testCase` under `config`.
  void testBuild(BatchEntry& entry, const TestConfig& config, const TestCase& testCase) {
    // Some drivers fail only in the first build of a process. Loading a driver takes far longer than a small build, so
    // only small batches retry in a new process.
    constexpr size_t maxEntriesRetriedInNewProcess = 200;
    RunOverrides retryOverrides;
    if (state_.entries.size() <= maxEntriesRetriedInNewProcess) retryOverrides.processMode = ProcessMode::New;
    FrontendClient frontend(scheduler_.getFrontendPool());
    frontend.dialect = getDefaultDialect(config.compiler);
    const ExecutionResult result = retryPassingInput(TestRunner(executor_, frontend, config).runTestCaseOnce(testCase),
                                                     frontend, config, testCase, retryOverrides);
    const SourceFaultFinder faultFinder(executor_, frontend, config, testCase);
    classifyEntry(entry, result, faultFinder.findFault(result, settings_.hasMatchOrSignature(), [&] {
      return frontend.validate(testCase);
    }));
  }

  /// Classifies `entry` with a separate `Preflight`. A launch requires the kernel's signature and additional devices, a
  /// script requires the file name, and a computed include requires the compiler's dialect.
  void testWithPreflight(BatchEntry& entry, const Settings& settings, Input& input) {
    try {
      FrontendClient frontend(scheduler_.getFrontendPool());
      Preflight preflight(settings, input, frontend, executor_);
      const TestCase initialTestCase = preflight.createInitialTestCase();
      const ExecutionResult result = retryPassingInput(preflight.runInNewProcess(initialTestCase), frontend,
                                                       preflight.getConfig(), initialTestCase, {ProcessMode::New});
      classifyEntry(entry, result, preflight.findSourceFault(result));
    } catch (const GpuUnresponsiveError& gpuError) {
      setEntryState(entry, BatchEntry::State::Rejected, gpuError.what());
      throw;
    } catch (const Error& error) {
      setEntryState(entry, BatchEntry::State::Unreadable, error.what());
    }
  }

  /// Sets the state of `entry` from its `result`, and from the `sourceFault` that justifies that result, if any.
  void classifyEntry(BatchEntry& entry, const ExecutionResult& result, const std::optional<SourceFault>& sourceFault) {
    using State = BatchEntry::State;
    if (sourceFault) return setEntryState(entry, State::Rejected, sourceFault->description);
    entry.isResourceLimitFailure = result.isFailure() && createFailureModel(result)->dependsOnResourceLimit();
    switch (criterion_.classifyResult(result)) {
    case TestReason::ExpectedFailure: return setEntryState(entry, State::Failing, result.signature);
    case TestReason::Passed: return setEntryState(entry, State::Passed, "");
    case TestReason::Uncheckable: return setEntryState(entry, State::Inconclusive, result.output);
    case TestReason::UndefinedBehavior:
    case TestReason::InfrastructureError:
      return setEntryState(entry, State::Rejected, "it " + criterion_.explainMismatch(result));
    default: return setEntryState(entry, State::OtherFailure, result.signature);
    }
  }

  void setEntryState(BatchEntry& entry, BatchEntry::State state, std::string detail) {
    entry.state = state;
    entry.detail = std::move(detail);
    state_.saveEntry(entry);
    onProgress_();
  }

  /// A compiler is identified by its device, environment variables and language.
  using CompilerKey = std::tuple<std::string, Environment, bool>;

  Scheduler& scheduler_;
  BatchState& state_;
  const Settings& settings_;
  const std::function<void()>& onProgress_;
  FailureCriterion criterion_;
  SchedulerClient executor_{scheduler_};
  TaskMutex gpuEntryMutex_;
  std::map<CompilerKey, Task<TriageCompiler>> compilers_;
};

} // namespace

void triageEntries(Scheduler& scheduler, BatchState& batchState, const Settings& settings,
                   const std::function<void()>& onProgress) {
  std::deque<BatchEntry*> queue;
  for (BatchEntry& entry : batchState.entries)
    if (!entry.isSecondaryFailure && batchState.isAssignedToThisTask(entry)) queue.push_back(&entry);
  Triage triage(scheduler, batchState, settings, onProgress);
  // Each task takes entries from the queue, because with a task for each entry one hang would stall the window.
  const auto drainQueue = [&](size_t /*taskIndex*/) {
    const std::experimental::scope_exit stopOtherTasks(
        [&] { queue.clear(); }); // The queue is already empty unless this task throws.
    while (!queue.empty()) {
      BatchEntry& entry = *queue.front();
      queue.pop_front();
      triage.triageEntry(entry);
    }
    return std::monostate{};
  };
  // Two tasks per worker keep the workers busy while an input is read.
  const size_t taskCount = 2 * size_t{scheduler.getWorkerCount()};
  runInWindow(taskCount, taskCount, drainQueue, [](size_t /*taskIndex*/, std::monostate) { return true; });
}

} // namespace clreduce
