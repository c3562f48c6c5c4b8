#include "reducer/reduce/health_check.h"

#include "common/error.h"
#include "passes/frontend/language.h"
#include "reducer/reduce/dialect_probe.h"

namespace clreduce {

namespace {

/// Returns the advice for the error message about `result`, the failure of `healthCheck`.
std::string getHealthCheckAdvice(const Job& healthCheck, const ExecutionResult& result) {
  std::string advice = "Check the installation and the build options";
  if (isSpirv(healthCheck.source)) // Byte 5 of the SPIR-V header is the minor version.
    advice += fmt::format(", and that it supports SPIR-V 1.{}", static_cast<int>(healthCheck.source[5]));
  if (result.stage > Stage::Build) advice += ", or stop earlier with --stage";
  if (result.kind == OutcomeKind::Hang) advice = "Raise --timeout";
  if (result.kind == OutcomeKind::Oom) advice = "Raise --memory";
  if (result.output.contains("Permission denied") || result.output.contains("unreachable"))
    advice += ", or try --no-sandbox";
  return advice;
}

} // namespace

HealthCheckResult runWithForkFallback(Executor& executor, const Target& target, Job job) {
  ExecutionResult result = executor.executeCached(target, job);
  if (result.kind == OutcomeKind::Pass || result.isFromNewProcess) return {std::move(result)};
  job.processMode = ProcessMode::New;
  return {.execution = executor.executeCached(target, std::move(job)), .needsNewProcess = true};
}

HealthCheckResult runHealthCheck(Executor& executor, const TestConfig& config, const TestCase& input, Stage lastStage) {
  Job job = createHealthCheckJob(lastStage);
  const Language& language = input.getLanguage();
  if (!language.isSourceCode) job.source = language.exportSource(language.createHealthCheck(input));
  job.options = removePreprocessorOptions(input.getOptions());
  job.linkOptions = input.getLinkOptions();
  job.limits = config.userLimits;
  job.processMode = std::min(config.processMode, ProcessMode::Forked);
  const Target& target = config.compiler.target;
  HealthCheckResult health = runWithForkFallback(executor, target, job);
  ExecutionResult& result = health.execution;
  if (result.kind != OutcomeKind::Pass && lastStage != Stage::Run && !isSpirv(job.source)) {
    // Retry with an empty kernel, because the input may contain no store either.
    job.source = "__kernel void harmless() {}\n";
    if (health.needsNewProcess) job.processMode = ProcessMode::New;
    if (ExecutionResult emptyKernelResult = executor.executeCached(target, job);
        emptyKernelResult.kind == OutcomeKind::Pass)
      result = std::move(emptyKernelResult);
  }
  if (result.kind == OutcomeKind::Pass) return health;
  throw Error(ExitCode::OracleUnavailable,
              "{} fails even on the health-check kernel 'harmless' ({}), so the input is not the cause. {}.\n{}",
              config.compiler.getDescription(), result.signature, getHealthCheckAdvice(job, result),
              formatOutputExcerpt(result.output));
}

} // namespace clreduce
