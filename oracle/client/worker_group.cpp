#include "oracle/client/worker_group.h"

#include "common/clock.h"
#include "common/error.h"

#include <experimental/scope>

#include <algorithm>
#include <mutex>

namespace clreduce {

WorkerGroup::WorkerGroup(WorkerGroupSetup setup, WorkerOptions options)
    : setup_(std::move(setup)), options_(options), lastUseTime_(getMonotonicSeconds()) {}

bool WorkerGroup::hasMissingWorkers() const {
  return workers_.size() < options_.workerCount || std::ranges::any_of(workers_, &Worker::hasExited);
}

bool WorkerGroup::hasIdleWorker() const { return std::ranges::any_of(workers_, &Worker::isIdle); }

void WorkerGroup::startMissingWorkers() {
  constexpr unsigned maxStartAttemptCount = 3;
  const std::scoped_lock lock(startMutex_);
  lastUseTime_ = getMonotonicSeconds();
  std::erase_if(workers_, std::mem_fn(&Worker::hasExited));
  const auto missingCount = static_cast<unsigned>(options_.workerCount - workers_.size());
  if (missingCount == 0) return;
  if (startFailureCount_ > maxStartAttemptCount * options_.workerCount)
    throw Error(ExitCode::OracleUnavailable,
                "clreduce-oracle does not start ({} workers failed); see its messages above, or try --no-sandbox",
                startFailureCount_);
  const auto transport = setup_.target.remoteCommand.empty() ? startLocalWorkers(setup_, missingCount)
                                                             : startRemoteWorkers(setup_, missingCount);
  for (unsigned index = 0; index < missingCount; ++index) {
    Worker& worker = workers_.emplace_back(transport, index);
    worker.task = startTask([this, &worker] { superviseWorker(worker); });
  }
}

std::optional<ExecutionResult> WorkerGroup::runJob(Job job) {
  if (!setup_.usesForkServer && job.processMode >= ProcessMode::Forked) job.processMode = ProcessMode::New;
  Worker& worker = *std::ranges::find_if(workers_, &Worker::isIdle);
  const auto assignment = worker.assignment = std::make_shared<Assignment>(std::move(job));
  worker.transport->sendJob(worker.index, assignment->job);
  // `worker` may be erased during the wait.
  const std::experimental::scope_exit cancelIfUnfinished([&, transport = worker.transport, index = worker.index] {
    lastUseTime_ = getMonotonicSeconds();
    if (!assignment->isFinished) transport->cancelJob(index);
  });
  waitUntil([&, &transport = *worker.transport] { return assignment->isFinished || transport.isDisconnected(); });
  return std::move(assignment->result);
}

void WorkerGroup::beginShutdown() {
  for (const Worker& worker : workers_) worker.transport->beginShutdown();
}

bool WorkerGroup::waitForMessage(const Worker& worker, double timeoutSeconds) const {
  // An unresponsive connection must time out before its workers do, and a large job takes time to transfer.
  constexpr double remoteTimeoutFactor = 10;
  const WorkerTransport& transport = *worker.transport;
  waitForProcess([&] { return transport.hasMessage(worker.index) || transport.isDisconnected(); },
                 timeoutSeconds * (setup_.target.remoteCommand.empty() ? 1 : remoteTimeoutFactor));
  return transport.hasMessage(worker.index);
}

std::optional<ExecutionResult> WorkerGroup::receiveResult(const Worker& worker) const {
  while (waitForMessage(worker, options_.heartbeatTimeoutSeconds)) {
    std::optional<WorkerReply> reply = worker.transport->takeReply(worker.index, worker.assignment->job);
    if (!reply) break;
    const bool isHeartbeat = !reply->has_value();
    if (!isHeartbeat) return std::move(*reply);
  }
  return std::nullopt;
}

void WorkerGroup::superviseWorker(Worker& worker) {
  WorkerTransport& transport = *worker.transport;
  const auto hello =
      waitForMessage(worker, options_.startTimeoutSeconds) ? transport.takeHello(worker.index) : std::nullopt;
  if (!hello || hello->processId <= 0) {
    if (!transport.isDisconnected()) ++startFailureCount_;
    return;
  }
  worker.processId = hello->processId;
  if (!hello->unenforcedRestrictions.empty()) unenforcedRestrictions_ = hello->unenforcedRestrictions;

  for (bool isAlive = true; isAlive;) {
    waitUntil([&] { return worker.assignment != nullptr || transport.hasMessage(worker.index); });
    if (worker.assignment == nullptr) break; // an idle worker sends nothing, so it has exited
    std::optional<ExecutionResult> result = receiveResult(worker);
    isAlive = result.has_value();
    if (!isAlive && !transport.isDisconnected()) result = {.output = "the worker died or stopped responding"};
    worker.assignment->result = std::move(result);
    std::exchange(worker.assignment, nullptr)->isFinished = true;
  }
  transport.killWorker(worker.index, worker.processId);
}

} // namespace clreduce
