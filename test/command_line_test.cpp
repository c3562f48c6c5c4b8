// End-to-end tests of the command line: output files, options, error messages and exit statuses.
#include "common/shell_words.h"
#include "passes/frontend/token.h"
#include "passes/passes.h"
#include "test/support/support.h"

namespace clreduce::test {
namespace {

const std::string crashOnClzRules = R"([{"do": "segv", "when": "clz"}])";
const std::string defaultInputSource = makeProgramWithStatement("sum += clz(at);");
const std::string minimalClzKernel = "kernel void a ( ) { clz ( 0 ) ; }";

} // namespace

TEST_CASE("a reduction writes the kernel, result.json and a summary, and leaves no temporary file") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(crashOnClzRules);
  const ShellResult run = workspace.runReduction(defaultInputSource, "--until segv");
  CHECK(readFile("out/reduced.cl") == "kernel void a() {\n  clz(0);\n}\n");
  CHECK(readFile("k.cl") == defaultInputSource);
  CHECK_THAT(run.standardOutput,
             StartsWith("kernel void a() {") && Contains("to 12 tokens") && Contains("out/reduced.cl"));
  CHECK_THAT(run.standardError, !Contains("\033"));
  const Json result = workspace.readResultJson();
  CHECK(result["format"] == 1);
  CHECK(result["status"] == "complete");
  CHECK(result["failure"]["kind"] == "segv");
  CHECK(result["failure"]["stage"] == "build");
  CHECK(result["build_options"] == "");
  CHECK(result["tokens"] == Json{{"before", 189}, {"after", 12}});
  CHECK(result["device"]["name"] == "faulty device");
  CHECK(result["passes"]["flatten"]["edits_kept"] == 1);
  CHECK(fs::is_empty("tmp"));

  workspace.runReduction(defaultInputSource, "--until segv");
  CHECK(workspace.readResultJson()["compiles"] == result["compiles"]);
}

TEST_CASE("a progress line is shown if the output is a terminal") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(crashOnClzRules);
  writeFile("k.cl", defaultInputSource);
  CHECK_THAT(workspace.runShell("TERM=xterm script -qec 'clreduce k.cl' /dev/null").standardOutput,
             Contains("\r\033[K") && Contains("% removed"));
}

TEST_CASE("check prints the kind, stage and signature, and filters by --signature and --until") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(crashOnClzRules);
  writeFile("k.cl", defaultInputSource);
  const ShellResult run = workspace.runShell("clreduce check k.cl");
  CHECK(run.exitStatus == 0);
  CHECK_THAT(run.standardOutput,
             Contains("kind: segv\nstage: build\nsignature: segv in build") && Contains("peak memory"));
  const std::string signature = splitString(run.standardOutput, "\n")[2].substr(11);
  CHECK(workspace.runShell("clreduce check k.cl --until crash --signature " + quoteForShell(signature)).exitStatus ==
        0);
  for (const std::string filter : {"--signature other", "--until abort,hang"}) {
    const ShellResult filteredRun = workspace.runShell("clreduce check k.cl " + filter);
    CHECK(filteredRun.exitStatus == 1);
    CHECK_THAT(filteredRun.standardOutput, StartsWith("kind: segv\nstage: build\n"));
  }
  const ShellResult passingRun = workspace.runShell("echo 'kernel void k() {}' | clreduce check -");
  CHECK(passingRun.exitStatus == 1);
  CHECK_THAT(passingRun.standardOutput, StartsWith("kind: pass\n"));
}

TEST_CASE("devices, passes, --help and --version print the expected output") {
  const TemporaryWorkingDirectory workspace;
  CHECK_THAT(workspace.runShell("clreduce devices").standardOutput,
             Contains("pocl") && Contains("rusticl") && Contains("clover") && Contains("oclgrind"));
  CHECK(splitString(workspace.runShell("clreduce passes").standardOutput, "\n").size() == getAllPasses().size());
  CHECK_THAT(workspace.runShell("clreduce --help").standardOutput, Contains("--until"));
  CHECK_THAT(workspace.runShell("clreduce --version").standardOutput, StartsWith("clreduce 0."));
}

