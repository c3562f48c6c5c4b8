// Unit tests of the scheduler's admission of jobs, on a fake oracle and a simulated clock.
#include "test/support/fake_oracle.h"
#include "test/support/support.h"

namespace clreduce::test {
namespace {

/// Returns the simulated behavior of a job whose source has the format "SECONDS BYTES".
SimulatedJob simulateJobFromSource(const Job& job) {
  const std::vector<std::string> fields = splitString(job.source, " ");
  return {OutcomeKind::Pass, std::stod(fields.at(0)), std::stoull(fields.at(1))};
}

const Target fakeTarget{DeviceTarget{"fake"}};

std::vector<std::string> getStartedSources(const FakeOracle& oracle) {
  std::vector<std::string> sources;
  for (const Job& job : oracle.startedJobs) sources.push_back(job.source);
  return sources;
}

} // namespace

TEST_CASE("the scheduler keeps all workers busy with the jobs of several clients") {
  const unsigned workerCount = GENERATE(1, 2, 16);
  SimulatedScheduler fixture(simulateJobFromSource, {.workerCount = workerCount});
  SchedulerClient otherClient(fixture.scheduler);
  std::vector<Task<ExecutionResult>> jobs;
  for (int index = 0; index < 64; ++index)
    jobs.push_back((index % 4 == 0 ? otherClient : fixture.executor).submit(fakeTarget, {.source = "1 0"}));
  for (const auto& job : jobs) CHECK(job.waitForResult().kind == OutcomeKind::Pass);
  CHECK(fixture.oracle.peakRunningCount == workerCount);
  CHECK(getMonotonicSeconds() == 64.0 / workerCount);
  CHECK(otherClient.getJobCount() == 16);
  CHECK(fixture.executor.getBusySeconds() == 48);
}

TEST_CASE("the scheduler admits jobs by priority, and then in order of arrival") {
  SimulatedScheduler fixture(simulateJobFromSource, {.workerCount = 1});
  SchedulerClient urgentClient(fixture.scheduler);
  urgentClient.setPriority(JobPriority::High);
  const std::array jobs{
      fixture.executor.submit(fakeTarget, {.source = "1 0"}), fixture.executor.submit(fakeTarget, {.source = "2 0"}),
      urgentClient.submit(fakeTarget, {.source = "3 0"}), urgentClient.submit(fakeTarget, {.source = "4 0"})};
  for (const auto& job : jobs) job.waitForResult();
  CHECK(getStartedSources(fixture.oracle) == std::vector<std::string>{"1 0", "3 0", "4 0", "2 0"});
}

TEST_CASE("a cancelled job frees its worker, and a cancelled queued job never starts") {
  SimulatedScheduler fixture(simulateJobFromSource, {.workerCount = 1});
  std::optional running = fixture.executor.submit(fakeTarget, {.source = "100 0"});
  std::optional queued = fixture.executor.submit(fakeTarget, {.source = "50 0"});
  const auto last = fixture.executor.submit(fakeTarget, {.source = "1 0"});
  sleepFor(2);
  running.reset();
  queued.reset();
  last.waitForResult();
  CHECK(getStartedSources(fixture.oracle) == std::vector<std::string>{"100 0", "1 0"});
  CHECK(getMonotonicSeconds() == 3);
}

TEST_CASE("a job that exceeds its share of the memory runs again with more, up to its limit") {
  SimulatedScheduler fixture(simulateJobFromSource, {.workerCount = 16, .memoryBytes = 1600});
  CHECK(fixture.executor.execute(fakeTarget, {.source = "1 300", .limits = {.memoryBytes = 1000}}).kind ==
        OutcomeKind::Pass);
  CHECK(fixture.executor.execute(fakeTarget, {.source = "1 1001", .limits = {.memoryBytes = 1000}}).kind ==
        OutcomeKind::Oom);
  std::vector<uint64_t> limits;
  for (const Job& job : fixture.oracle.startedJobs) limits.push_back(job.limits.memoryBytes);
  CHECK(limits == std::vector<uint64_t>{100, 400, 100, 400, 1000});
}

TEST_CASE("jobs that reserve their memory limit run only as many at once as fit, and do not starve") {
  SimulatedScheduler fixture(simulateJobFromSource, {.workerCount = 16, .memoryBytes = 1600});
  const Job largeJob{.source = "1 700", .limits = {.memoryBytes = 800, .reservesFullMemory = true}};
  std::vector<Task<ExecutionResult>> jobs;
  for (int index = 0; index < 4; ++index) jobs.push_back(fixture.executor.submit(fakeTarget, largeJob));
  fixture.executor.execute(fakeTarget, {.source = "1 0"});
  CHECK(fixture.oracle.peakRunningCount == 2);
  CHECK(fixture.oracle.startedJobs.back().source == "1 0");
}

TEST_CASE("clients share one run of a cached job, but not its timeout") {
  SimulatedScheduler fixture(simulateJobFromSource, {.workerCount = 16});
  const auto runInThreeClients = [&](const Job& job) {
    return mapConcurrently(std::array{1, 2, 3}, 3, [&](int /*client*/) {
      return SchedulerClient(fixture.scheduler).executeCached(fakeTarget, job).kind;
    });
  };
  CHECK(runInThreeClients({.source = "1 0"}) == std::vector(3, OutcomeKind::Pass));
  CHECK(fixture.oracle.startedJobs.size() == 1);
  CHECK(runInThreeClients({.source = "1000 0"}) == std::vector(3, OutcomeKind::Hang));
  CHECK(fixture.oracle.startedJobs.size() == 4);
}

} // namespace clreduce::test
