#include "oracle/client/worker_pool.h"

#include "oracle/client/connection.h"

#include <algorithm>
#include <ranges>

namespace clreduce {

WorkerPool::~WorkerPool() {
  // All groups shut down concurrently; their destructors then wait for them.
  for (const GroupsByTarget* groups : {&forkingGroups_, &plainGroups_})
    for (const auto& [target, group] : *groups) group->beginShutdown();
}

bool WorkerPool::usesForkServer(const Target& target, ProcessMode processMode) const {
  if (processMode < ProcessMode::Forked || target.getDevice() == nullptr) return false;
  // If the driver died while the fork server loaded it, a new process for each job reports the failure.
  const auto entry = forkingGroups_.find(target);
  return entry == forkingGroups_.end() || !entry->second->hasStartFailure();
}

std::shared_ptr<WorkerGroup> WorkerPool::findGroup(const Target& target, ProcessMode processMode) const {
  const GroupsByTarget& groups = usesForkServer(target, processMode) ? forkingGroups_ : plainGroups_;
  const auto entry = groups.find(target);
  return entry != groups.end() ? entry->second : nullptr;
}

void WorkerPool::evictIdleGroups() {
  // A batch may have a target for each input. With fewer groups, concurrent reductions would reload their drivers.
  const size_t maxGroupCount = 8 + options_.workerCount;
  for (GroupsByTarget* groups : {&forkingGroups_, &plainGroups_}) {
    if (groups->size() < maxGroupCount) continue;
    const auto getEvictionTime = [](const GroupsByTarget::value_type& entry) {
      const bool isInUse = entry.second.use_count() > 1;
      return isInUse ? HUGE_VAL : entry.second->getLastUseTime();
    };
    const auto oldest = std::ranges::min_element(*groups, {}, getEvictionTime);
    if (getEvictionTime(*oldest) != HUGE_VAL) groups->erase(oldest);
  }
}

void WorkerPool::startWorkers(const Target& target, ProcessMode processMode) {
  std::shared_ptr<WorkerGroup> group = findGroup(target, processMode);
  if (group == nullptr) {
    evictIdleGroups();
    const WorkerGroupSetup setup{.target = target, .usesForkServer = usesForkServer(target, processMode)};
    group = std::make_shared<WorkerGroup>(setup, options_);
    (setup.usesForkServer ? forkingGroups_ : plainGroups_).emplace(target, group);
  }
  group->startMissingWorkers();
}

WorkerBackend::Availability WorkerPool::getAvailability(const Target& target, ProcessMode processMode) const {
  const std::shared_ptr<WorkerGroup> group = findGroup(target, processMode);
  if (group == nullptr || group->hasMissingWorkers()) return Availability::NotStarted;
  return group->hasIdleWorker() ? Availability::Idle : Availability::Busy;
}

ExecutionResult WorkerPool::execute(const Target& target, const Job& job) {
  constexpr unsigned maxAttemptCount = 3;    // A worker exit can be transient. Three exits are attributed to the job.
  constexpr unsigned maxDisconnectCount = 8; // More disconnections suggest that the job crashes the machine.
  for (unsigned attemptCount = 0, disconnectCount = 0; disconnectCount < maxDisconnectCount;) {
    while (getAvailability(target, job.processMode) != Availability::Idle) {
      startWorkers(target, job.processMode);
      waitUntil([&] { return getAvailability(target, job.processMode) != Availability::Busy; });
    }
    std::optional<ExecutionResult> result = findGroup(target, job.processMode)->runJob(job);
    if (!result)
      ++disconnectCount;
    else if (result->kind != OutcomeKind::InfrastructureError || ++attemptCount == maxAttemptCount)
      return std::move(*result);
  }
  throw ConnectionLostError(fmt::format("--oracle: the connection broke {} times during the same job, so that job may "
                                        "crash the remote machine. The work so far is saved. Try a lower --memory",
                                        maxDisconnectCount));
}

std::vector<std::string> WorkerPool::getUnenforcedRestrictions() const {
  for (const GroupsByTarget* groups : {&forkingGroups_, &plainGroups_})
    for (const auto& [target, group] : *groups)
      if (!group->getUnenforcedRestrictions().empty()) return group->getUnenforcedRestrictions();
  return {};
}

} // namespace clreduce
