// The workers of one target. Each has a task that runs its handshake and its jobs, and monitors its heartbeat.
#pragma once

#include "common/async/task.h"
#include "oracle/client/worker_transport.h"

#include <list>

namespace clreduce {

struct WorkerOptions {
  unsigned workerCount = 1;            ///< The number of workers for each target.
  double startTimeoutSeconds = 120;    ///< The timeout for a driver to load and compile once.
  double heartbeatTimeoutSeconds = 15; ///< The timeout between two messages of a busy worker.
};

class WorkerGroup {
public:
  WorkerGroup(WorkerGroupSetup setup, WorkerOptions options);

  /// Replaces the workers that have exited, or starts all of them at the first call. Throws if workers keep failing to
  /// start, or if the remote machine cannot be reached.
  void startMissingWorkers();
  /// Runs `job` on an idle worker, which must exist. Returns `std::nullopt` if the connection to the worker broke.
  std::optional<ExecutionResult> runJob(Job job);
  /// Requests that the workers exit, without waiting for them.
  void beginShutdown();

  bool hasMissingWorkers() const;
  bool hasIdleWorker() const;
  /// Returns true if a worker exited or timed out before its handshake.
  bool hasStartFailure() const { return startFailureCount_ > 0; }
  double getLastUseTime() const { return lastUseTime_; }
  const std::vector<std::string>& getUnenforcedRestrictions() const { return unenforcedRestrictions_; }

private:
  /// A job and its result. The caller and the worker's task share it, since the caller may be destroyed first.
  struct Assignment {
    Job job;
    std::optional<ExecutionResult> result{};
    bool isFinished = false;
  };
  struct Worker {
    std::shared_ptr<WorkerTransport> transport;
    unsigned index;    ///< The worker's index within `transport`.
    int processId = 0; ///< The worker's process ID, or 0 before the handshake.
    std::shared_ptr<Assignment> assignment{};
    std::optional<Task<>> task{};

    bool hasExited() const { return task->isDone() || transport->isDisconnected(); }
    bool isIdle() const { return processId != 0 && assignment == nullptr && !hasExited(); }
  };

  /// The body of the task of `worker`. It returns when the worker is no longer usable.
  void superviseWorker(Worker& worker);
  /// Waits for a message of `worker`. Returns false after `timeoutSeconds`, or if the connection breaks.
  bool waitForMessage(const Worker& worker, double timeoutSeconds) const;
  /// Waits for the result of the assignment of `worker`. Returns `std::nullopt` if the worker dies first.
  std::optional<ExecutionResult> receiveResult(const Worker& worker) const;

  WorkerGroupSetup setup_;
  WorkerOptions options_;
  std::list<Worker> workers_;
  TaskMutex startMutex_;
  unsigned startFailureCount_ = 0;
  double lastUseTime_;
  std::vector<std::string> unenforcedRestrictions_;
};

} // namespace clreduce
