#include "oracle/server/relayed_worker_group.h"

#include <algorithm>

namespace clreduce {

void sendResponse(const RemoteResponse& response) {
  static std::mutex stdoutMutex;
  const std::string bytes = encode(response);
  const std::scoped_lock lock(stdoutMutex);
  if (!writeAll(STDOUT_FILENO, encodeFrameHeader(bytes.size()) + bytes)) _exit(1);
}

RelayedWorkerGroup::RelayedWorkerGroup(const RemoteRequest& startRequest)
    : groupId_(startRequest.worker.first), slotCount_(startRequest.worker.second), workers_(startRequest.workerCount),
      liveWorkerCount_(startRequest.workerCount),
      group_(startWorkerGroup(startRequest.setup.value(), startRequest.workerCount)) {
  for (size_t index = 0; index < workers_.size(); ++index)
    readerThreads_.emplace_back([this, index] { forwardWorkerMessages(index); });
}

void RelayedWorkerGroup::submitJob(uint32_t slot, Job job) {
  const std::scoped_lock lock(mutex_);
  queuedJobs_.emplace_back(slot, std::move(job));
  dispatchQueuedJobs();
}

void RelayedWorkerGroup::cancelJob(uint32_t slot) {
  const std::scoped_lock lock(mutex_);
  if (std::erase_if(queuedJobs_, [&](const auto& entry) { return entry.first == slot; }) > 0)
    sendSlotResponse(slot, RemoteResponse::Kind::WorkerMessage, encode(WorkerReply{ExecutionResult{}}));
  for (size_t index = 0; index < workers_.size(); ++index)
    if (workers_[index].slot == slot) group_->workerChannels[index].send(CancelMessage{});
}

void RelayedWorkerGroup::killWorker(uint32_t slot) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(queuedJobs_, [&](const auto& entry) { return entry.first == slot; });
  for (const WorkerState& worker : workers_)
    if (worker.slot == slot) group_->killWorker(worker.processId);
}

void RelayedWorkerGroup::shutDown() {
  const std::scoped_lock lock(mutex_);
  queuedJobs_.clear();
  group_->shutDown();
}

void RelayedWorkerGroup::dispatchQueuedJobs() {
  for (size_t index = 0; index < workers_.size() && !queuedJobs_.empty(); ++index) {
    if (workers_[index].processId == 0 || workers_[index].slot) continue;
    workers_[index].slot = queuedJobs_.front().first;
    group_->workerChannels[index].send(queuedJobs_.front().second);
    queuedJobs_.pop_front();
  }
}

void RelayedWorkerGroup::forwardWorkerMessages(size_t workerIndex) {
  const std::string heartbeat = encode(WorkerReply{});
  WorkerState& workerState = workers_[workerIndex];
  while (auto message = group_->workerChannels[workerIndex].receiveFrame()) {
    const std::scoped_lock lock(mutex_);
    if (workerState.processId == 0) {
      workerState.processId = decode<WorkerHello>(*message).value_or(WorkerHello{}).processId;
      for (uint32_t slot = 0; !hasSentHello_ && slot < slotCount_; ++slot)
        sendSlotResponse(slot, RemoteResponse::Kind::WorkerMessage, *message);
      hasSentHello_ = true;
    } else if (workerState.slot) {
      const bool isFinalReply = *message != heartbeat;
      sendSlotResponse(*workerState.slot, RemoteResponse::Kind::WorkerMessage, std::move(*message));
      if (isFinalReply) workerState.slot.reset();
      for (size_t index = 0; !isFinalReply && index < queuedJobs_.size(); ++index)
        sendSlotResponse(queuedJobs_[index].first, RemoteResponse::Kind::WorkerMessage, heartbeat);
    }
    dispatchQueuedJobs();
  }
  const std::scoped_lock lock(mutex_);
  --liveWorkerCount_;
  for (uint32_t slot = 0; slot < slotCount_; ++slot)
    if (liveWorkerCount_ == 0 || slot == workerState.slot) sendSlotResponse(slot, RemoteResponse::Kind::WorkerExited);
  workerState = {};
}

} // namespace clreduce
