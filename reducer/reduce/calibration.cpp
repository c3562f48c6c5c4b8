#include "reducer/reduce/calibration.h"

#include "common/build_options.h"
#include "oracle/command_line.h"
#include "passes/frontend/language.h"
#include "reducer/reduce/health_check.h"
#include "reducer/reduce/input_retry.h"

namespace clreduce {

namespace {

/// The seconds that are added to the search timeout for each token. The value is several times the compile time per
/// token of the slowest working compiler, so that a large candidate does not time out.
constexpr double timeoutSecondsPerToken = 0.5e-3;

bool canLaunchInForks(const TestConfig& config) {
  return config.processMode == ProcessMode::Reused && !config.launchConfig.usesGpu &&
         findVendorByLibrary(config.compiler.target.getDevice()->driver).canLaunchInFork;
}

std::string describeValidationErrors(const ValidationResult& validation, const Language& language) {
  if (validation.isParsed)
    return fmt::format("{} finds errors in the input ({}). Candidates may retain these errors, but not add new ones.",
                       language.validatorName, validation.firstError);
  return fmt::format("{} cannot parse the input{}.", language.validatorName,
                     language.isSourceCode ? ", so the reduction starts on tokens and lines" : "");
}

class Calibrator {
public:
  Calibrator(const Settings& settings, Input& input, FrontendClient& frontend, Executor& executor,
             const NotePrinter& printNote)
      : settings_(settings), input_(input), frontend_(frontend), executor_(executor), printNote_(printNote),
        preflight_(settings, input, frontend, executor) {}

  Baseline measureBaseline() {
    createInitialTestCase();
    Task<ExecutionResult> inputRun = startRun(initialTestCase_, {ProcessMode::NewWithSpare});
    startIndependentRuns(inputRun);
    const ExecutionResult firstResult = preflight_.getCompilerLookup().requireExecutionResult(
        inputRun.takeResult(), config_.compiler, settings_.device);
    const ExecutionResult failure = reproduceFailure(firstResult);
    if (failure.stage != Stage::Run) initialTestCase_ = input_.testCase;
    std::shared_ptr<const FailureModel> model = createFailureModel(failure);
    configureForFailure(failure, model);
    const ValidationResult& validation = preflight_.validateInput();
    updatePreprocessedRun();
    const ExecutionResult preprocessedResult = preprocessedRun_->takeResult();

    const double healthySeconds = requireHealthyCompiler(failure, preprocessedResult);
    preflight_.requireCompilerBug(failure);
    requireProtectedNames();
    const bool preprocessedFails = config_.criterion.matchesResult(preprocessedResult);
    if (preprocessedFails && config_.processMode != ProcessMode::New) config_.processMode = fastestMode_;
    config_.secondsPerToken = timeoutSecondsPerToken;
    model->calibrateLimits(config_,
                           {failure, healthySeconds, resources_, std::bind_front(&Calibrator::rerunInput, this)});
    addControls();

    const bool isDeterministic = config_.criterion.matchesResult(firstResult) &&
                                 (preprocessedFails || config_.criterion.matchesResult(rerunInput(config_, {})));
    if (!isDeterministic) {
      TestRunner runner(executor_, frontend_, config_);
      config_ = calibrateForFlakiness(runner, initialTestCase_, printNote_);
    }
    printWarnings(validation);
    const bool isPreprocessedInteresting =
        isDeterministic && preprocessedFails && config_.controls.empty() && model->allowsSmallDecrements();
    return {
        config_, std::move(model), std::move(initialTestCase_),
        failure, validation,       isPreprocessedInteresting ? std::optional(std::move(preprocessed_)) : std::nullopt};
  }

private:
  bool isDevice() const { return config_.compiler.target.getDevice() != nullptr; }
  bool isScript() const { return !config_.compiler.target.isCompiler(); }
  bool isRunStageRequested() const { return settings_.lastStage == Stage::Run; }

  ExecutionResult rerunInput(const TestConfig& config, const RunOverrides& overrides) {
    return TestRunner(executor_, frontend_, config).runTestCaseOnce(initialTestCase_, overrides);
  }

  /// Starts a run of `testCase` with `overrides` under a copy of the current configuration, and returns the task.
  Task<ExecutionResult> startRun(TestCase testCase, const RunOverrides& overrides) {
    return startTask([this, config = config_, ownedTestCase = std::move(testCase), overrides] {
      return TestRunner(executor_, frontend_, config).runTestCaseOnce(ownedTestCase, overrides);
    });
  }

