// Unit tests of TestRunner and of the cached interestingness test, on a fake executor with a simulated clock.
#include "passes/frontend/frontend_client.h"
#include "reducer/interestingness/cached_interestingness_test.h"
#include "reducer/reduce/failure_model.h"
#include "test/support/fake_oracle.h"
#include "test/support/support.h"

#include <random>

namespace clreduce::test {
namespace {

/// Returns a configuration in which failures of `kind` are interesting.
TestConfig makeTestConfig(OutcomeKind kind) {
  TestConfig config{{{DeviceTarget{"none"}}}, FailureCriterion({})};
  config.criterion.narrowToFailure({.kind = kind, .signature = std::string(getKindName(kind))});
  config.processMode = ProcessMode::Forked;
  config.maxInFlight = 4;
  return config;
}

struct TestRunnerFixture : SimulatedScheduler {
  TestRunnerFixture(JobSimulator simulateJob, TestConfig config)
      : SimulatedScheduler(std::move(simulateJob), {.workerCount = 4}), runner(executor, frontend, std::move(config)) {}

  std::optional<bool> testCandidate(const std::string& source) {
    const TestOutcome outcome = predicate.runTest({source, {}});
    return outcome == TestOutcome::Aborted ? std::nullopt : std::optional(outcome == TestOutcome::Interesting);
  }

