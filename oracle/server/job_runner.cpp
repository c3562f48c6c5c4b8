#include "oracle/server/job_runner.h"

#include "common/clock.h"
#include "oracle/server/events.h"
#include "oracle/server/interpret.h"
#include "oracle/server/launcher.h"
#include "oracle/server/system.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"

#include <fmt/format.h>

#include <thread>

namespace clreduce {
namespace {

/// A message from a worker to a compiler process. If `job` is empty, the process only loads the driver.
struct CompilerRequest {
  DeviceTarget device;
  std::optional<Job> job{};
  bool handlesCrashes = true;

  template <class Archive> void serialize(Archive& archive) { archive(device, job, handlesCrashes); }
};

/// Returns all text of `job` that can contain user-defined identifiers: sources, headers and -D options.
std::string collectUserText(const Job& job) {
  std::vector<std::string> texts = job.linkedSources;
  texts.push_back(job.source);
  if (isSpirv(job.source)) // keep only the bytes that can be part of an identifier
    std::ranges::replace_if(
        texts.back(), [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '_'; }, ' ');
  for (const SourceFile& header : job.headers) texts.push_back(header.text);
  for (const std::string& option : job.options)
    if (option.starts_with("-D")) texts.push_back(option.substr(2));
  return joinStrings(texts, "\n");
}

/// Returns true if the process that produced `result` can run another job. After a crash, the driver's state is
/// undefined. Oclgrind counts its diagnostics per process, and suppresses them once it reaches a limit.
bool isProcessReusable(const ExecutionResult& result) {
  return (result.kind == OutcomeKind::Pass && (result.output.empty() || result.output.ends_with(" generated.\n"))) ||
         (result.kind == OutcomeKind::Error && result.stage <= Stage::Build);
}

/// Returns true if the operating system may have reset the GPU during the launch that `eventLines` describes. The
/// process sees a reset as an API error, so `result` becomes a hang if the launch ran until the system's timeout.
bool detectGpuReset(ExecutionResult& result, std::string_view eventLines) {
  constexpr double minSecondsUntilReset = 1.8;
  if (!resetsUnresponsiveGpu || result.stage != Stage::Run || result.devices.empty() || !result.devices.front().isGpu())
    return false;
  const auto failureSeconds = JobEvents::parse(eventLines).executionFailureSeconds;
  if (result.kind == OutcomeKind::Error && failureSeconds >= minSecondsUntilReset) result.kind = OutcomeKind::Hang;
  return result.kind == OutcomeKind::Hang || failureSeconds.has_value();
}

/// Sleeps while sending heartbeats on `channel`. This delays the reply and hence the next launch, even that of a later
/// command, so at most 5 resets occur per minute.
void waitAfterGpuReset(Channel& channel) {
  constexpr double minSecondsBetweenResets = 15;
  for (const double deadline = getMonotonicSeconds() + minSecondsBetweenResets;
       getMonotonicSeconds() < deadline && channel.send(WorkerReply{});)
    std::this_thread::sleep_for(std::chrono::duration<double>(heartbeatSeconds));
}

} // namespace

void clearWorkingDirectory() {
  std::error_code ignoredError; // a file that cannot be removed does not affect later jobs
  for (const auto& entry : fs::directory_iterator(".")) fs::remove_all(entry, ignoredError);
}

void JobRunner::runJobAndReply(const Job& job) {
  ExecutionResult result;
  try {
    result = runJob(job);
  } catch (const std::exception& error) {
    result.output = error.what();
  }
  channel_.send(WorkerReply{std::move(result)});
  clearWorkingDirectory();
  if (target_.getDevice() != nullptr && job.processMode == ProcessMode::NewWithSpare) startSpareProcess();
}

ExecutionResult JobRunner::runJob(const Job& job, bool isCancellable) {
  for (const SourceFile& header : job.headers) writeFile(header.name, header.text);
  const bool catchesOwnCrashes =
      target_.getDevice() != nullptr && findVendorByLibrary(target_.getDevice()->driver).catchesOwnCrashes;
  ExecutionResult result = runInChildProcess(job, !catchesOwnCrashes, isCancellable);
  if (catchesOwnCrashes && result.kind == OutcomeKind::Error && indicatesInternalError(result.output)) {
    child_.reset();
    // The driver reports different crashes with the same message, so rerun with crash handlers to get a stack trace.
    result.stack = runInChildProcess(job, true, isCancellable).stack;
    child_.reset();
  }
  constexpr size_t maxReturnedFileCount = 16;
  constexpr size_t maxReturnedFileBytes = 1 << 20;
  if (job.returnsFiles)
    for (const auto& entry : fs::recursive_directory_iterator("."))
      if (!entry.is_symlink() && entry.is_regular_file() && entry.file_size() <= maxReturnedFileBytes &&
          result.files.size() < maxReturnedFileCount)
        result.files.push_back({entry.path().filename().string(), readFileOrEmpty(entry)});
  if (result.isFailure()) result.signature = computeSignature(result, collectUserText(job));
  result.isFromNewProcess = target_.getDevice() == nullptr || job.processMode <= ProcessMode::NewWithSpare;
  return result;
}

ExecutionResult JobRunner::runInChildProcess(const Job& job, bool handlesCrashes, bool isCancellable) {
  // Drivers leak memory. A higher limit accumulates more leaks, and a lower limit reloads the driver more often.
  constexpr unsigned maxJobsPerProcess = 64;
  if (job.processMode != ProcessMode::Reused) child_.reset();
  if (!child_) {
    completedJobCount_ = 0;
    child_ = processFactory_ ? processFactory_(job, handlesCrashes) : std::move(spareChild_);
  }
  if (!child_) child_ = startCompilerProcess();
  if (!processFactory_) child_->jobChannel.send(CompilerRequest{*target_.getDevice(), job, handlesCrashes});
  if (usesSpareProcess && !job.listsDevices) startSpareProcess();
  const MonitorOptions monitorOptions{.limits = job.limits,
                                      .sendHeartbeat = [this] { channel_.send(WorkerReply{}); },
                                      .cancelChannel = isCancellable ? &channel_ : nullptr,
                                      .emitsEvents = target_.getDevice() != nullptr,
                                      .isOfflineCompiler = std::holds_alternative<CommandTarget>(target_.program),
                                      .hasLaunch = job.launch != nullptr};
  ProcessResult processResult = monitorProcess(*child_, monitorOptions);
  const std::string eventLines = processResult.events;
  ExecutionResult result = interpretProcessResult(target_, std::move(processResult), monitorOptions.hasLaunch);
  const bool mayHaveResetGpu = detectGpuReset(result, eventLines);
  const bool canReuseChild = job.processMode == ProcessMode::Reused && child_->isAlive() && isProcessReusable(result);
  if (!canReuseChild || ++completedJobCount_ == maxJobsPerProcess) child_.reset();
  if (mayHaveResetGpu) waitAfterGpuReset(channel_);
  if (job.launch && result.kind == OutcomeKind::Pass) {
    result.launchOutputs.outputs = loadOutputs();
    if (result.launchOutputs.outputs.size() != job.launch->arguments.size())
      result.kind = OutcomeKind::InfrastructureError;
  }
  return result;
}

void JobRunner::startSpareProcess() {
  if (spareChild_) return;
  spareChild_ = startCompilerProcess();
  spareChild_->jobChannel.send(CompilerRequest{*target_.getDevice()});
}

void beginJob(const Driver& driver, const Job& job, bool handlesCrashes) {
  emitDevice(driver.getDeviceInfo());
  enableStackTraces(job.processMode <= ProcessMode::NewWithSpare, handlesCrashes);
  errno = 0;
}

void runCompilerProcess() {
  Channel workerChannel{Descriptor(STDIN_FILENO)};
  std::optional<Driver> driver;
  while (const auto request = workerChannel.receive<CompilerRequest>()) {
    const auto& [device, job, handlesCrashes] = *request;
    if (job && job->listsDevices) {
      for (const DeviceInfo& deviceInfo : Driver::listDevices(device)) emitDevice(deviceInfo);
      emitSuccess();
      break;
    }
    if (!driver) driver.emplace(device);
    if (!job) continue;
    beginJob(*driver, *job, handlesCrashes);
    driver->runJob(*job);
    emitReady();
  }
  _exit(0);
}

void runCallbackAndExit(const std::function<void()>& body) {
  // Disable buffering, because `_exit` does not flush. msvcrt.dll buffers even stderr if it is redirected.
  for (FILE* stream : {stdout, stderr}) setvbuf(stream, nullptr, _IONBF, 0);
  try {
    body();
    _exit(0);
  } catch (const cl::Error& error) {
    fmt::print(stderr, "{} failed with error {}\n", error.what(), error.err());
  } catch (const std::exception& error) {
    fmt::print(stderr, "clreduce-oracle: {}\n", error.what());
  }
  _exit(1);
}

} // namespace clreduce
