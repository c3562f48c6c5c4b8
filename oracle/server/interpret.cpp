#include "oracle/server/interpret.h"

#include "oracle/server/events.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"

#include <algorithm>
#include <cstring>

namespace clreduce {
namespace {

void classifySignal(ExecutionResult& result, int signalNumber, bool allocationFailed) {
  result.code = signalNumber;
  if (allocationFailed || indicatesOutOfMemory(result.output))
    result.kind = OutcomeKind::Oom;
  else if (signalNumber == SIGKILL || signalNumber == SIGTERM || signalNumber == SIGHUP)
    result.kind = OutcomeKind::InfrastructureError; // The signal is external, such as from the OOM killer.
  else if (signalNumber == SIGSEGV)
    result.kind = OutcomeKind::Segv;
  else
    result.kind = signalNumber == SIGABRT ? OutcomeKind::Abort : OutcomeKind::Crash;
}

/// Returns the outer frames that all `samples` share. Omits the signal handler's frames and the interrupted frame,
/// whose address varies between samples. If the first sample is truncated, returns it unchanged.
StackTrace findCommonFrames(const std::vector<StackTrace>& samples) {
  if (samples.empty()) return {};
  StackTrace commonFrames = samples.front();
  if (commonFrames.size() >= maxStackDepth) return commonFrames;
  constexpr std::ptrdiff_t skippedFrameCount = 3; // Two signal handler frames and the interrupted frame.
  commonFrames.erase(commonFrames.begin(),
                     commonFrames.begin() + std::min(skippedFrameCount, std::ssize(commonFrames)));
  for (const StackTrace& sample : samples) {
    const auto haveSameLocation = [](const StackFrame& left, const StackFrame& right) {
      return left.location == right.location;
    };
    const auto firstDifference =
        std::mismatch(commonFrames.rbegin(), commonFrames.rend(), sample.rbegin(), sample.rend(), haveSameLocation)
            .first;
    commonFrames.erase(commonFrames.begin(), firstDifference.base());
  }
  return commonFrames;
}

void classifyProcessResult(const DeviceTarget& /*device*/, const ProcessResult& processResult,
                           ExecutionResult& result) {
  JobEvents events = JobEvents::parse(processResult.events);
  result.devices = std::move(events.devices);
  result.stage = events.stage.value_or(Stage::Build);
  if (processResult.terminationReason &&
      events.stage) { // This applies even if the job completed during stack sampling.
    result.kind = *processResult.terminationReason;
    result.stack = findCommonFrames(events.stackSamples);
  } else if (events.hasSucceeded) {
    result.kind = OutcomeKind::Pass;
  } else if (events.apiError) {
    result.kind = OutcomeKind::Error;
    result.code = *events.apiError;
    // The driver may have caught a crash and reported it as an error.
    if (events.crashStacks.contains(SIGSEGV)) result.stack = events.crashStacks[SIGSEGV];
  } else if (!events.stage) { // the driver never received the source
    result.kind = OutcomeKind::InfrastructureError;
  } else if (processResult.exitStatus.signal != 0) {
    classifySignal(result, processResult.exitStatus.signal, events.hasAllocationFailure);
    // A driver's handler may convert one signal into another, so any recorded crash can supply the stack trace. A
    // SIGFPE that the driver recovered from is unrelated to the crash.
    if (result.code != SIGFPE) events.crashStacks.erase(SIGFPE);
    if (!events.crashStacks.empty()) result.stack = events.crashStacks.rbegin()->second;
  } else {
    result.kind = OutcomeKind::Exit;
    result.code = processResult.exitStatus.exitCode;
  }
}

void classifyProcessResult(const CommandTarget& command, const ProcessResult& processResult, ExecutionResult& result) {
  constexpr int shellSignalBase = 128;
  result.code = processResult.exitStatus.signal != 0 ? shellSignalBase + processResult.exitStatus.signal
                                                     : processResult.exitStatus.exitCode;
  result.stack = parsePrintedStackTrace(result.output);
  const Vendor::OfflineCompiler& compiler = findVendorByCommand(command.command).offlineCompiler;
  if (processResult.terminationReason)
    result.kind = *processResult.terminationReason;
  else if (result.code > shellSignalBase && result.code - shellSignalBase < NSIG)
    classifySignal(result, result.code - shellSignalBase, false);
  else if (result.code == 0)
    result.kind = OutcomeKind::Pass;
  else if (const auto signal = parseReportedSignal(result.output))
    classifySignal(result, *signal, false);
  else if (result.code == compiler.usageErrorStatus)
    result.kind = OutcomeKind::InfrastructureError;
  else
    result.kind =
        result.code == 1 || result.code == compiler.compileErrorStatus ? OutcomeKind::Error : OutcomeKind::Exit;
}

void classifyProcessResult(const ScriptTarget& /*script*/, const ProcessResult& processResult,
                           ExecutionResult& result) {
  result.code = processResult.exitStatus.exitCode;
  if (processResult.terminationReason)
    result.kind = *processResult.terminationReason;
  else
    result.kind =
        processResult.exitStatus.signal == 0 && result.code == 0 ? OutcomeKind::Interesting : OutcomeKind::Pass;
}

} // namespace

ExecutionResult interpretProcessResult(const Target& target, ProcessResult processResult, bool hasLaunch) {
  ExecutionResult result;
  result.output = std::move(processResult.output);
  result.seconds = processResult.seconds;
  if (hasLaunch)
    result.launchOutputs.printfOutput = std::move(processResult.stdoutText);
  else // some drivers print diagnostics to stdout
    result.output.insert(0, processResult.stdoutText, 0, size_t{64} << 10);
  result.peakBytes = processResult.peakBytes;
  std::visit([&](const auto& program) { classifyProcessResult(program, processResult, result); }, target.program);
  if (result.kind != OutcomeKind::Pass && result.output.contains(std::strerror(ENOSPC)))
    result.kind = OutcomeKind::InfrastructureError;
  return result;
}

} // namespace clreduce
