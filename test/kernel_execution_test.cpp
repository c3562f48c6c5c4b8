// End-to-end tests of failures that occur when a kernel executes: wrong results, undefined behavior checks and GPU
// safety.
#include "common/shell_words.h"
#include "test/support/support.h"

namespace clreduce::test {

namespace {

const std::string runReproducerOnOclgrind =
    "cc out/report/repro.c -lOpenCL -o repro && oclgrind --data-races --uninitialized ./repro";

std::string makeKernelWithBody(const std::string& body) {
  return "kernel void k(global int *p, int n, float x) {\n  int i = get_global_id(0);\n  " + body + "\n}\n";
}

} // namespace

TEST_CASE("a real miscompilation is reduced, and its reproducer fails on PoCL and passes on Oclgrind") {
  const TemporaryWorkingDirectory workspace;
  // Use only the coarse passes. With all passes, this test takes as long as the rest of the suite.
  const ShellResult run = workspace.runShell("clreduce --device pocl -o out --passes flatten,declarations,statements " +
                                             quoteForShell((examplesDirectory / "peak_stats.sim").string()));
  INFO(run.standardError);
  CHECK_THAT(run.standardOutput, Contains("wrong in run") && Contains("repro.c fails the same way"));
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 200);
  const ShellResult oclgrindRun = workspace.runShell(runReproducerOnOclgrind);
  CHECK((oclgrindRun.exitStatus == 0 && oclgrindRun.standardError.empty()));
  CHECK_THAT(workspace.runShell("env -i POCL_CACHE_DIR=tmp ./repro").standardOutput, Contains("WRONG"));
}

TEST_CASE("a reduction rejects candidates with undefined behavior") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver(
      R"j([{"do": "segv", "stage": "run", "when": "if ?\\( ?get_local_id.*barrier.*\\] ?="}])j");
  workspace.runReduction(makeKernelWithBody("if (get_local_id(0) < n) barrier(0); p[i] = i;"),
                         "--stage run --skip-passes sizes", WithReport{});
  const ShellResult oclgrindRun = workspace.runShell("unset OCL_ICD_VENDORS; " + runReproducerOnOclgrind);
  INFO(workspace.readReducedSource());
  CHECK((oclgrindRun.exitStatus == 0 && oclgrindRun.standardError.empty()));
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 40);
}

TEST_CASE("a wrong result is reported with the actual and the expected value, for each reference") {
  const TemporaryWorkingDirectory workspace;
  const std::string reference = GENERATE("", "--reference-options=-cl-opt-disable", "--reference rusticl");
  CHECK_THAT(workspace
                 .runShell(fmt::format("clreduce check {} --device pocl {}",
                                       quoteForShell((examplesDirectory / "peak_stats.sim").string()), reference))
                 .standardOutput,
             Contains("out[0] is 11, expected 223"));
}

TEST_CASE("an input with undefined behavior is rejected, with the source line") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver(R"([{"do": "segv", "stage": "run"}])");
  const auto [body, expectedReason] = GENERATE(table<std::string, std::string>({
      {"p[0] = i;", "data race"},
      {"p[i] = p[i + 100000];", "Invalid read"},
      {"int a[2]; a[0] = 1; p[i] = a[n / 16];", "Uninitialized"},
      {"if (i < 3) barrier(CLK_LOCAL_MEM_FENCE);", "divergence"},
      {"p[i] = 5 / (n - 16);", "division by zero"},
      {"p[i] %= i;", "division by zero"},
      {"p[i] = n * 0x10000000;", "signed overflow"},
      {"long4 v = LONG_MAX - n; v += (long4)(i + 2);", "signed overflow"},
      {"int m = INT_MIN + n - 16; --m;", "signed overflow"},
      {"p[i] = x * 1e20f;", "cannot represent"},
      {"p[i] = n++ + n++;", "unsequenced"},
  }));
  CHECK_THAT(workspace.expectRejection(1, makeKernelWithBody(body), "--stage run"),
             Contains("k.cl:3: ") && Contains(expectedReason) && Contains("probably in the kernel"));
}

