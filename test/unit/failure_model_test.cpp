// Unit tests of the failure models: their calibration, confirmation and backtracking in whole reductions on the fake
// oracle, with 1 and with 16 workers.
#include "reducer/reduce/reduction.h"
#include "test/support/fake_oracle.h"
#include "test/support/support.h"

namespace clreduce::test {
namespace {

constexpr uint64_t modelTestGibibyte = uint64_t{1} << 30;

bool containsWord(const Job& job, const char* word) { return job.source.contains(word); }

/// A reduction of the words "alpha beta gamma delta" by token deletions, with a simulated command as the compiler.
// NOLINTNEXTLINE(misc-multiple-inheritance): it combines two independent fixtures
struct FailureModelFixture : TemporaryWorkingDirectory, SimulatedScheduler {
  FailureModelFixture(unsigned workerCount, JobSimulator simulateJob)
      : SimulatedScheduler(std::move(simulateJob), {.workerCount = workerCount}) {
    settings.input = "k.cl";
    settings.output = "out";
    settings.command = "cc {}";
    settings.jobs = workerCount;
    settings.timeout = 10;
    settings.memory = modelTestGibibyte;
    settings.passes = {"tokens"};
    settings.allowInvalid = settings.quiet = true;
    settings.writesReport = false;
    writeFile(settings.input, input.testCase.getMainSource());
  }

  void useScript() {
    writeScript("test.sh", "true");
    settings.command.clear();
    settings.script = {"test.sh", "k.cl"};
  }

  Baseline calibrateBaseline() {
    return measureBaseline(settings, input, frontend, executor, [&](const std::string& note) { notes += note; });
  }

  /// Runs the whole reduction, and returns the source that it saves.
  std::string reduceAndReadSource() {
    result = Reduction(scheduler, settings, input).run();
    CHECK(result.status == ReductionResult::Status::Complete);
    CHECK(oracle.runningCount == 0);
    return readReducedSource();
  }

