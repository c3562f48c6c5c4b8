#include "reducer/report/reproducer_verification.h"

#include "oracle/client/connection.h"
#include "oracle/client/devices.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"

#include <mutex>

namespace clreduce {
namespace {

bool hasExitStatus(const ExecutionResult& run, HostProgramStatus status) {
  return std::cmp_equal(run.code, std::to_underlying(status));
}

/// Returns true if `run` terminated in the same way as `failure`.
bool hasSameTermination(const ExecutionResult& run, const ExecutionResult& failure) {
  if (failure.kind == OutcomeKind::Exit) return !isFatalSignal(run.kind) && run.code == failure.code;
  // Some tools have exit codes that only the oracle program can classify, so the kind of an error is not compared.
  const bool hasSameOutcome =
      failure.kind == OutcomeKind::Error ? run.isFailure() && run.code == failure.code : run.kind == failure.kind;
  return hasSameOutcome && findAssertionMessage(run.output) == findAssertionMessage(failure.output);
}

/// Returns true if `run`, a run of the host program, shows `failure`.
bool hostProgramReproduces(const ExecutionResult& run, const ExecutionResult& failure) {
  // A process that a signal terminates has no exit status, so only the call trace identifies the failing call.
  constexpr std::string_view tracePrefix = "repro: ";
  const size_t callOffset =
      run.output.rfind(fmt::format("{}{}\n", tracePrefix, stageApiCalls.at(static_cast<size_t>(failure.stage))));
  if (callOffset == std::string::npos) return false;
  if (failure.kind == OutcomeKind::WrongResult) return hasExitStatus(run, HostProgramStatus::WrongResult);
  if (failure.kind == OutcomeKind::Error) return hasExitStatus(run, HostProgramStatus::ReportedError);
  const bool endsInFailingCall = run.output.rfind(tracePrefix) == callOffset;
  return endsInFailingCall && hasSameTermination(run, failure);
}

/// Returns the environment variables with which the ICD loader finds the driver of `target`.
Environment getLoaderVariables(const Target& target) {
  if (target.getDevice() == nullptr) return {};
  Environment variables = getMachine(target.remoteCommand).loaderVariables;
  if (!isDriverRegistered(target.getDevice()->driver, target.remoteCommand))
    variables["OCL_ICD_VENDORS"] = target.getDevice()->driver;
  return variables;
}

/// Returns the shell command that runs a reproducer of `kind`. If `requiresDevice` is true, a host program does not
/// fall back to another device.
std::string getReproducerCommand(Reproducer::Kind kind, bool requiresDevice) {
  if (kind == Reproducer::Kind::ShellScript) return "sh {}";
  // The executable is not named `repro`, because an assertion message would then start with the call trace's prefix.
  return fmt::format("command -v cc >/dev/null || exit {}; cc -DDETAILED_STATUS {}-x c {{}} -o ./host -lOpenCL || exit "
                     "{}; exec ./host",
                     std::to_underlying(HostProgramStatus::NoCCompiler), requiresDevice ? "-DREQUIRE_DEVICE " : "",
                     std::to_underlying(HostProgramStatus::BuildFailed));
}

/// Runs `job`, a reproducer that launches a kernel on the GPU of `testRunner`, with exclusive access to that GPU.
ExecutionResult runReproducerOnGpu(const TestRunner& testRunner, const Target& target, const Job& job) {
  GpuAccess& gpu = testRunner.executor.getGpuAccess();
  const std::scoped_lock lock(gpu.mutex);
  if (gpu.error) std::rethrow_exception(gpu.error);
  ExecutionResult run = testRunner.executor.execute(target, job);
  if (run.kind != OutcomeKind::Hang || testRunner.config.launchConfig.mayHangGpu) return run;
  gpu.error = std::make_exception_ptr(GpuUnresponsiveError(
      ExitCode::OracleUnavailable,
      "repro.c did not terminate on {}, so clreduce stops. Check the GPU, then run the same command to resume",
      testRunner.config.compiler.getDescription()));
  std::rethrow_exception(gpu.error);
}

/// Runs `reproducer` as the command of `target`, as often as a flaky `failure` requires, and returns the result.
ReproducerVerification runReproducer(const TestRunner& testRunner, const Reproducer& reproducer,
                                     const ExecutionResult& failure, const Target& target) {
  using enum ReproducerVerification::Status;
  const TestConfig& config = testRunner.config;
  const bool isHostProgram = reproducer.kind == Reproducer::Kind::HostProgram;
  const bool launchesOnGpu = failure.stage == Stage::Run && config.compiler.isGpu();
  Job job{.source = reproducer.file.text, .limits = config.userLimits};
  job.limits.reservesFullMemory = failure.kind == OutcomeKind::Oom;
  ExecutionResult run;
  for (unsigned runIndex = 0; runIndex < config.getRunsToReproduce(); ++runIndex) {
    run = launchesOnGpu ? runReproducerOnGpu(testRunner, target, job) : testRunner.executor.execute(target, job);
    if (isHostProgram && hasExitStatus(run, HostProgramStatus::NoCCompiler)) return {NoCCompiler};
    if (isHostProgram && hasExitStatus(run, HostProgramStatus::BuildFailed)) return {BuildFailed};
    if (isHostProgram ? hostProgramReproduces(run, failure) : hasSameTermination(run, failure)) return {Reproduces};
  }
  return {DiffersFromFailure, run.kind};
}

} // namespace

std::string ReproducerVerification::describeResult(const std::string& fileName) const {
  switch (status) {
  case Status::Reproduces: return fileName + " fails the same way";
  case Status::DiffersFromFailure:
    return fmt::format("{} does NOT fail the same way here; its outcome is: {}", fileName, getKindName(actualKind));
  case Status::UnsafeForGpu: return fileName + " was not run, to avoid another GPU failure";
  case Status::WindowsMachine: return fileName + " was not run, because the remote machine runs Windows";
  case Status::NoCCompiler: return fileName + " was not run, because no C compiler (cc) was found";
  case Status::BuildFailed:
    return fileName + " was not run, because it failed to compile: it requires the OpenCL headers and libOpenCL.so";
  }
  std::unreachable();
}

ReproducerVerification verifyReproducer(const TestRunner& testRunner, const Reproducer& reproducer,
                                        const ExecutionResult& failure, const Environment& variables) {
  using enum ReproducerVerification::Status;
  const Target& target = testRunner.config.compiler.target;
  if (!testRunner.config.isSafeToRerun()) return {UnsafeForGpu};
  if (getMachine(target.remoteCommand).isWindows) return {WindowsMachine};
  const Environment loaderVariables = getLoaderVariables(target);
  const auto runInEnvironment = [&](bool setsLoaderVariables) {
    Environment environment = reproducer.pathVariables;
    environment.insert(variables.begin(), variables.end());
    for (const auto& [name, value] : loaderVariables) environment[name] = setsLoaderVariables ? value : "";
    environment["LLVM_DISABLE_SYMBOLIZATION"] = "1";
    const CommandTarget command{getReproducerCommand(reproducer.kind, !setsLoaderVariables)};
    return runReproducer(testRunner, reproducer, failure,
                         {command, environment, target.isSandboxed, target.remoteCommand});
  };
  // A launch must run only on the selected device, so it always requires the loader's variables.
  const bool mayOmitLoaderVariables = !loaderVariables.empty() && failure.stage != Stage::Run &&
                                      isDriverRegistered(target.getDevice()->driver, target.remoteCommand);
  std::optional<Task<ReproducerVerification>> runWithoutLoader;
  if (mayOmitLoaderVariables) runWithoutLoader = startTask([&] { return runInEnvironment(false); });
  auto runWithLoader = startTask([&] { return runInEnvironment(true); });
  if (runWithoutLoader && runWithoutLoader->waitForResult().status != DiffersFromFailure)
    return runWithoutLoader->takeResult();
  ReproducerVerification verification = runWithLoader.takeResult();
  if (verification.status == Reproduces) verification.loaderVariables = loaderVariables;
  return verification;
}

} // namespace clreduce