TEST_CASE("the UB check accepts well-defined kernels, and --no-ub-check disables it") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver(R"([{"do": "segv", "stage": "run"}])");
  const std::string missingReturnSource =
      "int f(int a) { if (a < 0) return 1; }\n" + makeKernelWithBody("p[i] = f(n);");
  CHECK_THAT(workspace.expectRejection(1, missingReturnSource, "--stage run"),
             Contains("k.cl:1: the function ends without a return value"));
  CHECK_THAT(workspace.expectRejection(1, makeKernelWithBody("for (;;) {}"), "--stage run --timeout 100ms"),
             Contains("does not terminate"));
  writeFile("k.cl",
            makeKernelWithBody("uint u = n * 0x70000000u; char c = 127; c++; short2 s = 100; s *= s; p[i] = -(i + 1) / "
                               "(n + 1) % 3 + (int)(x * 2) + c + s.x + (u > 0);"));
  CHECK(workspace.runShell("clreduce check k.cl --stage run").exitStatus == 0);
  workspace.runReduction(missingReturnSource, "--stage run --no-ub-check", WithReport{});
  CHECK_THAT(readFile("out/report/report.md"), Contains("not checked for undefined behaviour"));
}

TEST_CASE("a launch that is too expensive for the UB check is reduced until it can be checked") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver(R"([{"do": "segv", "stage": "run", "when": "clz"}])");
  workspace.runReduction(makeKernelWithBody("uint sum = 0; for (uint j = 0; j < 3000; j++) sum += j; p[i] = clz(sum);"),
                         "--global 65536 --timeout 2s");
  CHECK(workspace.readReducedSource() == "kernel void a ( ) { clz ( 0 ) ; }");
}

TEST_CASE("a rounding difference within the tolerance is not a failure") {
  const TemporaryWorkingDirectory workspace;
  const std::string source = "kernel void k(global float *p) { int i = get_global_id(0); p[i] = native_exp(p[i]) / "
                             "tgamma(p[i]) + powr(p[i], 1.7f); }";
  CHECK_THAT(workspace.expectRejection(1, source, "--device pocl --until wrong"),
             Contains("except for rounding") && Contains("--tolerance"));
}

TEST_CASE("launches support buffer, vector, struct, local memory, image and sampler arguments") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(\bpopcount ?\([^;]*\))");
  writeFile("k.cl", "typedef struct { char c; float f; } pair;\n"
                    "kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t s, pair by, int3 v, "
                    "local int *spare, constant short *table) {\n"
                    "  int2 at = (int2)(get_global_id(0), get_global_id(1)); int me = get_local_id(0) + 4 * "
                    "get_local_id(1);\n  spare[me] = table[me];\n"
                    "  int bits = popcount(spare[me] + v.z + by.c);\n  write_imagef(out, at, read_imagef(in, s, at) * "
                    "by.f + bits);\n}\n");
  CHECK_THAT(workspace.runShell("clreduce k.cl -o out --until wrong --passes sizes").standardOutput,
             Contains("repro.c fails the same way"));
  CHECK(workspace.runShell("env -u OCL_ICD_VENDORS clreduce check out/launch.sim --device pocl")
            .standardError.contains("runs successfully, and agrees"));
  CHECK(workspace.runShell("unset OCL_ICD_VENDORS; " + runReproducerOnOclgrind).exitStatus == 0);
}