  void createInitialTestCase() {
    config_.maxInFlight = resources_.jobs;
    const ProcessMode deviceMode = isRunStageRequested() ? ProcessMode::Reused : ProcessMode::Forked;
    executor_.prepareWorkers(config_.compiler.target, deviceMode);
    if (isDevice()) config_.processMode = deviceMode;
    initialTestCase_ = preflight_.createInitialTestCase();
    const bool usesForks = config_.processMode == ProcessMode::Forked || canLaunchInForks(config_);
    fastestMode_ = usesForks ? ProcessMode::DeferredFork : config_.processMode;
    if (!isRunStageRequested()) return;
    TestRunner runner(executor_, frontend_, config_);
    if (auto shrunkTestCase = shrinkLaunchGeometry(runner, initialTestCase_)) {
      printNote_("The first work-groups of the launch reproduce the failure, so only those are used.");
      initialTestCase_ = std::move(*shrunkTestCase);
    }
  }

  /// Starts the runs that do not depend on the result of `inputRun`, and validates the input meanwhile if possible.
  void startIndependentRuns(const Task<ExecutionResult>& inputRun) {
    const DialectProbe& probe = preflight_.startDialectProbe();
    const auto isDialectPending = [&] { return probe.hasSubmittedProbe() && !preflight_.hasValidatedInput(); };
    if (isScript()) {
      emptyFileRun_ = startRun(TestCase("", {}), {});
    } else if (!isDevice()) { // A command has no stages, and its command line predicts its dialect.
      healthCheck_ = startTask(
          [this, config = config_] { return runHealthCheck(executor_, config, input_.testCase, Stage::Build); });
      if (isDialectPending()) {
        frontend_.dialect = getDefaultDialect(config_.compiler);
        updatePreprocessedRun();
        isPreprocessedProvisional_ = true;
      }
    }
    if (isDialectPending()) validateInputDuringRun(inputRun, probe);
    if (!isDialectPending() && !isRunStageRequested()) updatePreprocessedRun();
    if (isScript()) preflight_.validateInput();
  }

  /// Validates the input while `inputRun` is in flight, unless that run finishes before `probe`.
  void validateInputDuringRun(const Task<ExecutionResult>& inputRun, const DialectProbe& probe) {
    waitUntil([&] { return inputRun.isDone() || probe.getProbeResult() != nullptr; });
    if (inputRun.isDone()) return;
    if (const auto& devices = probe.getProbeResult()->devices; !devices.empty())
      config_.compiler.device = devices.front();
    preflight_.validateInput();
  }

  /// Starts the run of the preprocessed input, which is the search's first step, and which also checks that the fastest
  /// process mode reproduces the failure. Keeps an earlier run unless the dialect has changed its source.
  void updatePreprocessedRun() {
    constexpr double fastModeTimeoutSeconds = 3; // If the run exceeds this timeout, the slower process mode is used.
    if (preprocessedRun_ && !std::exchange(isPreprocessedProvisional_, false)) return;
    TestCase preprocessed = frontend_.flattenTestCase(initialTestCase_);
    if (preprocessedRun_ && preprocessed.getText() == preprocessed_.getText()) return;
    preprocessed_ = std::move(preprocessed);
    // A command that hangs would otherwise cost the full timeout twice. A launch on a GPU must not be cancelled.
    const bool getsFullTimeout =
        config_.launchConfig.usesGpu || isScript() || (!isDevice() && config_.hasSpareWorkers());
    Limits limits = config_.userLimits;
    if (!getsFullTimeout)
      limits.timeoutSeconds = std::min(limits.timeoutSeconds,
                                       fastModeTimeoutSeconds + timeoutSecondsPerToken * preprocessed_.getTokenCount());
    preprocessedRun_.reset();
    preprocessedRun_ = startRun(preprocessed_, {fastestMode_, limits});
  }

  /// Returns `firstResult` if it is the requested failure. Otherwise reruns the input, because the failure may be
  /// flaky, and throws if it does not occur.
  ExecutionResult reproduceFailure(const ExecutionResult& firstResult) {
    const TestReason reason = config_.criterion.classifyResult(firstResult);
    if (reason == TestReason::ExpectedFailure) return firstResult;
    const bool isRejectedByReference =
        reason == TestReason::UndefinedBehavior ||
        (reason == TestReason::Uncheckable && getInvalidTestReason(firstResult) != InvalidTestReason::NothingCompared);
    if (!isRejectedByReference) {
      const auto isRequestedFailure = [this](const ExecutionResult& result) {
        return config_.criterion.matchesResult(result);
      };
      const RetryPolicy policy{.minRuns = 2, .concurrentRuns = resources_.jobs};
      if (auto failure = retryInput(executor_, frontend_, config_, initialTestCase_, policy, isRequestedFailure))
        return std::move(*failure);
    }
    preflight_.rejectInput(checkProgramState(firstResult, input_, initialTestCase_, frontend_));
  }

