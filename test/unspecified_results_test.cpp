// Tests against false positives: outputs that OpenCL leaves unspecified are excluded from the comparison, and all other
// outputs are still compared.
#include "test/support/support.h"

#include <boost/algorithm/string.hpp>
#include <boost/regex.hpp>

namespace clreduce::test {
namespace {

/// Returns `code` if it is a complete kernel, and otherwise a kernel with `code` as its body.
std::string wrapInKernel(const std::string& code) {
  if (code.contains("kernel")) return code;
  return "kernel void k(global const float *a, global const int *m, global int *o, global float *f, global int *c, "
         "int n) {\nsize_t i = get_global_id(0);\n" +
         code + "}\n";
}

ShellResult runWrongResultCheck(const TemporaryWorkingDirectory& workspace, const std::string& code,
                                const std::string& flags = "") {
  writeFile("k.cl", wrapInKernel(code));
  const bool hasCounters = !code.contains("kernel");
  return workspace.runShell("clreduce check k.cl --until wrong " + flags +
                            (hasCounters ? " --arg 'c=<size=4096 fill=0>'" : ""));
}

/// Checks that `run` has the `outcome` and the `reason` that are described at the top of unspecified_results.cl.
void checkExpectedOutcome(const ShellResult& run, const std::string& outcome, const std::string& reason) {
  CHECK(run.exitStatus == 1);
  if (outcome == "undefined") {
    CHECK_THAT(run.standardError, Contains("behaviour is undefined") && Contains(reason));
  } else if (outcome != "unspecified") {
    CHECK_THAT(run.standardOutput, StartsWith("kind: " + outcome));
    CHECK_THAT(run.standardError, Contains(reason));
  } else if (run.standardError.contains(
                 "agrees with Oclgrind.")) { // The unspecified values equal those of the reference.
    CHECK_THAT(run.standardOutput, StartsWith("kind: pass"));
  } else {
    // The result is inconclusive if every output that the kernel writes is excluded.
    CHECK_THAT(run.standardOutput, StartsWith("kind: pass") || StartsWith("kind: inconclusive"));
    CHECK_THAT(run.standardError, Contains("depend on " + reason) || Contains("depends on " + reason));
  }
}

/// Checks the outcome of the kernels of unspecified_results.cl on `device`. Tests only the kernels whose index modulo
/// `stride` is `firstIndex`.
void checkUnspecifiedKernels(const std::string& device, size_t firstIndex, size_t stride) {
  const TemporaryWorkingDirectory workspace;
  const std::string fixtureText = readFile(SOURCE_DIR "/test/kernels/unspecified_results.cl");
  const boost::regex sectionPattern(R"(^//// (\S+)([^\n]*)\n// (\w+): ([^\n]+)\n(.*?)(?=^////|\z))");
  size_t count = 0;
  for (boost::sregex_iterator match(fixtureText.begin(), fixtureText.end(), sectionPattern), end; match != end;
       ++match, ++count) {
    if (count % stride != firstIndex) continue;
    const ShellResult run = runWrongResultCheck(workspace, match->str(5), match->str(2) + " --device " + device);
    INFO(match->str(1) << "\n" << run.standardOutput << run.standardError);
    checkExpectedOutcome(run, match->str(3), match->str(4));
  }
  CHECK(count > 60);
}

} // namespace

TEST_CASE("kernels with unspecified outputs have the expected outcome: even-numbered kernels on PoCL") {
  checkUnspecifiedKernels("pocl", 0, 2);
}

TEST_CASE("kernels with unspecified outputs have the expected outcome: odd-numbered kernels on rusticl") {
  checkUnspecifiedKernels("rusticl", 1, 2);
}

TEST_CASE("kernels with unspecified outputs have the expected outcome: all kernels on PoCL and rusticl",
          "[.][all unspecified]") {
  checkUnspecifiedKernels(GENERATE("pocl", "rusticl"), 0, 1);
}

TEST_CASE("a wrong value is detected next to unspecified values, which are reported as excluded") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(popcount ?\(7\))");
  const auto [code, flags, expectedExclusion] = GENERATE(table<std::string, std::string, std::string>({
      {"o[1 + atomic_inc(c)] = i;", "", "of o, which depend on the order of work-items"},
      {"o[1 + i] = get_local_id(0);", "--local 0", "of o, which depend on the local size"},
      {"o[1 + i] = (ulong)m;", "", "of o, which depend on addresses"},
      {"f[i] = sin(a[i]) > sin(a[i] + 0) ? 1 : 2;", "", "of f, which depend on rounding"},
  }));
  const ShellResult run = runWrongResultCheck(workspace, code + " if (i == 0) o[0] = popcount(7);", flags);
  INFO(run.standardError);
  CHECK_THAT(run.standardOutput, Contains("o[0] is 0, expected 3\nleft out: ") && Contains(expectedExclusion));
}

