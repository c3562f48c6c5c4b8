// Unit tests of the diff, the templates, the time accounting and the GPU safety that the report and `fix` use.
#include "common/transitive_closure.h"
#include "reducer/report/line_diff.h"
#include "reducer/report/reproducer_verification.h"
#include "reducer/scheduler/timed_executor.h"
#include "reducer/store/template_renderer.h"
#include "test/support/fake_oracle.h"
#include "test/support/support.h"

#include <nlohmann/json.hpp>

namespace clreduce::test {

TEST_CASE("a unified diff has one hunk for each group of nearby changes") {
  CHECK(formatUnifiedDiff("a b.cl", "1\n2\n3\n4\n5\n6\n7\n8\n9\n10", "x\n1\n2\n3\n4\n5\n6\n7\n8\n9\ny\n") ==
        "--- a b.cl\t\n+++ a b.cl\t\n@@ -1,3 +1,4 @@\n+x\n 1\n 2\n 3\n"
        "@@ -7,4 +8,4 @@\n 7\n 8\n 9\n-10\n\\ No newline at end of file\n+y\n");
  CHECK(formatUnifiedDiff("k.cl", "", "a\r\n") == "--- k.cl\t\n+++ k.cl\t\n@@ -0,0 +1,1 @@\n+a\r\n");
  CHECK(formatUnifiedDiff("k.cl", "a\n", "a\n").empty());
  CHECK(formatChangedLines("a\nb\nc\nd\n", "b\nc\na\nd\n") == "-a\n+a\n");
}

TEST_CASE("a template inserts text verbatim, or escaped for HTML") {
  const nlohmann::json variables{{"text", "a<b && {{text}}\n \\\""}, {"name", "<b>"}};
  CHECK(renderTemplate("{{&text}}|{{name}}", variables) == "a<b && {{text}}\n \\\"|&lt;b&gt;");
}

TEST_CASE("a transitive closure follows cycles and omits unreachable nodes") {
  CHECK(computeTransitiveClosure<int>({1}, {{1, {2}}, {2, {1, 3}}, {4, {1}}}) == std::set{1, 2, 3});
}

TEST_CASE("the time that an analysis waits for a worker is not its run time") {
  SimulatedScheduler fixture([](const Job& job) { return SimulatedJob{.seconds = std::stod(job.source)}; },
                             {.workerCount = 2});
  const Target target{DeviceTarget{"fake"}};
  const std::array otherJobs{fixture.executor.submit(target, {.source = "60"}),
                             fixture.executor.submit(target, {.source = "60"})};
  TimedExecutor analysisExecutor(fixture.executor);
  analysisExecutor.execute(target, {.source = "1"});
  CHECK(getMonotonicSeconds() == 61);
  CHECK(analysisExecutor.getRunSeconds() >= 1);
  CHECK(analysisExecutor.getRunSeconds() < 1.1);
}

TEST_CASE("reproducers launch on a GPU one at a time, and never after it has hung") {
  OutcomeKind outcomeKind = OutcomeKind::Pass;
  SimulatedScheduler fixture([&](const Job&) { return SimulatedJob{outcomeKind}; }, {.workerCount = 4});
  DeviceInfo device;
  device.type = "gpu";
  const TestRunner runner(
      fixture.executor, fixture.frontend,
      {.compiler = {Target{DeviceTarget{"fake"}}, device}, .criterion = FailureCriterion(ReductionOptions{})});
  const auto verifyHostProgram = [&] {
    return verifyReproducer(runner, {Reproducer::Kind::HostProgram, {"repro.c", ""}},
                            {.kind = OutcomeKind::WrongResult, .stage = Stage::Run}, {})
        .status;
  };
  for (const std::array tasks{startTask(verifyHostProgram), startTask(verifyHostProgram)}; const auto& task : tasks)
    CHECK(task.waitForResult() == ReproducerVerification::Status::DiffersFromFailure);
  CHECK(fixture.oracle.peakRunningCount == 1);
  outcomeKind = OutcomeKind::Hang;
  CHECK_THROWS_AS(verifyHostProgram(), GpuUnresponsiveError);
  CHECK_THROWS_AS(verifyHostProgram(), GpuUnresponsiveError);
  CHECK(fixture.oracle.startedJobs.size() == 3);
}

} // namespace clreduce::test
