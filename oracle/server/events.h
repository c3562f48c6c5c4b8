#pragma once
// The event protocol by which a compiler process reports progress to its worker. Events use a dedicated file
// descriptor, because drivers write to stdout and stderr. Each event is a line of tab-separated fields, so a signal
// handler can emit one.

#include "oracle/execution_result.h"

#include <csignal>
#include <map>
#include <optional>

namespace clreduce {

inline constexpr int eventDescriptor = 3;
/// The signal number of a stack trace that was sampled on request and not caused by a crash.
inline constexpr int noSignal = 0;

/// Emits the properties of `device` and the build IDs of its libraries.
void emitDevice(const DeviceInfo& device);
/// Emits the start of `stage`.
void emitStage(Stage stage);
/// Returns the most recently emitted stage. Async-signal-safe.
Stage getCurrentStage();
/// Emits that an enqueued launch failed after `seconds`. An `emitApiError` call must follow.
void emitExecutionFailure(double seconds);
/// Emits that an OpenCL call returned `openClError`.
void emitApiError(int openClError);
/// Emits that all stages succeeded. Without this event, even exit status 0 means that the driver terminated the
/// process.
void emitSuccess();
/// Emits that the process has released the resources of its job and is waiting for the next job.
void emitReady();
/// Returns how many times `events` starts the timeout: once at the first stage, and once more at a launch.
inline int countTimerStarts(std::string_view events) {
  return static_cast<int>(events.contains("\nstage\t")) + static_cast<int>(events.contains("\nstage\trun\n"));
}
/// Returns true if the last line of `events` is the ready event.
inline bool endsWithReadyEvent(std::string_view events) { return events.ends_with("\nready\n"); }

/// Emits the start of a stack trace for `signal`. The frames follow, innermost first. Async-signal-safe.
void emitStackStart(int signal);
/// Emits the frame at `offset` in `library`. `symbol` may be empty. Async-signal-safe.
void emitStackFrame(std::string_view library, uintptr_t offset, std::string_view symbol);
/// Emits that a memory allocation failed before a crash. Async-signal-safe.
void emitAllocationFailure();

/// The parsed events of one job.
struct JobEvents {
  std::vector<DeviceInfo> devices;
  std::optional<Stage> stage;
  std::optional<int> apiError;
  std::optional<double> executionFailureSeconds;
  bool hasSucceeded = false;
  bool hasAllocationFailure = false;
  std::vector<StackTrace> stackSamples;
  std::map<int, StackTrace> crashStacks; ///< The stack trace of each crash, keyed by signal number.

  /// Returns the events in `lines`. Ignores unknown lines.
  static JobEvents parse(std::string_view lines);
};

} // namespace clreduce
