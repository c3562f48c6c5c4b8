// End-to-end tests of the vendor report, the reproducer and findings.md.
#include "reducer/report/markdown.h"
#include "reducer/report/privacy.h"
#include "test/support/support.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce::test {

namespace {

/// Returns the concatenated names and contents of all files under `directory`.
std::string readDirectoryContents(const fs::path& directory) {
  std::string text;
  for (const auto& entry : fs::recursive_directory_iterator(directory))
    text += entry.path().filename().string() + readFileOrEmpty(entry);
  return text;
}

void writeInputsWithSecrets() {
  writeFile("SECRET directory/SECRET.h",
            "// SECRET header\n#define SECRET_COUNT(x) clz(x)\ntypedef struct { int SECRET_field; } SECRET_type;\n");
  writeFile("SECRET.cl",
            "#include \"SECRET.h\"\n#pragma SECRET\n/* SECRET comment */\nkernel void SECRET_kernel(global SECRET_type "
            "*SECRET_data) {\n"
            "  SECRET_label: printf(\"SECRET %d\\n\", SECRET_COUNT(SECRET_data->SECRET_field) + SECRET_BIAS);\n}\n");
}

const std::string reduceSecretInputCommand = "clreduce SECRET.cl -I 'SECRET directory' -DSECRET_BIAS=2 -o out --force ";

} // namespace

TEST_CASE("the report contains no private identifier, path or environment variable") {
  const TemporaryWorkingDirectory workspace;
  writeInputsWithSecrets();
  const std::string messageWithPrivatePath = "LLVM ERROR: gave up in " + (workspace.directory / "SECRET/x.cl").string();
  const FaultyDriver driver(
      Json::array({{{"do", "abort"}, {"when", R"(printf.*[>.] *\w+)"}, {"text", messageWithPrivatePath}}}).dump());
  const ScopedEnvironmentVariable flags("POCL_EXTRA_BUILD_FLAGS", "-I/home/SECRET/SECRET");
  const ScopedEnvironmentVariable unrelated("API_TOKEN", "SECRET");
  workspace.writeScript("SECRET tools/cc", "echo \"$0\" >&2; grep -qs printf \"$1\" && kill -SEGV $$; true");
  const ShellResult run =
      workspace.runShell(reduceSecretInputCommand + GENERATE("", R"(--command "'SECRET tools/cc' {}")"));
  INFO(run.standardError << readFileOrEmpty("out/report/report.md"));
  REQUIRE(run.exitStatus == 0);
  CHECK_THAT(run.standardOutput, Contains("fails the same way") && !Contains("NOT"));
  CHECK_THAT(readDirectoryContents("out/report"),
             Contains("printf") && !Contains("SECRET") && !Contains(workspace.directory.filename().string()));
  CHECK_THAT(readFile("out/findings.md"), Contains("SECRET.cl:5"));
}

TEST_CASE("an unfinished reduction writes no report, and removes the previous report") {
  const TemporaryWorkingDirectory workspace;
  writeInputsWithSecrets();
  {
    const FaultyDriver driver(R"([{"do": "segv", "when": "printf"}])");
    REQUIRE(workspace.runShell(reduceSecretInputCommand).exitStatus == 0);
    REQUIRE(fs::exists("out/report/report.md"));
  }
  const FaultyDriver driver(
      R"([{"do": "segv", "when": "SECRET_label.*SECRET_field"}, {"do": "sleep", "when": "SECRET"}])");
  CHECK(workspace.runShell(reduceSecretInputCommand + "--budget 1s").exitStatus == 4);
  CHECK(!fs::exists("out/report"));
  CHECK(!fs::exists("out/findings.md"));
}

TEST_CASE("private text that the failure requires is listed, and is escaped in the report") {
  const TemporaryWorkingDirectory workspace;
  const std::string specialCharacterLiteral = R"j("\" \\ ``` ?\?/ */ | <b> @steps@")j";
  const FaultyDriver driver(
      Json::array({{{"do", "segv"}, {"when", R"(needed.*\Q)" + specialCharacterLiteral + R"(\E.*\?\?/ x)"}}}).dump());
  writeFile("k.cl", "kernel void needed() { constant char *text = " + specialCharacterLiteral + "; /* ?\?/ x */ }\n");
  const ShellResult run = workspace.runShell("clreduce k.cl -o out");
  CHECK_THAT(run.standardOutput, Contains("repro.c fails the same way") && Contains("name needed") &&
                                     Contains("string \"\\\"") && Contains("comments"));
  CHECK_THAT(readFile("out/report/report.md"), Contains("````c\n" + readFile("out/reduced.cl") + "````\n"));
  CHECK(
      workspace
          .runShell(
              "cc -std=c99 -Wall -Wextra -pedantic -Werror -trigraphs out/report/repro.c -lOpenCL -o repro && ./repro")
          .exitStatus == 139);
}