  TestRunner runner;
  TestResultCache cache;
  CachedInterestingnessTest predicate{runner, cache, 0};
};

bool sourceContains(const Job& job, const char* text) { return job.source.contains(text); }

} // namespace

TEST_CASE("the test runner accepts a flaky failure at the input's rate, and rejects much lower rates") {
  std::mt19937 generator(GENERATE(1U, 2U, 3U));
  TestConfig config = makeTestConfig(OutcomeKind::Segv);
  config.flakyFailureCount = FailureCount{16, 32};
  TestRunnerFixture fixture(
      [&](const Job& job) {
        return SimulatedJob{generator() % 100 < std::stoul(job.source) ? OutcomeKind::Segv : OutcomeKind::Pass};
      },
      config);
  CHECK(fixture.testCandidate("50") == true);
  CHECK(fixture.testCandidate("0") == false);
  CHECK(fixture.testCandidate("1") == false);
  CHECK(fixture.oracle.runningCount == 0);
}

TEST_CASE("a hanging candidate does not block the repeats or the controls of other candidates") {
  TestConfig config = makeTestConfig(OutcomeKind::Segv);
  config.extraRunsToAccept = 2;
  config.controls = {{{DeviceTarget{"other"}}, {"-control"}, ProcessMode::New}};
  TestRunnerFixture fixture(
      [](const Job& job) {
        return sourceContains(job, "slow")
                   ? SimulatedJob{OutcomeKind::Hang, 1000}
                   : SimulatedJob{job.options.empty() || sourceContains(job, "both") ? OutcomeKind::Segv
                                                                                     : OutcomeKind::Pass};
      },
      config);
  {
    const Task<TestResult> slowTest = startTask([&] { return fixture.runner.testCandidate({"slow", {}}); });
    CHECK(fixture.testCandidate("quick") == true);
    CHECK(fixture.testCandidate("both") == false);
    CHECK((!slowTest.isDone() && getMonotonicSeconds() == 6));
  }
  CHECK(fixture.oracle.startedJobs.size() == fixture.oracle.finishedCount + 1);
}

TEST_CASE("a test result has a status and a structured reason") {
  using enum OutcomeKind;
  const auto [kind, controlKind, expectedReason, expectedStatus] =
      GENERATE(table<OutcomeKind, OutcomeKind, TestReason, TestStatus>(
          {{Segv, Pass, TestReason::ExpectedFailure, TestStatus::Interesting},
           {Segv, Error, TestReason::ControlFailed, TestStatus::Uninteresting},
           {Pass, Pass, TestReason::Passed, TestStatus::Uninteresting},
           {Abort, Pass, TestReason::DifferentKind, TestStatus::Uninteresting},
           {InvalidTest, Pass, TestReason::UndefinedBehavior, TestStatus::Invalid},
           {Inconclusive, Pass, TestReason::Uncheckable, TestStatus::Inconclusive},
           {InfrastructureError, Pass, TestReason::InfrastructureError, TestStatus::Inconclusive}}));
  TestConfig config = makeTestConfig(Segv);
  config.controls = {{{DeviceTarget{"other"}}, {"-control"}, ProcessMode::New}};
  TestRunnerFixture fixture([&](const Job& job) { return SimulatedJob{job.options.empty() ? kind : controlKind}; },
                            config);
  const TestResult result = fixture.runner.testCandidate({"a", {}});
  CHECK(result.reason == expectedReason);
  CHECK(result.getStatus() == expectedStatus);
  CHECK(result.failure.has_value() == (expectedStatus == TestStatus::Interesting));
}

TEST_CASE("an infrastructure error is not cached") {
  unsigned remainingWorkerCrashes = 1;
  TestRunnerFixture fixture(
      [&](const Job&) {
        return SimulatedJob{std::exchange(remainingWorkerCrashes, 0) > 0 ? OutcomeKind::InfrastructureError
                                                                         : OutcomeKind::Segv};
      },
      makeTestConfig(OutcomeKind::Segv));
  CHECK(fixture.testCandidate("a") == false);
  CHECK(fixture.cache.results.empty());
  CHECK(fixture.testCandidate("a") == true);
  CHECK(fixture.testCandidate("a") == true);
  CHECK(fixture.oracle.startedJobs.size() == 2);
}

TEST_CASE("a false positive stops the search as flaky, and a fork-only failure is not confirmed") {
  unsigned remainingFalsePositives = 1;
  TestRunnerFixture singleFalsePositive(
      [&](const Job&) {
        return SimulatedJob{std::exchange(remainingFalsePositives, 0) > 0 ? OutcomeKind::Segv : OutcomeKind::Pass};
      },
      makeTestConfig(OutcomeKind::Segv));
  CHECK(singleFalsePositive.testCandidate("false positive") == true);
  for (int index = 1; index < 8; ++index) CHECK(singleFalsePositive.testCandidate(std::to_string(index)) == false);
  CHECK(!singleFalsePositive.testCandidate("8").has_value());
  CHECK(singleFalsePositive.predicate.getAbortReason() == CachedInterestingnessTest::AbortReason::Flaky);

  TestRunnerFixture failsOnlyInFork(
      [](const Job& job) {
        return SimulatedJob{job.processMode == ProcessMode::New ? OutcomeKind::Pass : OutcomeKind::Segv};
      },
      makeTestConfig(OutcomeKind::Segv));
  CHECK(failsOnlyInFork.testCandidate("a") == true);
  CHECK(!createFailureModel({.kind = OutcomeKind::Segv})->confirmFailure(failsOnlyInFork.runner, {"a", {}}).failure);
}

TEST_CASE("GPU launches are serialized, and stop after a hang") {
  TestConfig config = makeTestConfig(OutcomeKind::Segv);
  config.compiler.device.emplace().type = "gpu";
  config.launchConfig.usesGpu = true;
  SimulatedScheduler fixture([](const Job&) { return SimulatedJob{OutcomeKind::Hang, 5}; }, {.workerCount = 4});
  const auto launchKernel = [&] {
    return DifferentialTester(fixture.executor, fixture.frontend, config)
        .testLaunch({}, createHealthCheckJob(Stage::Run), false);
  };
  const auto first = startTask(launchKernel);
  const auto second = startTask(launchKernel);
  CHECK_THROWS_AS(second.waitForResult(), GpuUnresponsiveError);
  CHECK_THROWS_AS(first.waitForResult(), GpuUnresponsiveError);
  CHECK(fixture.oracle.startedJobs.size() == 1);
}

TEST_CASE("the sequential test accepts a similar failure rate, and rejects a much lower one") {
  std::mt19937 generator(1); // A fixed seed makes the test deterministic.
  const auto countAcceptedOf1000 = [&](double rate) {
    int accepted = 0;
    for (int candidate = 0; candidate < 1000; ++candidate) {
      FailureCount failureCount;
      std::optional<bool> decision;
      while (!(decision = hasSimilarFailureRate(failureCount, {10, 33})))
        failureCount = {failureCount.failedRuns + (std::bernoulli_distribution(rate)(generator) ? 1 : 0),
                        failureCount.totalRuns + 1};
      accepted += *decision ? 1 : 0;
    }
    return accepted;
  };
  CHECK(countAcceptedOf1000(0.3) >= 995);
  CHECK(countAcceptedOf1000(0.03) <= 5);
  CHECK(countAcceptedOf1000(0) == 0);
}

} // namespace clreduce::test
