#pragma once
// The platform-independent interface to a process that runs jobs: its output streams, resource usage and termination.

#include "oracle/protocol.h"

#include <span>

namespace clreduce {

/// The combined resource usage of a child process and its descendants.
struct ResourceUsage {
  uint64_t residentBytes = 0;
  double cpuSeconds = 0;
  bool isRunnable = false; ///< True if at least one thread is running or waiting for a CPU.
};

/// How a child process terminated, and its total resource usage.
struct ExitStatus {
  int signal = 0; ///< The Linux signal number, or 0 if the process exited normally.
  int exitCode = 0;
  double cpuSeconds = 0;
  uint64_t peakBytes = 0;
};

/// A child process whose output and events are captured. The destructor kills it and all its descendants.
class ChildProcess {
public:
  /// `Diagnostics` is stderr, and also stdout if the two are merged. `Events` carries the lines of events.h.
  enum class Stream : uint8_t { Diagnostics, Stdout, Events };

  virtual ~ChildProcess() = default;

  /// Blocks until the process writes or terminates, for at most `timeoutSeconds`. Returns true if `cancelChannel`,
  /// which may be null, is readable.
  virtual bool waitForActivity(const Channel* cancelChannel, double timeoutSeconds) = 0;
  /// Reads the available bytes of `stream` into `buffer` without blocking. Returns the byte count.
  virtual size_t readStream(Stream stream, std::span<char> buffer) = 0;
  /// Returns the exit status of the terminated process. Returns std::nullopt if it is running or was already reaped.
  virtual std::optional<ExitStatus> tryReap() = 0;
  virtual bool isAlive() const = 0;
  /// Returns true if the process or a descendant can still write output.
  virtual bool hasOpenOutput() const { return isAlive(); }

  /// Returns the current resource usage of the process tree.
  virtual ResourceUsage getResourceUsage() = 0;
  /// Returns the peak resident set size of the process so far.
  virtual uint64_t getPeakBytes() const = 0;
  /// Has the operating system enforce a hard cap derived from `limits`, in case memory use grows too fast for polling.
  virtual void applyLimits(const Limits& /*limits*/) {}

  /// Makes a clreduce-oracle compiler process emit its stack trace and continue.
  virtual void requestStackSample() = 0;
  /// Aborts an offline compiler, so that its crash handler prints a stack trace.
  virtual void abortWithStackTrace() { killProcessTree(); }
  /// Kills the process and all its descendants.
  virtual void killProcessTree() = 0;

  /// Sends jobs to the process. Open only if `startCompilerProcess` created the process.
  Channel jobChannel;
};

} // namespace clreduce
