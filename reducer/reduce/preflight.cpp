#include "reducer/reduce/preflight.h"

#include "passes/frontend/included_headers.h"
#include "passes/frontend/launch_settings.h"
#include "reducer/input/launch.h"
#include "reducer/input/resources.h"
#include "reducer/reduce/health_check.h"

namespace clreduce {

Preflight::Preflight(const Settings& settings, Input& input, FrontendClient& frontend, Executor& executor)
    : settings_(settings), input_(input), frontend_(frontend), executor_(executor),
      config_{{resolveCompilerTarget(settings, input)},
              FailureCriterion(settings),
              settings.lastStage,
              {settings.timeout, Resources::detectResources(settings).bytesPerCompile}} {
  frontend.protectedNames = settings.keptDeclarations;
}

const DialectProbe& Preflight::startDialectProbe() {
  if (!dialectProbe_) dialectProbe_.emplace(executor_, config_, frontend_, input_.testCase);
  return *dialectProbe_;
}

const ValidationResult& Preflight::validateInput() {
  startDialectProbe();
  if (!config_.compiler.device && config_.compiler.target.getDevice() != nullptr)
    config_.compiler = compilerLookup_.queryCompiler(settings_.device);
  if (!validation_) validation_ = dialectProbe_->resolveDialect();
  return *validation_;
}

TestCase Preflight::createInitialTestCase() {
  if (config_.lastStage == Stage::Run || hasComputedIncludes(input_.testCase)) validateInput();
  if (config_.lastStage != Stage::Run) return input_.testCase;
  config_.launchConfig = createLaunchConfig(settings_, config_.compiler, compilerLookup_);
  if (!input_.testCase.getSettings("launch").empty()) return input_.testCase;
  if (!validation_->missingInclude.empty()) rejectMissingInclude(validation_->missingInclude);
  Launch launch =
      chooseLaunch(requireResponse(frontend_.sendRequest(input_.testCase, KernelsRequest{}), "list the kernels"),
                   input_, settings_.run);
  if (input_.launch) input_.launch->arguments.clear();
  return addLaunchSettings(input_.testCase, std::move(launch));
}

ExecutionResult Preflight::runInNewProcess(const TestCase& testCase, bool isFinal) {
  ExecutionResult result =
      TestRunner(executor_, frontend_, config_).runTestCaseOnce(testCase, {ProcessMode::New, {}, isFinal});
  result = compilerLookup_.requireExecutionResult(std::move(result), config_.compiler, settings_.device);
  return checkProgramState(std::move(result), input_, testCase, frontend_);
}

double Preflight::requireHealthyCompiler(Stage lastStage) {
  const HealthCheckResult health = runHealthCheck(executor_, config_, input_.testCase, lastStage);
  if (health.needsNewProcess) config_.processMode = ProcessMode::New;
  return health.execution.seconds;
}

void Preflight::requireCompilerBug(const ExecutionResult& result) {
  const std::optional<SourceFault> fault = findSourceFault(result);
  if (fault && fault->kind == SourceFault::Kind::MissingInclude) rejectMissingInclude(validation_->missingInclude);
  if (fault) rejectSourceError(fault->description, result);
  const bool isSelectedByUser = !settings_.failureKinds.empty() || settings_.hasMatchOrSignature();
  if (mayBeCompileError(result) && result.stage == Stage::Run && !isSelectedByUser)
    throw Error(ExitCode::NotFailing,
                "the driver rejects the launch. Check its sizes and arguments; --until error reduces it anyway.\n{}",
                formatOutputExcerpt(result.output));
}

void Preflight::rejectInput(const ExecutionResult& result) {
  const bool isReportedError = result.kind == OutcomeKind::Error || result.kind == OutcomeKind::Exit;
  if (isReportedError && config_.compiler.target.isCompiler()) {
    requireHealthyCompiler(result.stage);
    requireCompilerBug(result);
    if (faultFinder_.isCausedByEncoding(result)) rejectEncoding(config_.compiler);
  }
  rejectMismatch(settings_, input_, config_, result);
}

} // namespace clreduce
