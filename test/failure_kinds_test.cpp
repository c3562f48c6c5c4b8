// End-to-end reductions of each failure kind, including timeouts, memory limits and flaky failures.
#include "common/shell_words.h"
#include "test/support/support.h"

namespace clreduce::test {
namespace {

const std::string programWithClz = makeProgramWithStatement("sum += clz(at);");
const std::string reducedClzKernel = "kernel void a ( ) { clz ( 0 ) ; }";

std::string makeKernelWithBarriers(int count) {
  std::string text;
  while (count-- > 0) text += "barrier(CLK_LOCAL_MEM_FENCE);\n";
  return "kernel void k(int sum) {\nsum += 1;\n" + text + "}\n";
}

long countToken(const std::string& text, const std::string& token) {
  return std::ranges::count(splitString(text, " "), token);
}

} // namespace

TEST_CASE("each failure kind is reduced, and its stage is recorded") {
  const TemporaryWorkingDirectory workspace;
  const auto [action, kind, stage] =
      GENERATE(table<std::string, std::string, std::string>({{"abort", "abort", "binary"},
                                                             {"trap", "crash", "kernels"},
                                                             {"exit-0", "exit", "reload"},
                                                             {"refuse", "error", "build"},
                                                             {"spin", "hang", "build"}}));
  const FaultyDriver driver(
      Json::array(
          {{{"do", action}, {"stage", stage}, {"when", R"(clz *\( *(\w+))"}, {"text", "Internal error near $1"}}})
          .dump());
  const ShellResult run = workspace.runReduction(programWithClz, "--timeout 1s --until " + kind);
  CHECK(workspace.readReducedSource() == reducedClzKernel);
  CHECK(workspace.readResultJson()["failure"]["kind"] == kind);
  CHECK(workspace.readResultJson()["failure"]["stage"] == stage);
  if (kind == "hang") CHECK_THAT(run.standardOutput, Contains("not finished after 2."));
}

TEST_CASE("a reduction preserves the input's signature, and saves a secondary failure once") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(
      R"j([{"do": "segv", "when": "clz"}, {"do": "other-segv", "when": "kernel void (?!harmless)"}])j");
  const ShellResult run = workspace.runReduction(programWithClz);
  CHECK(workspace.readReducedSource() == reducedClzKernel);
  REQUIRE(workspace.readResultJson()["others"].size() == 1);
  CHECK_THAT(run.standardOutput, Contains("also met") && Contains("others/1-segv.cl"));
  CHECK(workspace
            .runShell("clreduce check out/others/1-segv.cl --signature " +
                      quoteForShell(workspace.readResultJson()["others"][0]["signature"].get<std::string>()))
            .exitStatus == 0);
}

TEST_CASE("a reduced exponential compile time exceeds the timeout by the safety margin") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "exponential", "when": "barrier"}])"); // N barriers take 2^N ms.
  workspace.runReduction(makeKernelWithBarriers(14), "--timeout 600ms --until hang");
  CHECK(countToken(workspace.readReducedSource(), "barrier") == 11);
  CHECK(countToken(workspace.readReducedSource(), "sum") == 0);
}

TEST_CASE("the search backtracks to a confirmed hang if statement replication is unavailable") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "exponential", "when": "barrier"}])");
  const auto [timeout, count] =
      GENERATE(table<std::string, int>({{"350ms", 11}, {"700ms", 10}})); // The second input lacks the timeout margin.
  CHECK_THAT(
      workspace.runReduction(makeKernelWithBarriers(count), "--passes statements --until hang --timeout " + timeout)
          .standardError,
      Contains("Backtracking"));
  CHECK(countToken(workspace.readReducedSource(), "barrier") == 10);
  CHECK(countToken(workspace.readReducedSource(), "+=") == 0);
}

TEST_CASE("a reduced out-of-memory failure exceeds the memory limit by the safety margin") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "memory", "when": "barrier"}])"); // Each barrier allocates 16 MiB.
  workspace.runReduction(makeKernelWithBarriers(10), "--memory 49M --passes statements");
  CHECK(workspace.readResultJson()["failure"]["kind"] == "oom");
  CHECK(countToken(workspace.readReducedSource(), "barrier") == 7);
}

