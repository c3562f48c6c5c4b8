// End-to-end tests of `clreduce batch` and `clreduce recheck`.
#include "test/support/support.h"

#include <unistd.h>

namespace clreduce::test {

namespace {

/// Fault rules in which `clz` and `popcount` crash with the same signature. Only a candidate triggers the third rule,
/// so its failure is a secondary failure.
const std::string threeBugRules =
    R"j([{"do": "segv", "when": "clz|popcount"}, {"do": "abort", "when": "rotate", "text": "LLVM ERROR: <script>alert(x)</script> & more"},
                                  {"do": "exit-9", "when": "kernel void \\w+ *\\( *\\) *\\{\\s*\\}"}])j";

void writeBatchInputs() {
  for (int index = 0; index < 4; ++index)
    writeFile(fmt::format("in/passing{}.cl", index), makeProgramWithStatement(fmt::format("sum += {};", index)));
  writeFile("in/deep/clz.cl", makeProgramWithStatement("sum += clz(at);"));
  writeFile("in/deep/clz again.ocl", makeProgramWithStatement("sum *= 2 * clz(tap);"));

  writeFile("in/popcount.cl", makeProgramWithStatement("sum += popcount(at + BIAS);"));
  writeFile("in/popcount.options", "-DBIAS=1\n");
  writeFile("in/<img src=x onerror=alert(1)>.cl", makeProgramWithStatement("sum += rotate(at, 2);"));
  writeFile("in/<b>empty.cl", "");
}

Json readBatchSummary(const fs::path& outputDirectory) {
  return Json::parse(readFile(outputDirectory / "summary.json"));
}

/// Returns each reduced kernel in the batch summary, followed by the number of inputs that were reduced to it.
std::set<std::string> readReducedKernels(const fs::path& outputDirectory) {
  std::set<std::string> kernels;
  const Json summary = readBatchSummary(outputDirectory);
  for (const Json& bug : summary["bugs"])
    for (const Json& result : bug["results"])
      kernels.insert(fmt::format("{} x{}", normalizeTokenSpacing(result["kernel"]), result["inputs"].size()));
  return kernels;
}

const std::set<std::string> expectedBatchKernels{
    "kernel void a ( ) { clz ( 0 ) ; } x2", "kernel void a ( ) { popcount ( 0 ) ; } x1",
    "kernel void a ( ) { rotate ( 0 , 0 ) ; } x1", "kernel void a ( ) { } x1"};

} // namespace

TEST_CASE("a GPU driver that hangs in a forked process causes no false failure") {
  const TemporaryWorkingDirectory workspace;
  const ScopedEnvironmentVariable gpu("CLREDUCE_TEST_GPU", "1");
  const FaultyDriver driver(
      R"([{"do": "segv", "when": "clz", "options": "^$"}, {"do": "sleep", "when": "popcount|clz", "forked": true}])");
  writeFile("in/passing.cl", makeProgramWithStatement("sum += popcount(at);"));
  workspace.runShell("clreduce batch in --device gpu0 --timeout 2s -o results");
  CHECK(readBatchSummary("results")["passed"].size() == 1);
  CHECK(!readBatchSummary("results")["passed"][0].contains("reason"));
  workspace.runReduction("kernel void k(int at) { at++; clz(at); }",
                         "--device gpu0 --timeout 2s --passes-with=-cl-opt-disable");
  CHECK(workspace.readReducedSource() == "kernel void a ( ) { clz ( 0 ) ; }");
}

TEST_CASE("batch writes one report for each bug, and recheck reports which bugs are fixed") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(threeBugRules);
  writeBatchInputs();
  const ShellResult run = workspace.runShell("clreduce batch in missing.cl -o results");
  INFO(run.standardError);
  REQUIRE(run.exitStatus == 0);
  const Json summary = readBatchSummary("results");
  CHECK(summary["status"] == "complete");
  CHECK(summary["passed"].size() == 4);
  CHECK(summary["unreadable"].size() == 2);
  REQUIRE(summary["bugs"].size() == 3);
  CHECK(summary["bugs"][2]["met_on_the_way"] == true);
  CHECK(readReducedKernels("results") == expectedBatchKernels);
  CHECK(workspace.runShell("ls results/cases/*/report/report.md | wc -l").standardOutput == "4\n");
  const std::string page = readFile("results/index.html");
  CHECK_THAT(page, Contains("&lt;img src=x") && Contains("&lt;script&gt;") && Contains("<polyline") &&
                       !Contains("<img") && !Contains("<script") && !Contains("<b>"));

  CHECK(workspace.runShell("clreduce recheck results").exitStatus == 1);
  const ScopedEnvironmentVariable partlyFixed("CLREDUCE_TEST_FAULTS", R"([{"do": "other-segv", "when": "clz"}])");
  CHECK_THAT(workspace.runShell("clreduce recheck results").standardOutput, Contains("3 of 4 fixed"));
  CHECK(workspace
            .runShell("/usr/bin/python3 -c \"import xml.etree.ElementTree as x; "
                      "print(len(x.parse('results/recheck.xml').findall('*/failure')))\"")
            .standardOutput == "1\n");
  CHECK(workspace.runShell("CLREDUCE_TEST_FAULTS=[] clreduce recheck results --junit other.xml").exitStatus == 0);

  writeFile("results/cases/user.txt", "user data");
  CHECK(workspace.runShell("clreduce batch in/passing0.cl -o results --force").exitStatus == 0);
  CHECK(workspace.runShell("ls results/cases").standardOutput == "user.txt\n");
}

