// End-to-end tests of resuming an interrupted reduction.
#include "reducer/store/journal.h"
#include "test/support/support.h"

#include <random>

namespace clreduce::test {

namespace {

const std::string programWithTwoCalls = makeProgramWithStatement("if (clz(at)) sum += popcount(length);");
const std::string resumableCommand = "clreduce k.cl -o out -j 2 --no-report --no-sandbox ";

/// Returns fault rules that append each source to the file `seen`, and crash if it calls both `clz` and `popcount`.
std::string makeSourceLoggingRules(const TemporaryWorkingDirectory& workspace) {
  return Json::array(
             {{{"do", "append"}, {"text", workspace.directory / "seen"}}, {{"do", "segv"}, {"when", "clz.*popcount"}}})
      .dump();
}

/// Starts a reduction, and sends it SIGTERM after it has saved its first accepted candidate.
void runInterruptedReduction(const TemporaryWorkingDirectory& workspace) {
  const ScopedEnvironmentVariable hangingRules(
      "CLREDUCE_TEST_FAULTS", R"([{"do": "segv", "when": "clz.*popcount.*clear"}, {"do": "sleep", "when": "filter"}])");
  REQUIRE(workspace
              .runShell(resumableCommand +
                        "& until grep -qs flatten out/result.json; do sleep 0.02; done; kill $!; wait $!")
              .exitStatus == 130);
}

} // namespace

TEST_CASE("a reduction resumes after SIGKILL at a random time, and repeats few compiles") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(makeSourceLoggingRules(workspace));
  writeFile("k.cl", programWithTwoCalls);
  REQUIRE(workspace.runShell(resumableCommand).exitStatus == 0);
  const std::string expected = readFile("out/reduced.cl");
  const size_t compileCount = splitString(readFile("seen"), "\1").size();
  std::mt19937 generator(1); // A fixed seed makes the test reproducible.
  for (int iteration = 0; iteration < 50; ++iteration) {
    fs::remove_all("out");
    writeFile("seen", "");
    // Kill after a number of compiles plus a few milliseconds, so that the reduction is running at any machine speed.
    const size_t killAfterCompiles = generator() % (compileCount - 1);
    INFO("iteration " << iteration << ", after " << killAfterCompiles << " compiles");
    workspace.runShell(fmt::format(
        "{}& until [ $(tr -cd '\\1' <seen | wc -c) -ge {} ]; do :; done; sleep 0.00{}; kill -KILL $!; wait $!",
        resumableCommand, killAfterCompiles, generator() % 10));
    REQUIRE(workspace.findLeakedProcesses() == std::vector<std::string>{});
    if (fs::exists("out/reduced.cl"))
      CHECK_THAT(workspace.readReducedSource(), Contains("clz") && Contains("popcount") && EndsWith("}"));
    if (!fs::exists("out/result.json") || workspace.readResultJson()["status"] != "complete")
      REQUIRE(workspace.runShell(resumableCommand).exitStatus == 0);
    CHECK(readFile("out/reduced.cl") == expected);
    constexpr size_t preflightCompiles = 2;
    constexpr size_t maxInFlightCompiles = 5; // Two group tests, their members, and a confirmation or a retest.
    CHECK(splitString(readFile("seen"), "\1").size() <= compileCount + preflightCompiles + maxInFlightCompiles);
  }
}

TEST_CASE("saved results are reused only if the input, options, driver and headers are unchanged") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(makeSourceLoggingRules(workspace));
  writeFile("k.cl", "#include \"extra.h\"\n" + programWithTwoCalls);
  writeFile("extra.h", "\n");
  runInterruptedReduction(workspace);
  const std::string savedSource = readFile("out/reduced.cl");
  SECTION("nothing changed") {
    CHECK_THAT(workspace.runShell(resumableCommand + "--budget 1h").standardError, Contains("Resuming with"));
  }
  SECTION("the input or an option changed") {
    CHECK_THAT(workspace.runShell(resumableCommand + "-DOTHER").standardError,
               Contains("have changed") && Contains("--force"));
    writeFile("k.cl", programWithTwoCalls);
    CHECK(workspace.runShell(resumableCommand).exitStatus == 2);
    CHECK(readFile("out/reduced.cl") == savedSource);
  }
  SECTION("the driver version changed") {
    CHECK_THAT(workspace.runShell("CLREDUCE_TEST_VERSION=2 " + resumableCommand).standardError, Contains("restarts"));
  }
  SECTION("a header changed") {
    writeFile("extra.h", "typedef int more;\n");
    CHECK_THAT(workspace.runShell(resumableCommand).standardError, Contains("restarts"));
  }
}

TEST_CASE("a truncated journal or a failed write loses only the last test result") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(makeSourceLoggingRules(workspace));
  writeFile("k.cl", programWithTwoCalls);
  runInterruptedReduction(workspace);
  const std::string journalText = readFile("out/state/verdicts");
  writeFile("out/state/verdicts", journalText + journalText.substr(0, 30) + std::string(100, '\0'));
  CHECK(Journal::readLines("out/state/verdicts") == Journal::parseLines(journalText));
  CHECK_THAT(workspace.runShell("trap '' XFSZ; ulimit -f 1; " + resumableCommand).standardError,
             Contains("File too large"));
  CHECK_THAT(workspace.readReducedSource(), Contains("clz"));

  CHECK(workspace.runShell(resumableCommand).exitStatus == 0);
}

TEST_CASE("an output directory is locked against concurrent runs") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(makeSourceLoggingRules(workspace));
  writeFile("k.cl", programWithTwoCalls);
  const Descriptor lock = lockOutputDirectory("out");
  CHECK_THAT(workspace.runShell(resumableCommand + "--force").standardError, Contains("another run"));
  CHECK_THAT(workspace.runShell("clreduce batch k.cl -o out").standardError, Contains("another run"));
}

} // namespace clreduce::test
