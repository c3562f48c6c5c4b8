#pragma once
// Both sides of running a job: the worker, which starts and monitors a process, and the main loop of a compiler
// process.

#include "oracle/server/child_process.h"
#include "oracle/server/driver.h"

#include <functional>

namespace clreduce {

/// Runs a worker's jobs one at a time, each in a monitored child process in the working directory.
class JobRunner {
public:
  /// Creates the process that runs `job`. If `handlesCrashes` is true, that process installs the oracle's crash
  /// handlers.
  using ProcessFactory = std::function<std::unique_ptr<ChildProcess>(const Job& job, bool handlesCrashes)>;

  /// Runs jobs for `target`, and replies on `channel`. If `factory` is empty, each job is sent to a process from
  /// `startCompilerProcess`, which may be reused.
  JobRunner(Channel& channel, const Target& target, ProcessFactory factory = {})
      : channel_(channel), target_(target), processFactory_(std::move(factory)) {}

  /// Runs `job`, sends the result on the channel, and clears the working directory.
  void runJobAndReply(const Job& job);
  /// Runs `job` and returns its result, with the signature. If `isCancellable` is true, any message on the channel
  /// cancels the job.
  ExecutionResult runJob(const Job& job, bool isCancellable = true);

  /// If true, a spare process loads the driver while the current process runs a job.
  bool usesSpareProcess = false;

private:
  ExecutionResult runInChildProcess(const Job& job, bool handlesCrashes, bool isCancellable);
  void startSpareProcess();

  Channel& channel_;
  const Target& target_;
  ProcessFactory processFactory_;
  std::unique_ptr<ChildProcess> child_, spareChild_;
  unsigned completedJobCount_ = 0; ///< The number of jobs that the current child process has completed.
};

/// Removes all entries of the working directory.
void clearWorkingDirectory();
/// Emits the device of `driver` and enables stack traces for `job`, including those of crashes if `handlesCrashes` is
/// true. A compiler process calls this before each job.
void beginJob(const Driver& driver, const Job& job, bool handlesCrashes);

/// The first argument of clreduce-oracle when it runs as a compiler process.
inline constexpr std::string_view compileFlag = "--compile";
/// The main loop of a compiler process: runs the jobs that a worker sends to stdin.
[[noreturn]] void runCompilerProcess();

/// Calls `body`, then exits with status 0, or prints the exception and exits with status 1. Skips exit handlers,
/// because drivers are slow to shut down and some crash in doing so.
[[noreturn]] void runCallbackAndExit(const std::function<void()>& body);

} // namespace clreduce