TEST_CASE("an interrupted batch publishes no unreduced source, and resumes without repeating triage") {
  const TemporaryWorkingDirectory workspace;
  writeBatchInputs();
  const auto addSourceLogging = [&](Json rules) {
    rules.insert(rules.begin(),
                 Json{{"do", "append"}, {"when", "sum \\+= [0-3];"}, {"text", workspace.directory / "seen"}});
    return rules.dump();
  };
  {
    Json rules = Json::parse(threeBugRules);
    rules.insert(rules.begin(), Json{{"do", "sleep"}, {"when", R"(\A(?!.*clear).*(smooth|filter))"}});
    const FaultyDriver driver(addSourceLogging(rules));
    CHECK(workspace.runShell("clreduce batch in -o results --no-report --no-sandbox --budget 2s").exitStatus == 4);
    CHECK(readBatchSummary("results")["status"] == "budget");
    CHECK_THAT(readFile("results/index.html"), Contains("not yet reduced") && !Contains("smooth"));
  }
  const FaultyDriver driver(addSourceLogging(Json::parse(threeBugRules)));
  CHECK(workspace.runShell("clreduce batch in -o results --no-report --no-sandbox").exitStatus == 0);
  CHECK(readReducedKernels("results") == expectedBatchKernels);
  // Triage repeats an input that passes.
  const auto takeCompiledSources = [] {
    const std::vector<std::string> sources = splitString(readFileOrEmpty("seen"), "\1");
    fs::remove("seen");
    return std::set<std::string>(sources.begin(), sources.end());
  };
  CHECK(takeCompiledSources().size() == 4);
  writeFile("in/passing0.cl", makeProgramWithStatement("sum += 0; "));
  CHECK(workspace.runShell("clreduce batch in -o results --no-report --no-sandbox").exitStatus == 0);
  CHECK(takeCompiledSources().size() == 1);
}

TEST_CASE("of concurrent reductions with equal results, the first in the queue writes the report") {
  const TemporaryWorkingDirectory workspace;
  // The smallest input is first in the queue, and its compiles are the slowest.
  workspace.writeScript("cc", "grep -q slow \"$1\" && sleep 0.2\ngrep -q 'clz *(' \"$1\" && kill -SEGV $$\ntrue");
  writeFile("in/first.cl", "kernel void slow() { clz(0); }");
  writeFile("in/second.cl", "kernel void k() { clz(0); ; }");
  writeFile("in/third.cl", "kernel void k() { ; clz(0); ; }");
  REQUIRE(workspace.runShell("clreduce batch in --command './cc {}' -j 6 -o results").exitStatus == 0);
  CHECK(readReducedKernels("results") == std::set<std::string>{"kernel void a ( ) { clz ( 0 ) ; } x3"});
  CHECK(workspace.runShell("ls results/cases/*/report/report.md | cut -d- -f1").standardOutput ==
        "results/cases/first\n");
}

TEST_CASE("batch tests each device, and does not classify an ordinary compile error as a bug") {
  const TemporaryWorkingDirectory workspace;
  writeFile("in/typo.cl", "kernel void k() { typo; }");
  writeFile("in/assembly.cl", "kernel void k() { __asm__(\"\"); }");
  REQUIRE(workspace.runShell("clreduce batch in -o results --device oclgrind --device pocl --stage build --no-report")
              .exitStatus == 0);
  const Json summary = readBatchSummary("results");
  CHECK(summary["refused"].size() == 2);
  CHECK(summary["passed"].size() == 1);
  CHECK_THAT(summary["bugs"][0]["devices"].dump(), Contains("Oclgrind") && !Contains("Portable"));
}

TEST_CASE("a Slurm batch finds the same bugs as a local batch, even if a task is cancelled") {
  if (geteuid() != 0) SKIP("Slurm's daemons need root");
  const TemporaryWorkingDirectory workspace;
  writeBatchInputs();
  // The first Slurm task that compiles a partly reduced candidate cancels itself.
  workspace.writeScript(
      "cc", "! grep -q clear \"$1\" && grep -qE 'clz|popcount' \"$1\" && mkdir " +
                (workspace.directory / "once").string() +
                " 2>/dev/null &&\n"
                "  scancel ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID && sleep 100\n"
                "grep -qE 'clz|popcount' \"$1\" && kill -SEGV $$\ngrep -q rotate \"$1\" && kill -ABRT $$\ntrue");
  const std::string batchCommand = "clreduce batch in --command './cc {}' --no-sandbox --no-report -j 1 ";
  workspace.writeScript("run_batch.sh", "SQUEUE_STATES=suspended SQUEUE_PARTITION=other " + batchCommand +
                                            "-o cluster --slurm '--time 5' --tasks 3 && scontrol show job");
  const ShellResult run = workspace.runShell(SOURCE_DIR "/test/support/slurm ./run_batch.sh");
  INFO(run.standardError);
  REQUIRE(run.exitStatus == 0);
  CHECK_THAT(run.standardOutput, Contains("JobState=CANCELLED"));
  REQUIRE(workspace.runShell(batchCommand + "-o local").exitStatus == 0);
  CHECK(readReducedKernels("cluster") == readReducedKernels("local"));
  CHECK(readReducedKernels("cluster").size() == 3);
}

} // namespace clreduce::test