  /// Sets the parts of the configuration that depend on the stage of `failure` and on its `model`.
  void configureForFailure(const ExecutionResult& failure, const std::shared_ptr<const FailureModel>& model) {
    config_.criterion.narrowToFailure(failure);
    config_.lastStage = failure.stage;
    config_.failureModel = model;
    LaunchTestConfig& launchConfig = config_.launchConfig;
    launchConfig.usesGpu = launchConfig.usesGpu && failure.stage == Stage::Run;
    if (launchConfig.usesGpu) config_.maxInFlight = 1;
    if (failure.stage != Stage::Run) return;
    launchConfig.comparesResults =
        launchConfig.comparesResults &&
        (model->needsResultComparison() || settings_.failureKinds.contains(OutcomeKind::WrongResult));
    recordLaunchMeasurements(launchConfig, failure, *frontend_.createJob(initialTestCase_, Stage::Run).launch);
  }

  /// Returns the time of the health check in seconds, or 0 if `failure` and `preprocessedResult` make it unnecessary.
  /// Throws if the health check fails.
  double requireHealthyCompiler(const ExecutionResult& failure, const ExecutionResult& preprocessedResult) {
    if (healthCheck_) return healthCheck_->waitForResult().execution.seconds;
    // A fork server builds the health-check kernel when it starts.
    const bool isCheckedByForkServer = isFatalSignal(failure.kind) && !preprocessedResult.isFromNewProcess &&
                                       failure.stage == Stage::Build && !isRunStageRequested();
    return isScript() || isCheckedByForkServer ? 0 : preflight_.requireHealthyCompiler(failure.stage);
  }

  void requireProtectedNames() {
    const auto unknownNames = frontend_.sendRequest(initialTestCase_, UnknownProtectedNamesRequest{});
    if (unknownNames && !unknownNames->empty())
      throw Error(ExitCode::UsageError, "the input does not declare '{}'. Check the name after --keep",
                  unknownNames->front());
  }

  void addControls() {
    const auto addControl = [&](const Compiler& compiler, std::vector<std::string> options,
                                const std::string& description) {
      const ControlCompiler& control = config_.controls.emplace_back(
          ControlCompiler{compiler.target, std::move(options), selectProcessModeForPassingJobs(compiler)});
      const ExecutionResult result = TestRunner(executor_, frontend_, config_).runControl(initialTestCase_, control);
      if (result.kind != OutcomeKind::Pass)
        throw Error(ExitCode::NotFailing,
                    "the input does not build {} either ({}). Choose a different control, or omit it.\n{}", description,
                    result.signature, formatOutputExcerpt(result.output));
    };
    for (const std::string& device : settings_.controlDevices)
      addControl(preflight_.getCompilerLookup().queryCompiler(device), {}, "on " + device);
    for (const std::string& options : settings_.controlOptions)
      addControl(config_.compiler, splitOptions(options), "with " + options);
  }

  void printWarnings(const ValidationResult& validation) {
    if (emptyFileRun_ && emptyFileRun_->waitForResult().kind == OutcomeKind::Interesting)
      printNote_(fmt::format(
          "Warning: the script finds an empty file interesting. It should test {} in its working directory.",
          settings_.script.second));
    if (!validation.isErrorFree()) printNote_(describeValidationErrors(validation, initialTestCase_.getLanguage()));
  }

  const Settings& settings_;
  Input& input_;
  FrontendClient& frontend_;
  Executor& executor_;
  const NotePrinter& printNote_;
  Resources resources_ = Resources::detectResources(settings_);
  Preflight preflight_;
  TestConfig& config_ = preflight_.getMutableConfig();
  ProcessMode fastestMode_ = ProcessMode::New;
  TestCase initialTestCase_, preprocessed_;
  /// True if `preprocessed_` was computed before the dialect probe finished.
  bool isPreprocessedProvisional_ = false;
  std::optional<Task<ExecutionResult>> preprocessedRun_, emptyFileRun_;
  std::optional<Task<HealthCheckResult>> healthCheck_;
};

} // namespace

Baseline measureBaseline(const Settings& settings, Input& input, FrontendClient& frontend, Executor& executor,
                         const NotePrinter& printNote) {
  return Calibrator(settings, input, frontend, executor, printNote).measureBaseline();
}

TestConfig calibrateForFlakiness(TestRunner& runner, const TestCase& testCase, const NotePrinter& printNote) {
  TestConfig config = runner.config;
  FailureCount failureCount = runner.measureFailureRate(testCase, {});
  if (config.processMode != ProcessMode::New &&
      (failureCount.failedRuns == 0 || failureCount.failedRuns == failureCount.totalRuns)) {
    printNote("The failure differs between a preloaded driver and a new process, so each compile uses a new process.");
    config.processMode = ProcessMode::New;
    failureCount = runner.measureFailureRate(testCase, {ProcessMode::New});
    if (failureCount.failedRuns == failureCount.totalRuns) return config;
  }
  // Include the two earlier runs, of which one failed and one did not.
  config.flakyFailureCount = FailureCount{failureCount.failedRuns + 1, failureCount.totalRuns + 2};
  printNote(fmt::format("The failure is flaky: {} of {} runs. Each candidate is run repeatedly to compensate.",
                        failureCount.failedRuns, failureCount.totalRuns));
  return config;
}

} // namespace clreduce
