#pragma once
// The remote side of a worker group: queues the jobs from the client, and forwards the workers' replies.

#include "oracle/remote_protocol.h"
#include "oracle/server/system.h"

#include <deque>
#include <mutex>
#include <thread>

namespace clreduce {

/// Writes `response` to stdout. Thread-safe. Exits if the write fails; the workers then clean up on their own.
void sendResponse(const RemoteResponse& response);

/// A worker group that the client addresses by slots. Each slot carries one job at a time, and there may be more slots
/// than workers. A job is queued here until a worker is free, so no worker idles during a network round trip.
class RelayedWorkerGroup {
public:
  /// Starts the workers that `startRequest` describes, and one reader thread for each.
  explicit RelayedWorkerGroup(const RemoteRequest& startRequest);

  /// Queues `job` in `slot`.
  void submitJob(uint32_t slot, Job job);
  /// Cancels the queued or running job of `slot`. The client still receives a reply.
  void cancelJob(uint32_t slot);
  /// Discards the queued job of `slot`, or kills the worker that is running it.
  void killWorker(uint32_t slot);
  /// Discards all queued jobs and requests that the workers exit.
  void shutDown();

private:
  struct WorkerState {
    int processId = 0; ///< The worker's process ID, or 0 before its handshake and after its exit.
    std::optional<uint32_t> slot;
  };

  /// Forwards the messages of the worker at `workerIndex` to the client until that worker exits.
  void forwardWorkerMessages(size_t workerIndex);
  /// Sends queued jobs to idle workers. The caller must have locked `mutex_`.
  void dispatchQueuedJobs();
  void sendSlotResponse(uint32_t slot, RemoteResponse::Kind kind, std::string message = "") const {
    sendResponse({kind, {groupId_, slot}, std::move(message)});
  }

  uint32_t groupId_, slotCount_;
  std::mutex mutex_;
  std::vector<WorkerState> workers_;
  size_t liveWorkerCount_;
  bool hasSentHello_ = false;
  std::deque<std::pair<uint32_t, Job>> queuedJobs_;
  std::unique_ptr<WorkerGroup> group_;
  std::vector<std::jthread> readerThreads_;
};

} // namespace clreduce