TEST_CASE("a flaky failure is detected, and reduces to the same kernel as a deterministic one") {
  const TemporaryWorkingDirectory workspace;
  const int seed = GENERATE(range(0, 20));
  const FaultyDriver driver(Json::array({{{"do", "segv"},
                                          {"when", "clz"},
                                          {"rate", 0.3},
                                          {"seed", seed},
                                          {"counter", workspace.directory / "counter"}}})
                                .dump());
  const ShellResult run = workspace.runReduction(programWithClz, "-j 1 --no-sandbox");
  INFO("seed " << seed);
  CHECK(workspace.readReducedSource() == reducedClzKernel);
  CHECK_THAT(run.standardOutput, Contains("flaky"));
  CHECK(workspace.readResultJson()["failure"]["rate"]["failed"] > 0);
}

TEST_CASE("a candidate with a much lower failure rate is uninteresting") {
  const TemporaryWorkingDirectory workspace;
  const auto makeFlakyRule = [&](const char* pattern, double rate) {
    return Json{
        {"do", "segv"}, {"when", pattern}, {"rate", rate}, {"seed", 1}, {"counter", workspace.directory / "counter"}};
  };
  const FaultyDriver driver(Json::array({makeFlakyRule("clz.*popcount", 0.5), makeFlakyRule("clz", 0.03)}).dump());
  workspace.runReduction(makeProgramWithStatement("sum += clz(at); sum -= popcount(at);"), "-j 1 --no-sandbox");
  CHECK_THAT(workspace.readReducedSource(), Contains("clz") && Contains("popcount"));
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 17);
}

TEST_CASE("a deterministic failure is not reduced to a flaky failure") {
  const TemporaryWorkingDirectory workspace;
  const Json flakyRule{{"do", "segv"},
                       {"when", "clz"},
                       {"rate", 0.3},
                       {"seed", GENERATE(range(0, 4))},
                       {"counter", workspace.directory / "counter"}};
  const FaultyDriver driver(Json::array({{{"do", "segv"}, {"when", "clz.*popcount"}}, flakyRule}).dump());
  workspace.runReduction(makeProgramWithStatement("sum += clz(at); sum -= popcount(at);"), "-j 1 --no-sandbox");
  CHECK_THAT(workspace.readReducedSource(), Contains("clz") && Contains("popcount"));
}

TEST_CASE("a reduction is correct if the driver behaves differently after its first build") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(GENERATE(
      R"([{"do": "segv", "when": "clz", "warm": false}])",
      R"j([{"do": "segv", "when": "clz"}, {"do": "segv", "when": "kernel void (?!harmless)", "warm": true}])j"));
  workspace.runReduction(programWithClz);
  CHECK(workspace.readReducedSource() == reducedClzKernel);
  CHECK(!workspace.readResultJson()["failure"].contains("rate"));
}

TEST_CASE("a candidate must pass the controls of --passes-with and --passes-on") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(
      R"j([{"do": "segv", "when": "clz", "options": "^$"}, {"do": "abort", "when": "\\A(?!.*min)", "options": "opt-disable"}])j");
  workspace.runReduction(programWithClz, "--passes-with=-cl-opt-disable");
  CHECK_THAT(workspace.readReducedSource(), Contains("clz") && Contains("min"));
  CHECK_THAT(workspace.expectRejection(1, programWithClz, "--passes-on faulty"), Contains("does not build on faulty"));
}

TEST_CASE("a macro value is minimized as a single constant") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(
      R"([{"do": "segv", "in": "clang", "when": "VarDecl.*'__local [^']*\\[([4-9]|\\d\\d+)\\]'"}])");
  workspace.runReduction(readFile(examplesDirectory / "cg_restart.cl"));
  CHECK(workspace.readReducedSource() == "kernel void a ( ) { local int b [ 4 ] ; }");
}

TEST_CASE("a crash on invalid source code is reduced") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "segv", "in": "clang", "when": "changes address space of pointer"}])");
  CHECK_THAT(workspace.runReduction(makeProgramWithStatement("const float *near = &in[at + tap]; sum += *near;"))
                 .standardError,
             Contains("Clang finds errors"));
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 18);
}

} // namespace clreduce::test
