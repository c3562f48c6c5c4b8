// A scheduler whose workers are simulated, for tests that need neither a driver nor real time.
#pragma once

#include "common/clock.h"
#include "passes/frontend/frontend_client.h"
#include "reducer/scheduler/scheduler.h"

#include <experimental/scope>

#include <algorithm>

namespace clreduce::test {

/// The simulated behavior of a job on the fake oracle, before its limits are applied.
struct SimulatedJob {
  OutcomeKind kind = OutcomeKind::Pass;
  double seconds = 1;
  uint64_t peakBytes = 0;
};

using JobSimulator = std::function<SimulatedJob(const Job&)>;

/// Sleeps for the duration that a `JobSimulator` returns for each job, and enforces the job's timeout and memory limit.
class FakeOracle : public WorkerBackend {
public:
  explicit FakeOracle(JobSimulator simulateJob) : simulateJob_(std::move(simulateJob)) {}

  void startWorkers(const Target& /*target*/, ProcessMode /*processMode*/) override {}
  Availability getAvailability(const Target& /*target*/, ProcessMode /*processMode*/) const override {
    return Availability::Idle;
  }
  std::vector<std::string> getUnenforcedRestrictions() const override { return {}; }

  ExecutionResult execute(const Target& /*target*/, const Job& job) override {
    SimulatedJob simulated = simulateJob_(job);
    if (simulated.peakBytes > job.limits.memoryBytes)
      simulated = {OutcomeKind::Oom, simulated.seconds, job.limits.memoryBytes};
    if (simulated.seconds > job.limits.timeoutSeconds) simulated = {OutcomeKind::Hang, job.limits.timeoutSeconds};
    startedJobs.push_back(job);
    peakRunningCount = std::max(peakRunningCount, ++runningCount);
    const std::experimental::scope_exit finishJob([this] { --runningCount; });
    sleepFor(simulated.seconds);
    ++finishedCount;
    return {.kind = simulated.kind,
            .stage = job.launch ? Stage::Run : Stage::Build,
            .signature = std::string(getKindName(simulated.kind)),
            .seconds = simulated.seconds,
            .peakBytes = simulated.peakBytes,
            .isFromNewProcess = job.processMode < ProcessMode::Reused};
  }

  std::vector<Job> startedJobs;
  unsigned runningCount = 0, peakRunningCount = 0;
  unsigned finishedCount = 0; ///< The number of finished jobs, excluding cancelled jobs.

private:
  JobSimulator simulateJob_;
};

/// A `Scheduler` on a `FakeOracle` and a `SimulatedClock` that starts at 0. The frontend is the real one.
struct SimulatedScheduler {
  SimulatedScheduler(JobSimulator simulateJob, SchedulerCapacity capacity)
      : SimulatedScheduler(std::make_unique<FakeOracle>(std::move(simulateJob)), capacity) {}

  SimulatedClock clock;
  FakeOracle& oracle;
  Scheduler scheduler;
  SchedulerClient executor{scheduler};
  FrontendClient frontend{scheduler.getFrontendPool()};

private:
  SimulatedScheduler(std::unique_ptr<FakeOracle> backend, SchedulerCapacity capacity)
      : oracle(*backend), scheduler(capacity, std::move(backend)) {}
};

} // namespace clreduce::test