TEST_CASE("error messages name the cause and the next step") {
  const TemporaryWorkingDirectory workspace;
  CHECK_THAT(workspace.expectRejection(3, defaultInputSource, "--device nothing"),
             Contains("no device 'nothing'") && Contains("pocl"));
  {
    const ScopedEnvironmentVariable noRusticl("RUSTICL_ENABLE", "");
    CHECK_THAT(workspace.expectRejection(3, defaultInputSource, "--device rusticl"),
               Contains("has no device") && Contains("RUSTICL_ENABLE"));
  }
  CHECK_THAT(workspace.expectRejection(2, "#include \"gone.h\"\n" + defaultInputSource, "--device oclgrind"),
             Contains("'gone.h'") && Contains("-I"));
  CHECK_THAT(workspace.expectRejection(1, makeProgramWithStatement("sum += typo;"), "--device oclgrind"),
             Contains("not a compiler bug") && Contains("typo"));
  CHECK_THAT(workspace.expectRejection(3, defaultInputSource, "--command 'echo no licence; false {}'"),
             Contains("harmless") && Contains("no licence"));

  const FaultyDriver driver(crashOnClzRules);
  CHECK_THAT(workspace.expectRejection(1, makeProgramWithStatement("")), Contains("builds fine"));
  CHECK_THAT(workspace.expectRejection(1, defaultInputSource, "--until abort"), Contains("--until segv"));
  CHECK_THAT(workspace.expectRejection(1, defaultInputSource, "--match nothing"), Contains("does not match"));
  CHECK_THAT(workspace.expectRejection(2, defaultInputSource, "--match '('"), Contains("regular expression"));
  CHECK_THAT(workspace.expectRejection(2, defaultInputSource, "--until sgev"), Contains("segv, abort"));
  CHECK_THAT(workspace.expectRejection(2, defaultInputSource, "--timeout soon"), Contains("10s"));
  CHECK_THAT(workspace.expectRejection(2, defaultInputSource, "--keep nobody"), Contains("nobody"));
  CHECK_THAT(workspace.expectRejection(2, defaultInputSource, "--passes nothing"), Contains("statements"));
  CHECK_THAT(workspace.expectRejection(2, defaultInputSource, "--command cc"), Contains("{}"));
  CHECK(workspace.runShell("clreduce gone.cl").exitStatus == 2);
  const ScopedEnvironmentVariable crashOnEverySource("CLREDUCE_TEST_FAULTS", R"([{"do": "segv", "when": ""}])");
  CHECK_THAT(workspace.expectRejection(3, defaultInputSource), Contains("harmless"));
}

TEST_CASE("an existing result, the input and untracked files are not overwritten") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(crashOnClzRules);
  writeFile("out/notes.txt", "user data");
  workspace.runReduction(defaultInputSource);
  CHECK_THAT(workspace.runShell("clreduce k.cl -o out").standardError, Contains("--force"));
  CHECK_THAT(workspace.runShell("clreduce out/reduced.cl -o out --force").standardError, Contains("replace the input"));
  CHECK(workspace.runShell("echo 'kernel void k() {}' >fine.cl; clreduce fine.cl -o out --force").exitStatus == 1);
  CHECK(workspace.readReducedSource() == minimalClzKernel);
  CHECK(readFile("out/notes.txt") == "user data");
}

TEST_CASE("SIGINT, SIGKILL and --budget preserve the best test case and leak no process or file") {
  const TemporaryWorkingDirectory workspace;
  // Smaller candidates hang, so the reduction is still running when it is interrupted.
  const FaultyDriver driver(R"([{"do": "segv", "when": "clz.*clear"}, {"do": "sleep", "when": "kernel void filter"}])");
  writeFile("k.cl", defaultInputSource);
  const std::string killAfterFirstSave = "& until grep -qs flatten out/result.json; do sleep 0.05; done; kill ";
  const auto [commandSuffix, expectedExitStatus, expectedResultStatus] = GENERATE_COPY(
      table<std::string, int, std::string>({{killAfterFirstSave + "-INT $!; wait $!", 130, "interrupted"},
                                            {killAfterFirstSave + "-KILL $!; wait $!", 137, "interrupted"},
                                            {"--budget 3s", 4, "budget"}}));
  CHECK(workspace.runShell("clreduce k.cl -o out " + commandSuffix).exitStatus == expectedExitStatus);
  CHECK(workspace.findLeakedProcesses() == std::vector<std::string>{});
  CHECK(fs::is_empty("tmp"));
  CHECK(workspace.readResultJson()["status"] == expectedResultStatus);
  CHECK(workspace.runShell("clreduce check out/reduced.cl --until segv").exitStatus == 0);
}