TEST_CASE("the report contains the environment and the backtrace, and the reproducer reaches each stage") {
  const TemporaryWorkingDirectory workspace;
  const std::string stage = GENERATE("build", "binary", "kernels", "reload");
  const FaultyDriver driver(Json::array({{{"do", "segv"},
                                          {"stage", stage},
                                          {"when", R"(void (\w+) ?\( ?\) ?\{\s*\1 ?\()"},
                                          {"options", "^(?!.*opt-disable).*-cl-mad-enable"}}})
                                .dump());
  writeFile("k.cl", "void down() { down(); }\nkernel void k() { down(); }\n");
  CHECK_THAT(workspace.runShell("clreduce k.cl -o out --options=-cl-mad-enable").standardOutput,
             Contains("repro.c fails the same way") &&
                 Contains("builds with `-cl-opt-disable`, or without `-cl-mad-enable`") && !Contains("private"));
  CHECK_THAT(readFile("out/report/report.md"),
             Contains("# Segmentation fault in cl") && Contains("| Build options | `-cl-mad-enable` |") &&
                 Contains("5 of 5 runs") && Contains("`faulty device`") && Contains("Linux") &&
                 Contains("ICD Loader") && !Contains("RUSTICL_ENABLE") && Contains("## Backtrace") &&
                 Contains("accepts the kernel") && Contains("is recursive") &&
                 Contains("with -cl-opt-disable` | `builds`"));
}

TEST_CASE("the reproducer is verified for assertion failures, exits and build errors") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(
      Json::array(
          {{{"do", GENERATE("assert", "exit-0", "refuse")}, {"when", "clz"}, {"text", "Internal Compiler Error"}}})
          .dump());
  CHECK_THAT(workspace.runReduction(makeProgramWithStatement("clz(at);"), "", WithReport{}).standardOutput,
             Contains("repro.c fails the same way"));
}

TEST_CASE("findings report the threshold of a constant, measured on the original source") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(
      R"([{"do": "segv", "in": "clang", "when": "int\\[(12[4-8]|8)\\]"}, {"do": "abort", "in": "clang", "when": "int\\[123\\]"}])");
  const auto [header, options] =
      GENERATE(table<std::string, std::string>({{"#define STACK_SIZE (128)\n", ""}, {"", " -DSTACK_SIZE=128"}}));
  writeFile("k.cl", header + "kernel void k(global int *p) {\n  int stack[STACK_SIZE];\n  *p = 1;\n}\n");
  CHECK_THAT(workspace.runShell("clreduce k.cl -o out" + options).standardOutput,
             Contains("k.cl:") &&
                 Contains("fails with STACK_SIZE 124, builds with 122, fails in another way with 123"));
}

TEST_CASE("path redaction preserves only system paths and short relative paths") {
  const auto redactPaths = [](const std::string& text) {
    return boost::replace_all_copy(replacePathsByVariables(text, [](const fs::path&) { return "X"; }), "\"$X\"", "X");
  };
  CHECK(redactPaths("/usr/bin/cc -I/home/a/b '/srv/my files/x' ~/y --root=/data/z /dev/null") ==
        "/usr/bin/cc -IX X X --root=X /dev/null");
  CHECK(redactPaths("a/b 1 / 2 ../up /* c */ ./here") == "a/b 1 / 2 ../up /* c */ ./here");
  CHECK(redactPaths("-isystem/srv/x -Wl,/library/y @/usr/local/z file:///usr/src/a /usr/lib/../../srv C:\\Users\\me "
                    "in/acme/x.h") == "-isystemX -Wl,X @X file://X X X X");
  CHECK(formatCodeCell("a|`b`\n") == "``a\\|`b` ``");
}

} // namespace clreduce::test
