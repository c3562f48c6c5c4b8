#pragma once
// Monitors a job's process by polling: captures its output, enforces time and memory limits, and samples its stack on a
// timeout.

#include "oracle/job.h"
#include "oracle/server/child_process.h"

#include <functional>
#include <optional>

namespace clreduce {

/// The raw result of a monitored job, before classification.
struct ProcessResult {
  /// Set if the monitor stopped the job: `Hang`, `Oom`, or `InfrastructureError` for excessive output or cancellation.
  std::optional<OutcomeKind> terminationReason;
  ExitStatus exitStatus;
  std::string output, stdoutText, events;
  double seconds = 0;
  uint64_t peakBytes = 0;
};

/// The parameters of `monitorProcess`.
struct MonitorOptions {
  Limits limits;
  std::function<void()> sendHeartbeat;
  const Channel* cancelChannel = nullptr; ///< The channel on which any message cancels the job, or null.
  /// True if the process emits stages and stack traces. The timeout then starts at the first stage.
  bool emitsEvents = false;
  /// True if the process is an offline compiler, which may print a stack trace when aborted.
  bool isOfflineCompiler = false;
  bool hasLaunch = false;
};

/// Monitors `child` as `options` specifies until it terminates, exceeds a limit or is ready for another job. Returns
/// the captured output and resource usage.
ProcessResult monitorProcess(ChildProcess& child, const MonitorOptions& options);

} // namespace clreduce
