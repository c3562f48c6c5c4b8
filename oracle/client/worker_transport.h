// Carries the messages of oracle/protocol.h to workers on this machine or on a remote one.
#pragma once

#include "oracle/protocol.h"

#include <memory>

namespace clreduce {

/// Workers that were started together, addressed by `workerIndex`. Destroying this object terminates them and removes
/// their temporary directory. No call blocks.
class WorkerTransport {
public:
  virtual ~WorkerTransport() = default;

  virtual void sendJob(unsigned workerIndex, const Job& job) = 0;
  /// Makes the worker abort its job and reply immediately.
  virtual void cancelJob(unsigned workerIndex) = 0;
  /// Kills the worker, whose handshake reported `processId`.
  virtual void killWorker(unsigned workerIndex, int processId) = 0;

  /// Returns true if the worker has sent a message or has exited.
  virtual bool hasMessage(unsigned workerIndex) const = 0;
  /// Returns the worker's first message, or `std::nullopt` if it has exited. `hasMessage` must be true.
  virtual std::optional<WorkerHello> takeHello(unsigned workerIndex) = 0;
  /// Returns the worker's next reply to `job`, or `std::nullopt` if it has exited. `hasMessage` must be true.
  virtual std::optional<WorkerReply> takeReply(unsigned workerIndex, const Job& job) = 0;

  /// Requests that the workers exit, without waiting for them.
  virtual void beginShutdown() {}
  /// Returns true if the connection to the workers' machine was lost, which does not imply that a job failed.
  virtual bool isDisconnected() const { return false; }
};

/// Starts `workerCount` workers for `setup` on this machine, and returns the transport to them.
std::shared_ptr<WorkerTransport> startLocalWorkers(WorkerGroupSetup setup, unsigned workerCount);

/// Starts `workerCount` workers on the machine of `setup.target`, and returns the transport to them. Reconnects first
/// if the connection has broken.
std::shared_ptr<WorkerTransport> startRemoteWorkers(WorkerGroupSetup setup, unsigned workerCount);

} // namespace clreduce
