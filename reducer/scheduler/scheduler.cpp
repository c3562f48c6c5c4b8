#include "reducer/scheduler/scheduler.h"

#include "common/clock.h"
#include "oracle/client/worker_pool.h"

#include <experimental/scope>
#include <fmt/format.h>

#include <algorithm>

namespace clreduce {

Scheduler::Scheduler(SchedulerCapacity capacity, std::unique_ptr<WorkerBackend> backend)
    : capacity_(capacity), backend_(std::move(backend)), frontendPool_(capacity.frontendProcessCount) {
  if (backend_ == nullptr)
    backend_ = std::make_unique<WorkerPool>(
        WorkerOptions{capacity.workerCount, capacity.startTimeoutSeconds, capacity.heartbeatTimeoutSeconds});
}

const Scheduler::JobRequest* Scheduler::findAdmissibleRequest() const {
  if (runningJobCount_ >= capacity_.workerCount) return nullptr;
  for (const JobRequest* request : queue_) {
    // A job whose driver is still loading does not block later jobs in the queue.
    if (backend_->getAvailability(request->target, request->processMode) != WorkerBackend::Availability::Idle) continue;
    // A job that needs more than `freeBytes` blocks later jobs, to prevent its starvation.
    const uint64_t freeBytes = capacity_.memoryBytes - std::min(reservedBytes_, capacity_.memoryBytes);
    return runningJobCount_ == 0 || request->memoryBytes <= freeBytes ? request : nullptr;
  }
  return nullptr;
}

void Scheduler::acquireResources(const JobRequest& request) {
  const auto isAdmittedLater = [&](const JobRequest* other) {
    return std::pair(other->priority, other->isRetry) < std::pair(request.priority, request.isRetry);
  };
  const auto entry = queue_.insert(std::ranges::find_if(queue_, isAdmittedLater), &request);
  const std::experimental::scope_exit dequeueRequest([&] { queue_.erase(entry); });
  const auto needsWorkers = [&] {
    return backend_->getAvailability(request.target, request.processMode) == WorkerBackend::Availability::NotStarted;
  };
  do {
    if (needsWorkers()) backend_->startWorkers(request.target, request.processMode);
    waitUntil([&] { return findAdmissibleRequest() == &request || needsWorkers(); });
  } while (findAdmissibleRequest() != &request);
  ++runningJobCount_;
  reservedBytes_ += request.memoryBytes;
}

void Scheduler::releaseResources(const JobRequest& request) {
  --runningJobCount_;
  reservedBytes_ -= request.memoryBytes;
}

ExecutionResult SchedulerClient::runAttempt(const Scheduler::JobRequest& request, const Job& job) {
  scheduler_.acquireResources(request);
  ++jobCount_;
  const auto entry = runningJobs_.insert(runningJobs_.end(), {request.target, job, getMonotonicSeconds()});
  const std::experimental::scope_exit finishJob([&] {
    busySeconds_ += getMonotonicSeconds() - entry->startTime;
    runningJobs_.erase(entry);
    scheduler_.releaseResources(request);
  });
  return scheduler_.backend_->execute(request.target, job);
}

ExecutionResult SchedulerClient::execute(const Target& target, Job job) {
  // A smaller factor causes more retries, and a larger factor starves other jobs of memory.
  constexpr uint64_t shareGrowthFactor = 4;
  const uint64_t limitBytes = job.limits.memoryBytes;
  const uint64_t equalShareBytes = scheduler_.capacity_.memoryBytes / getWorkerCount();
  if (!job.limits.reservesFullMemory) job.limits.memoryBytes = std::min(limitBytes, equalShareBytes);
  for (bool isRetry = false;; isRetry = true) {
    ExecutionResult result = runAttempt({target, job.processMode, job.limits.memoryBytes, priority_, isRetry}, job);
    if (result.kind != OutcomeKind::Oom || job.limits.memoryBytes == limitBytes) return result;
    job.limits.memoryBytes = std::min(limitBytes, job.limits.memoryBytes * shareGrowthFactor);
  }
}

ExecutionResult SchedulerClient::executeCached(const Target& target, Job job) {
  return scheduler_.resultCache_.getOrCompute(target, job, [&] { return execute(target, job); });
}

void SchedulerClient::prepareWorkers(const Target& target, ProcessMode processMode) {
  scheduler_.backend_->startWorkers(target, processMode);
}

std::string SchedulerClient::describeSlowestJob() const {
  if (runningJobs_.empty()) return "";
  const auto& [target, job, startTime] = runningJobs_.front();
  const double elapsedSeconds = getMonotonicSeconds() - startTime;
  if (elapsedSeconds < 1) return "";
  const DeviceTarget* device = target.getDevice();
  const std::string_view driver = device != nullptr ? findVendorByLibrary(device->driver).alias : "";
  return fmt::format("{}{}{} has taken {:.0f} s; its limit is {:.0f} s", job.launch ? "a launch" : "a compile",
                     driver.empty() ? "" : " on ", driver, elapsedSeconds, std::ceil(job.limits.timeoutSeconds));
}

} // namespace clreduce
