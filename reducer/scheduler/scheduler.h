// The single scheduler of a run. It owns the frontend processes, the oracle's workers and the result cache, and admits
// the jobs of all its clients from one priority queue, subject to CPU and memory limits.
#pragma once

#include "oracle/client/executor.h"
#include "oracle/client/worker_backend.h"
#include "passes/frontend/frontend_pool.h"
#include "reducer/scheduler/result_cache.h"

#include <list>

namespace clreduce {

/// Jobs of a higher priority are admitted first, and jobs of one priority in the order of their arrival.
enum class JobPriority : uint8_t {
  Normal,
  /// The priority of jobs with a deadline, which must not be queued behind the jobs of other clients.
  High
};

struct SchedulerCapacity {
  unsigned workerCount = 1;          ///< The maximum number of concurrent jobs.
  uint64_t memoryBytes = UINT64_MAX; ///< The total memory limit of all concurrent jobs.
  unsigned frontendProcessCount = 1; ///< The maximum number of concurrent frontend requests.
  /// The timeout for loading a driver and running its first compile.
  double startTimeoutSeconds = 120;
  /// The maximum interval between two messages from a busy worker.
  double heartbeatTimeoutSeconds = 15;
};

class Scheduler {
public:
  /// Runs jobs on `backend`, or on oracle processes if `backend` is null. No process starts before its first use.
  explicit Scheduler(SchedulerCapacity capacity, std::unique_ptr<WorkerBackend> backend = nullptr);

  FrontendPool& getFrontendPool() { return frontendPool_; }
  unsigned getWorkerCount() const { return capacity_.workerCount; }
  /// Returns the sandbox restrictions that the kernel could not enforce for the workers that have started.
  std::vector<std::string> getUnenforcedRestrictions() const { return backend_->getUnenforcedRestrictions(); }

private:
  friend class SchedulerClient;

  /// The resources that a job requires to start.
  struct JobRequest {
    const Target& target;
    ProcessMode processMode;
    uint64_t memoryBytes;
    JobPriority priority;
    /// If true, the request is queued ahead of the other requests of the same priority.
    bool isRetry;
  };

  /// Waits until `request` may start, and reserves a worker and memory for it.
  void acquireResources(const JobRequest& request);
  void releaseResources(const JobRequest& request);
  /// Returns the request that may start now, or null if none may.
  const JobRequest* findAdmissibleRequest() const;

  SchedulerCapacity capacity_;
  std::unique_ptr<WorkerBackend> backend_;
  FrontendPool frontendPool_;
  ResultCache resultCache_;
  GpuAccess gpuAccess_;
  std::list<const JobRequest*> queue_; ///< The waiting requests, in admission order.
  unsigned runningJobCount_ = 0;
  uint64_t reservedBytes_ = 0;
};

/// A client of a scheduler, such as a reduction, with its own priority and statistics.
class SchedulerClient : public Executor {
public:
  explicit SchedulerClient(Scheduler& scheduler) : scheduler_(scheduler) {}

  /// Runs `job` on `target` with an equal share of the scheduler's memory. If the job exceeds its share, retries with a
  /// larger share, up to `job.limits.memoryBytes`.
  ExecutionResult execute(const Target& target, Job job) override;
  ExecutionResult executeCached(const Target& target, Job job) override;
  void prepareWorkers(const Target& target, ProcessMode processMode) override;
  unsigned getWorkerCount() const override { return scheduler_.getWorkerCount(); }
  GpuAccess& getGpuAccess() override { return scheduler_.gpuAccess_; }

  /// Sets the `priority` of the jobs that this client submits from now on.
  void setPriority(JobPriority priority) { priority_ = priority; }
  /// Returns the number of jobs that have started.
  size_t getJobCount() const { return jobCount_; }
  /// Returns the total time that workers have spent on the finished jobs.
  double getBusySeconds() const { return busySeconds_; }
  /// Returns a description of the job that has been running longest, or an empty string if none has run for a second.
  std::string describeSlowestJob() const;

private:
  struct RunningJob {
    const Target& target;
    const Job& job;
    double startTime;
  };

  /// Waits for the admission of `request`, and runs `job` once.
  ExecutionResult runAttempt(const Scheduler::JobRequest& request, const Job& job);

  Scheduler& scheduler_;
  JobPriority priority_ = JobPriority::Normal;
  std::list<RunningJob> runningJobs_; ///< The running jobs, oldest first.
  size_t jobCount_ = 0;
  double busySeconds_ = 0;
};

} // namespace clreduce