TEST_CASE("the launch is reduced with the kernel, and only required argument data remains") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(\bpopcount ?\([^;()]*\))");
  writeFile("k.cl", "kernel void k(global int *out, global const int *in, global const int *unneeded) {\n  int i = "
                    "get_global_id(0);\n  out[i] = unneeded[i];\n  if (in[3] == 4242) out[i] = popcount(7);\n}\n");
  writeFile("k.sim",
            "k.cl\nk\n64 1 1\n8 1 1\n<size=256 fill=0>\n<size=256 range=4239:1:4302>\n<size=256 fill=987654>\n");
  const ShellResult run = workspace.runShell("clreduce k.sim -o out");
  CHECK(workspace.readReducedSource() == "kernel void a ( global int * b ) { * b = popcount ( 1 ) ; }");
  CHECK(readFile("out/report/kernel.sim") == "kernel.cl\na\n1 1 1\n1 1 1\n\n# b\n<size=4 int dump> 0\n");
  CHECK_THAT(run.standardOutput, !Contains("private"));
  CHECK_THAT(workspace.runShell("cc out/report/repro.c -lOpenCL -o repro && ./repro").standardOutput,
             Contains("actual 0, expected 1  WRONG"));
  CHECK_THAT(workspace.runShell("clreduce k.sim -o out --force --passes sizes,arguments").standardOutput,
             Contains("data for the argument in") && !Contains("argument unneeded"));
}

TEST_CASE("missing printf output is reduced to one call") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(printf ?\( ?"[^"]*" ?\))");
  const ShellResult run = workspace.runReduction(
      "kernel void k() {\n  printf(\"first\\n\");\n  printf(\"%d\\n\", 7);\n  printf(\"last\\n\");\n}\n",
      "--until wrong", WithReport{});
  CHECK(workspace.readReducedSource() == "kernel void a ( ) { printf ( \"a\" ) ; }");
  CHECK_THAT(run.standardOutput, Contains("repro.c fails the same way"));
}

TEST_CASE("a reloaded binary is compared with its source, and a CLSmith header sets the launch sizes") {
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl", "// --seed 1 -g 4,3,2 -l 2,1,2\nkernel void entry(global ulong *result) { if (get_global_id(2) + "
                    "get_global_id(1) + get_global_id(0) == 6) printf(\"x\\n\"); }\n");
  CHECK_THAT(workspace.runShell("clreduce check k.cl --device pocl --reference source").standardError,
             Contains("agrees with the program that is built from source"));
  const FaultySimulator driver("[]", R"(printf\("x.n"\))");
  CHECK_THAT(workspace.runShell("clreduce check k.cl --until wrong").standardOutput,
             Contains("printf wrote 0 lines, expected 1"));
}

TEST_CASE("a GPU runs only explicitly allowed, well-defined launches, and none after a hang") {
  const TemporaryWorkingDirectory workspace;
  const ScopedEnvironmentVariable gpu("CLREDUCE_TEST_GPU", "1");
  const std::string launchLogPath = (workspace.directory / "launches").string();
  const FaultySimulator driver(
      Json::array({{{"do", "append"}, {"stage", "run"}, {"when", "\\A.*"}, {"text", launchLogPath}},
                   {{"do", "refuse"}, {"stage", "run"}, {"when", "clz"}},
                   {{"do", "sleep"}, {"stage", "run"}, {"when", "void (?!harmless)"}}})
          .dump());
  const std::string wellDefinedSource = makeKernelWithBody("p[i] = clz(n);");
  CHECK_THAT(workspace.expectRejection(2, wellDefinedSource, "--stage run --no-sandbox"), Contains("--device"));
  CHECK_THAT(
      workspace.expectRejection(1, makeKernelWithBody("p[0] = clz(i);"), "--stage run --no-sandbox --device gpu0"),
      Contains("race"));
  CHECK(!fs::exists(launchLogPath));
  writeFile("k.cl", wellDefinedSource);
  const ShellResult run =
      workspace.runShell("clreduce k.cl -o out --stage run --no-sandbox --device gpu0 --until error --timeout 500ms");
  CHECK(run.exitStatus == 3);
  CHECK_THAT(run.standardError, Contains("did not terminate"));
  const std::vector<std::string> launchedSources = splitString(readFile(launchLogPath), "\1");
  CHECK(std::ranges::count_if(launchedSources, [](const std::string& source) {
          return !source.contains("clz") && !source.contains("harmless");
        }) == 1);
  CHECK_THAT(launchedSources.back(), !Contains("clz") && !Contains("harmless"));
  CHECK_THAT(workspace.readReducedSource(), Contains("clz"));
}

} // namespace clreduce::test
