// End-to-end tests of input files: encodings, line endings, file names, includes, and files that are not OpenCL C.

#include "common/shell_words.h"
#include "test/support/support.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce::test {

namespace {

const std::string cleanSource =
    "#define COUNT(x) \\\n  clz(x)\n" + makeProgramWithStatement("sum += COUNT(at); // counts");
const std::string expectedReducedSource = "kernel void a() {\n  clz(0);\n}\n";

/// A driver that crashes on a call to `clz`, or on the invocation of the macro `COUNT` that expands to one.
struct CrashOnClzDriver : FaultyDriver {
  CrashOnClzDriver() : FaultyDriver(R"([{"do": "segv", "when": "clz|COUNT ?\\( ?at"}])") {}
};

void checkReducesToExpectedSource(const TemporaryWorkingDirectory& workspace, const std::string& command) {
  const ShellResult run = workspace.runShell(command + " --force --no-report -o out");
  INFO(command << "\n" << run.standardError);
  CHECK(run.exitStatus == 0);
  CHECK(readFileOrEmpty("out/reduced.cl") == expectedReducedSource);
  CHECK_THAT(run.standardError, !Contains("Clang"));
}

} // namespace

TEST_CASE("encoding, line endings and line splices do not affect the reduced kernel") {
  const TemporaryWorkingDirectory workspace;
  const CrashOnClzDriver driver;
  const auto replaceInSource = [](const char* from, const std::string& to) {
    return boost::replace_all_copy(cleanSource, from, to);
  };
  std::string longLine;
  while (longLine.size() < 100'000) longLine += "sum += 1.0f * tap; ";
  const std::vector<std::string> sourceVariants{cleanSource,
                                                replaceInSource("\n", "\r\n"),
                                                "\xEF\xBB\xBF" + cleanSource,
                                                replaceInSource("counts", "z\xE4hlt \xA9"),
                                                replaceInSource("counts", "数える 计数"),
                                                cleanSource.substr(0, cleanSource.size() - 1),
                                                replaceInSource("float", "flo\\\nat"),
                                                replaceInSource("weights", "$weights$"),
                                                replaceInSource("// counts", longLine)};
  const std::string source = GENERATE_COPY(from_range(sourceVariants));
  writeFile("k.cl", source);
  checkReducesToExpectedSource(workspace, "clreduce k.cl");
  CHECK(readFile("k.cl") == source);
}

TEST_CASE("the input's file name and directory do not affect the reduced kernel") {
  const TemporaryWorkingDirectory workspace;
  const CrashOnClzDriver driver;
  for (const std::string name : {"k.ocl", "k.txt", "kernel", "my files/schön 核.cl", "./-k.cl"}) {
    writeFile(name, cleanSource);
    checkReducesToExpectedSource(workspace, "clreduce " + quoteForShell(name));
  }
  checkReducesToExpectedSource(workspace, "cat kernel | clreduce -");
  fs::permissions("my files", fs::perms::owner_read | fs::perms::owner_exec);
  checkReducesToExpectedSource(workspace, "clreduce my*/*.cl");
  CHECK(workspace.runShell("ls -A my*").standardOutput == "schön 核.cl\n");
  fs::permissions("my files", fs::perms::owner_all);
}

TEST_CASE("the syntax of includes and macro definitions does not affect the reduced kernel") {
  const TemporaryWorkingDirectory workspace;
  const CrashOnClzDriver driver;
  const std::string body = makeProgramWithStatement("sum += COUNT(at);");
  writeFile("k.cl", body);
  checkReducesToExpectedSource(workspace, "clreduce k.cl '-DCOUNT(x)=clz(x + 1)'");
  checkReducesToExpectedSource(workspace, R"j(clreduce k.cl --options='-D "COUNT(x)=clz(x + 1)"')j");
  writeFile("src/k.cl",
            "#define NAMED \"../my inc/outer.h\"\n#include NAMED\n#include <outer.h>\n#include \"outer.h\"\n" + body);
  writeFile("my inc/outer.h",
            "\xEF\xBB\xBF#pragma once\r\n#include \"sub/inner.h\"\r\ntypedef struct { int a; } once;");
  writeFile("my inc/sub/inner.h", "#ifndef INNER\n#define INNER\n#include \"../outer.h\"\n#define COUNT clz\n#endif\n");
  checkReducesToExpectedSource(workspace, "clreduce src/k.cl -I 'my inc'");
  checkReducesToExpectedSource(workspace, R"(clreduce src/k.cl --options='-I "my inc"')");
}

TEST_CASE("the first compile uses the unmodified bytes of the input") {
  const TemporaryWorkingDirectory workspace;
  const std::string source = boost::replace_all_copy(cleanSource, "\n", "\r\n");
  const FaultyDriver driver(R"([{"do": "refuse", "when": "\\r", "text": "error: stray character"}])");
  CHECK_THAT(workspace.expectRejection(1, source, "--until segv"),
             Contains("only because of its encoding") && Contains("CRLF"));
}

TEST_CASE("an input that is not OpenCL C is rejected with the cause") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver("[]");
  const auto [bytes, expectedMessage] = GENERATE(table<std::string, std::string>({
      {" \n", "is empty"},
      {std::string("\xFF\xFEk\0e\0", 6), "UTF-16"},
      {std::string("\x03\x02\x23\x07\0\1", 6), "SPIR-V"},
      {std::string("\177ELF\0\1", 6), "binary"},
      {"const char *s = \"kernel void k() {}\";\nint main() { clBuildProgram(p, 0, 0, 0, 0, 0); }", "host code"},
      {"kernel void k() { " + std::string(3000, '('), "nests brackets"},
  }));
  CHECK_THAT(workspace.expectRejection(2, bytes), Contains(expectedMessage));
  CHECK_THAT(workspace.runShell("clreduce tmp").standardError, Contains("is a directory"));
  CHECK_THAT(workspace.runShell("yes | clreduce -").standardError, Contains("limit of 32 MiB"));
}

TEST_CASE("a reduction completes despite an include cycle or exponential macro expansion") {
  const TemporaryWorkingDirectory workspace;
  const CrashOnClzDriver driver;
  std::string exponentialMacros = "#define M0 1 +\n";
  for (int level = 1; level <= 40; ++level)
    exponentialMacros += fmt::format("#define M{} M{} M{}\n", level, level - 1, level - 1);
  writeFile("cycle.h", "#include \"cycle.h\"\n#include \"cycle.h\"\n");
  const std::string pathologicalPrefix =
      GENERATE_COPY(as<std::string>{}, "#include \"cycle.h\"\n", exponentialMacros + "constant int sum = M40 1;\n");
  writeFile("k.cl", pathologicalPrefix + "kernel void k(int at) { clz(at); }\n");
  const ShellResult run = workspace.runShell("ulimit -v 6000000; clreduce k.cl -o out --no-report");
  INFO(run.standardError);
  CHECK(run.exitStatus == 0);
  const Json result = workspace.readResultJson();
  if (pathologicalPrefix.starts_with("#include"))
    CHECK(workspace.readReducedSource() == "# include \"cycle.h\" kernel clz");
  else
    CHECK((result["tokens"]["after"] <= 12 && workspace.readReducedSource().contains("clz")));
  for (const Json& step : result["progress"]) CHECK(step[2] < 1000);
}

} // namespace clreduce::test
