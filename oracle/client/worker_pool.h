// The oracle's worker processes for all targets, local or remote.
#pragma once

#include "oracle/client/worker_backend.h"
#include "oracle/client/worker_group.h"

#include <set>

namespace clreduce {

/// Keeps a `WorkerGroup` for each target, and retries a job whose worker dies or whose connection breaks.
class WorkerPool : public WorkerBackend {
public:
  explicit WorkerPool(WorkerOptions options) : options_(options) {}
  ~WorkerPool() override;

  void startWorkers(const Target& target, ProcessMode processMode) override;
  Availability getAvailability(const Target& target, ProcessMode processMode) const override;
  ExecutionResult execute(const Target& target, const Job& job) override;
  std::vector<std::string> getUnenforcedRestrictions() const override;

private:
  using GroupsByTarget = std::map<Target, std::shared_ptr<WorkerGroup>>;

  /// Returns true if jobs on `target` in `processMode` run in forks of a loaded driver.
  bool usesForkServer(const Target& target, ProcessMode processMode) const;
  /// Returns the group for jobs on `target` in `processMode`, or null if it has not been started.
  std::shared_ptr<WorkerGroup> findGroup(const Target& target, ProcessMode processMode) const;
  /// Shuts down the least recently used idle groups while the group count exceeds its limit.
  void evictIdleGroups();

  WorkerOptions options_;
  GroupsByTarget forkingGroups_, plainGroups_;
};

} // namespace clreduce