  Settings settings;
  Input input{TestCase("alpha beta gamma delta\n", {}), "k.cl"};
  std::string notes;
  ReductionResult result;
};

/// Returns a simulator on which a source that contains "beta" ends with `kind`. Each job takes 1 s.
JobSimulator simulateFailureOnBeta(OutcomeKind kind) {
  return [kind](const Job& job) { return SimulatedJob{containsWord(job, "beta") ? kind : OutcomeKind::Pass}; };
}

} // namespace

TEST_CASE("a crash is calibrated in one test latency, with a timeout of four times its run time") {
  FailureModelFixture fixture(16, simulateFailureOnBeta(OutcomeKind::Segv));
  fixture.settings.jobs = 5;
  const TestConfig config = fixture.calibrateBaseline().config;
  CHECK(getMonotonicSeconds() == 1);
  CHECK(config.searchLimits.timeoutSeconds == 4);
  CHECK(config.maxInFlight == 5);
  CHECK(config.supportsGroupTests());
  CHECK(!config.failureModel->dependsOnResourceLimit());
}

TEST_CASE("a script is calibrated in one test latency, and keeps the user's timeout") {
  FailureModelFixture fixture(16, [](const Job&) { return SimulatedJob{OutcomeKind::Interesting, 5}; });
  fixture.useScript();
  fixture.settings.timeout = 100;
  const TestConfig config = fixture.calibrateBaseline().config;
  CHECK(getMonotonicSeconds() == 5);
  CHECK(config.searchLimits.timeoutSeconds == 100);
  CHECK(!config.supportsGroupTests());
  CHECK_THAT(fixture.notes, Contains("finds an empty file interesting"));
}

TEST_CASE("a hang is searched with a short timeout, and confirmed with a longer one than the user's") {
  FailureModelFixture fixture(GENERATE(1U, 16U), [](const Job& job) {
    return SimulatedJob{OutcomeKind::Pass, containsWord(job, "beta") ? 1000 : 0.5};
  });
  const TestConfig config = fixture.calibrateBaseline().config;
  CHECK(config.searchLimits.timeoutSeconds == 1.5);
  CHECK(config.confirmationLimits.timeoutSeconds == 10 * resourceLimitMargin);
  CHECK(fixture.reduceAndReadSource() == "beta");
  CHECK(fixture.result.failure.seconds == config.confirmationLimits.timeoutSeconds);
}

TEST_CASE("a hang whose smallest test case is only slow backtracks to a real hang") {
  FailureModelFixture fixture(GENERATE(1U, 16U), [](const Job& job) {
    if (!containsWord(job, "beta")) return SimulatedJob{OutcomeKind::Pass, 0.5};
    return SimulatedJob{OutcomeKind::Pass, containsWord(job, "delta") ? 1000.0 : 4.0};
  });
  CHECK(fixture.reduceAndReadSource() == "beta delta");
  CHECK(fixture.result.failure.kind == OutcomeKind::Hang);
}

TEST_CASE("an out-of-memory failure backtracks from a test case that exceeds only the lower limit") {
  FailureModelFixture fixture(GENERATE(1U, 16U), [](const Job& job) {
    if (!containsWord(job, "beta")) return SimulatedJob{};
    return SimulatedJob{.peakBytes = containsWord(job, "delta") ? 8 * modelTestGibibyte : modelTestGibibyte / 2};
  });
  fixture.input.testCase = TestCase("void alpha() {} void beta() {} void delta() {}\n", {});
  fixture.settings.passes = {"declarations"}; // The search under the lower limit omits the pass `tokens`.
  const TestConfig config = fixture.calibrateBaseline().config;
  CHECK(config.confirmationLimits.memoryBytes == static_cast<uint64_t>(modelTestGibibyte * resourceLimitMargin));
  CHECK(config.searchLimits.reservesFullMemory);
  CHECK(fixture.reduceAndReadSource() == normalizeTokenSpacing("void beta() {} void delta() {}"));
  CHECK(fixture.result.failure.peakBytes == config.confirmationLimits.memoryBytes);
  CHECK(std::ranges::any_of(fixture.oracle.startedJobs, [](const Job& job) {
    return job.limits.reservesFullMemory && job.limits.memoryBytes < modelTestGibibyte / 2;
  }));
}

TEST_CASE("a wrong result is compared with the reference, and its launches get a short timeout") {
  const ExecutionResult failure{.kind = OutcomeKind::WrongResult, .stage = Stage::Run, .seconds = 1};
  const auto model = createFailureModel(failure);
  TestConfig config{{{DeviceTarget{"none"}}}, FailureCriterion({})};
  model->calibrateLimits(config, {failure, 0, {}, {}});
  CHECK(config.searchLimits.timeoutSeconds == 3);
  CHECK(model->needsResultComparison());
  CHECK(!model->allowsGroupTests());
  CHECK(!createFailureModel({.kind = OutcomeKind::Segv, .stage = Stage::Run})->needsResultComparison());
}

TEST_CASE("a crash, a wrong result and a script failure are reduced and confirmed") {
  const OutcomeKind kind = GENERATE(OutcomeKind::Segv, OutcomeKind::WrongResult, OutcomeKind::Interesting);
  FailureModelFixture fixture(GENERATE(1U, 16U), simulateFailureOnBeta(kind));
  if (kind == OutcomeKind::Interesting) fixture.useScript();
  CHECK(fixture.reduceAndReadSource() == "beta");
  CHECK(fixture.result.failure.kind == kind);
}

TEST_CASE("a crash, a wrong result and a script failure backtrack from a false positive") {
  const OutcomeKind kind = GENERATE(OutcomeKind::Segv, OutcomeKind::WrongResult, OutcomeKind::Interesting);
  std::set<std::string> testedSources;
  // A source with only "beta" fails in its first run, and never again.
  FailureModelFixture fixture(GENERATE(1U, 16U), [&](const Job& job) {
    const bool isFirstRun = testedSources.insert(normalizeTokenSpacing(job.source)).second;
    const bool fails = containsWord(job, "beta") && (containsWord(job, "delta") || isFirstRun);
    return SimulatedJob{fails ? kind : OutcomeKind::Pass};
  });
  if (kind == OutcomeKind::Interesting) fixture.useScript();
  CHECK(fixture.reduceAndReadSource() == "beta delta");
}

TEST_CASE("with spare workers, the confirmation runs beside the last tests of the search") {
  const std::string minimalSource = "a b c d e f g h i j k l";
  double lastTestTime = 0;
  double confirmationTime = 0;
  FailureModelFixture fixture(16, [&](const Job& job) {
    const bool isInteresting = normalizeTokenSpacing(job.source) == minimalSource;
    (isInteresting ? confirmationTime : lastTestTime) = getMonotonicSeconds();
    return SimulatedJob{isInteresting ? OutcomeKind::Interesting : OutcomeKind::Pass};
  });
  fixture.useScript();
  fixture.input.testCase = TestCase(minimalSource + "\n", {});
  CHECK(fixture.reduceAndReadSource() == minimalSource);
  CHECK(confirmationTime == lastTestTime);
}

TEST_CASE("the retries of a passing input are limited by their run time, and not by their time in the queue") {
  unsigned inputRunCount = 0;
  FailureModelFixture fixture(1, [&](const Job& job) {
    if (containsWord(job, "other client")) return SimulatedJob{OutcomeKind::Pass, 100};
    const bool fails = containsWord(job, "beta") && ++inputRunCount > 8;
    return SimulatedJob{fails ? OutcomeKind::Segv : OutcomeKind::Pass, 0.1};
  });
  const Task<> otherClient = startTask([&] {
    while (true) fixture.executor.execute({CommandTarget{"cc"}}, {.source = "other client"});
  });
  CHECK(fixture.calibrateBaseline().failure.kind == OutcomeKind::Segv);
}

} // namespace clreduce::test