TEST_CASE("includes and macro options are inlined, and only required build options remain") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "segv", "when": "COUNT|clz", "options": "-cl-mad-enable"}])");
  writeFile("my headers/count.h", "#define COUNT(x) clz(x + BIAS)\n");
  workspace.runReduction("#include \"count.h\"\n" + makeProgramWithStatement("sum += COUNT(at);"),
                         "-I 'my headers' -DBIAS=2 '--options=-w -cl-mad-enable -cl-nv-verbose'");
  CHECK(workspace.readReducedSource() == minimalClzKernel);
  CHECK(workspace.readResultJson()["build_options"] == "-cl-mad-enable");
}

TEST_CASE("a macro or a header that the failure requires is preserved, and its content is reduced") {
  const TemporaryWorkingDirectory workspace;
  writeFile("inc/tools.h", "int unused(int a) { return a; }\n#define COUNT(x) (1 + clz(x) * 2)\n");
  const std::string source = "#include \"inc/tools.h\"\n" + makeProgramWithStatement("sum += COUNT(at);");
  workspace.runReduction(source, R"(--command 'grep -rqs "define.*clz" {} .headers && exit 139; true')");
  CHECK_THAT(workspace.readReducedSource(), Contains("define") && Contains("clz") && !Contains("include"));
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 10);

  workspace.runReduction(source,
                         R"(--command 'grep -q include {} && grep -rqs --include tools.h clz . && exit 139; true')");
  CHECK(workspace.readReducedSource() == "# include \"inc/tools.h\" kernel void a ( ) { }");
  CHECK(tokenizeText(readFile("out/inc/tools.h")).size() <= 3);
  CHECK(workspace.readResultJson()["build_options"] == "-I.");
}

TEST_CASE("identifiers are renamed unless the failure requires them or --keep-names is set") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "segv", "when": "clz *\\( *at\\b"}])");
  workspace.runReduction(defaultInputSource);
  CHECK(workspace.readReducedSource() == "kernel void a ( int at ) { clz ( at ) ; }");
  workspace.runReduction(defaultInputSource, "--keep-names");
  CHECK(workspace.readReducedSource() == "kernel void smooth ( int at ) { clz ( at ) ; }");
}

TEST_CASE("declarations named by --keep and marked regions are not modified") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(crashOnClzRules);
  workspace.runReduction(
      makeProgramWithStatement("sum += clz(at);\n// clreduce: keep\nsum *= 1234.5f;\n// clreduce: end\n"),
      "--keep clear");
  CHECK_THAT(
      workspace.readReducedSource(),
      Contains("sum *= 1234.5f ;") && !Contains("weights") &&
          Contains(normalizeTokenSpacing("kernel void clear(global float *out) { out[get_global_id(0)] = 0.0f; }")));
}

TEST_CASE("the options --passes, --skip-passes and --allow-invalid control which edits are tried") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(crashOnClzRules);
  workspace.runReduction(defaultInputSource, "--passes declarations");
  CHECK_THAT(workspace.readReducedSource(), Contains("# define TAPS") && Contains("smooth") && Contains("for ("));
  workspace.runReduction(defaultInputSource, "--skip-passes names");
  CHECK(workspace.readReducedSource() == "kernel void smooth ( ) { clz ( 0 ) ; }");
  workspace.runReduction(defaultInputSource, "--allow-invalid");
  CHECK(workspace.readReducedSource() == "clz");
}

TEST_CASE("a C-Reduce interestingness script works unmodified") {
  const TemporaryWorkingDirectory workspace;
  workspace.writeScript("test.sh", "[ $# = 0 ] && [ \"$(ls)\" = k.cl ] && echo >>" +
                                       (workspace.directory / "count").string() + " && grep -q clz k.cl");
  CHECK_THAT(workspace.runReduction(defaultInputSource, "--script test.sh").standardError, !Contains("Warning"));
  CHECK(workspace.readReducedSource() == minimalClzKernel);
  CHECK(readFile("count").size() == workspace.readResultJson()["compiles"]);
  workspace.writeScript("always.sh", "true");
  CHECK_THAT(workspace.runReduction(defaultInputSource, "--script always.sh").standardError, Contains("empty file"));
  workspace.writeScript("never.sh", "echo wrong path; false");
  CHECK_THAT(workspace.expectRejection(1, defaultInputSource, "--script never.sh"), Contains("wrong path"));
}

TEST_CASE("a relative compiler path in --command is resolved") {
  const TemporaryWorkingDirectory workspace;
  workspace.writeScript("bin/cc", "if grep -q clz \"$1\"; then kill -ABRT $$; fi");
  workspace.runReduction(defaultInputSource, "--command 'bin/cc {}' --until abort");
  CHECK(workspace.readReducedSource() == minimalClzKernel);
}

} // namespace clreduce::test