TEST_CASE("the default tolerance detects an error in values of small magnitude") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", "1e-12f");
  CHECK_THAT(runWrongResultCheck(workspace, "f[i] = sin(a[i]) * 1e-9f + 1e-12f;").standardOutput,
             Contains("kind: wrong"));
}

TEST_CASE("UB instrumentation and reference variations exclude no output of well-defined code") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(popcount ?\(7\))");
  const std::string code = GENERATE(
      "int j = i; o[j++] += 2; j = i; ((global int4 *)c)[j++].y *= 3; j = i; f[j++] *= 0.5f; j = i; ++o[j++]; j = i; "
      "o[j++] += 1.5f;",
      "int3 v = vload3(i, m); int4 w = 1; w[m[i] & 3] = 2; o[i] = v.hi.x + as_int4(v).z + w[i & 3] + *(global const "
      "uint *)m;",
      "union { float real; int bits; } u = {a[i]}; o[i] = u.bits + ((global const uchar *)a)[3] + (m + 5 > m) + (&m[3] "
      "- m);",
      "global int *restrict p = o + 2 * i; global int *restrict q = o + 2 * i + 1; *p = 1; q[0] = m[i]; f[i] = *p;",
      "float4 v = normalize((float4)(a[i])); f[i] =  dot(v, v) + mix(v, -v, 0.25f).y + "
      "cross(v, v.wzyx).x + length(v) + clamp(v, 0.0f, 1.0f).z ; o[i] = (v > 0.1f).x + convert_int4_rte(v * 3.3f).x ;",
      "o[i] = *(global const int *)((ulong)m + 4 * i) + ((ulong)(m + 3) - (ulong)m) + ((ulong)m & 3) + mad24(m[i], 3, "
      "1);",
      "double d = a[i]; d *= 1.1; f[i] = exp(d) / 3;");
  const ShellResult run = runWrongResultCheck(workspace, code + " if (i == 0) c[1000] = popcount(7);");
  INFO(code << "\n" << run.standardError);
  CHECK_THAT(run.standardOutput, Contains("c[1000] is 0, expected 3") && !Contains("left out"));
}

TEST_CASE("a reduction does not introduce a dependence on unspecified behavior") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(\bclz ?\([^;]*\))");
  workspace.runReduction("kernel void k(global int *o) { o[get_global_id(0)] = clz(get_local_size(0) > 0); }",
                         "--until wrong --global 8 --local 0");
  CHECK(workspace.readResultJson()["failure"]["kind"] == "wrong");
  CHECK_THAT(workspace.readReducedSource(), Contains("clz") && !Contains("get_local_size"));
}

TEST_CASE("a large argument buffer is reduced to the values that the failure requires") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(\bclz ?\([^;]*\))");
  std::string values;
  for (unsigned index = 0; index < 100'000; ++index) values += fmt::format(" {}", index * 7919 % 1009 + 1);
  writeFile("k.cl", "kernel void k(global int *o, global const int *in) { if (in[90000]) *o = clz(1); }");
  writeFile("k.sim", "k.cl\nk\n1 1 1\n1 1 1\n<size=4 fill=0>\n<size=400000>" + values);
  REQUIRE(workspace.runShell("clreduce k.sim -o out --passes arguments --no-report").exitStatus == 0);
  const std::vector<std::string> numbers = splitString(readFile("out/reduced.sim"), " \n");
  CHECK(numbers.size() - static_cast<size_t>(std::ranges::count(numbers, "0")) < 30);
  CHECK(workspace.runShell("clreduce recheck out").standardOutput.contains("the original and the reduced kernel"));
}

} // namespace clreduce::test
