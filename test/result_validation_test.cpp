// Tests of the comparison of printf output, of inconclusive results, and of the validation of candidates.
#include "passes/frontend/frontend_client.h"
#include "passes/passes.h"
#include "reducer/interestingness/printf_comparator.h"
#include "test/support/support.h"

namespace clreduce::test {
namespace {

/// Returns the delimited printf output of a reference run for `calls`, which are pairs of a call site and its text.
std::string delimitCalls(const std::vector<std::pair<std::string, std::string>>& calls) {
  std::string output;
  for (const auto& [site, text] : calls)
    output += fmt::format("{}{}{}{}", PrintfHeader::start, site, PrintfHeader::end, text);
  return output;
}

PrintfComparison compareWithCalls(const std::vector<std::string>& calls, const std::string& actual) {
  PrintfComparator comparator(joinStrings(calls, ""), true, {});
  std::string delimited;
  for (const std::string& call : calls) delimited += delimitCalls({{"1", call}});
  comparator.setCalls(delimited);
  return comparator.compare(actual);
}

TestCase makeLinkedCase(const std::string& first, const std::string& second) {
  return TestCase(TestCase(first, {}).addSettings(TestCase::encodeSetting("link", "")).getText() +
                  TestCase::encodeFileStart("linked-1.cl") + second);
}

bool isValidCandidate(const TestCase& input, const TestCase& candidate) {
  FrontendClient frontendClient{getTestFrontendPool()};
  const ValidationResult inputValidation = frontendClient.validate(input);
  const ValidationResult candidateValidation = frontendClient.validate(candidate);
  REQUIRE((inputValidation.isErrorFree() && candidateValidation.isErrorFree()));
  return candidateValidation.isValidCandidate(inputValidation, inputValidation);
}

} // namespace

TEST_CASE("printf calls of different work-items may interleave, but their characters may not") {
  const std::vector<std::string> calls{"a=12 ", "b=1.50\n", "a=34 ", "b=2.50\n"};
  const auto isEqual = [&](const std::string& actual) {
    const PrintfComparison comparison = compareWithCalls(calls, actual);
    REQUIRE(comparison.coverage == PrintfComparison::Coverage::Full);
    return comparison.differences.empty();
  };
  CHECK(isEqual("a=34 a=12 b=1.50\nb=2.50\n"));
  CHECK(isEqual("a=34 a=12 b=2.51\nb=1.50\n"));
  CHECK(!isEqual("a=21 a=34 b=1.50\nb=2.50\n"));
  CHECK(!isEqual("a=14 b=1.50\na=32 b=2.50\n"));
  CHECK(!isEqual("a=34 a=12 b=5.20\nb=1.50\n"));
  CHECK(compareWithCalls({"1", "12", "2.5", "3.5"}, "3.52.5121").differences.empty());
  CHECK(!compareWithCalls({"x=12\n", "x=34\n"}, "x=14\nx=32\n").differences.empty());
}

TEST_CASE("the lines of a single work-item are compared in order") {
  CHECK(!PrintfComparator("a\nb\n", false, {}).compare("b\na\n").differences.empty());
}

TEST_CASE("only the printf call sites that vary are excluded") {
  PrintfComparator comparator("ticket 0\nsum 5\n", true, {});
  comparator.setCalls(delimitCalls({{"1", "ticket 0\n"}, {"2", "sum 5\n"}}));
  CHECK(comparator.excludeVaryingSites(delimitCalls({{"1", "ticket 1\n"}, {"2", "sum 5\n"}})));
  CHECK(comparator.compare("sum 5\nticket 7\n").differences.empty());
  CHECK(!comparator.compare("sum 6\nticket 0\n").differences.empty());
}

TEST_CASE("no identifier, comment or address in the output hides a miscompilation") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(popcount ?\(7\))");
  const std::string body = GENERATE("int sub_group_gap = popcount(7); o[get_global_id(0)] = sub_group_gap;",
                                    R"(/* __FILE__ */ printf("%d\n", popcount(7));)",
                                    R"(printf("%p\n", o); printf("%s\n", __FILE__); printf("%d\n", popcount(7));)",
                                    R"(printf("%d%d ", popcount(7), 3 - popcount(7));)");
  writeFile("k.cl", "kernel void k(global int *o) { " + body + " }");
  const ShellResult run = workspace.runShell("clreduce check k.cl --until wrong --global 4");
  INFO(body << "\n" << run.standardError);
  CHECK_THAT(run.standardOutput, Contains("kind: wrong"));
}

TEST_CASE("recheck does not report an inconclusive kernel as fixed") {
  const TemporaryWorkingDirectory workspace;
  const FaultySimulator driver("[]", R"(popcount ?\(7\))");
  workspace.runReduction("kernel void k(global int *o) { *o = popcount(7); }",
                         "--until wrong --global 1 --passes names");
  writeFile("out/original/original.cl", "kernel void k(global int *o) { __asm__(\"\"); *o = 3; }");
  CHECK_THAT(workspace.runShell("clreduce recheck out").standardOutput, Contains("while the original is inconclusive"));
  const ShellResult run = workspace.runShell("CLREDUCE_TEST_DROP=nothing clreduce recheck out");
  CHECK(run.exitStatus == 3);
  CHECK_THAT(run.standardOutput, Contains("0 of 1 fixed"));
}

TEST_CASE("batch detects a failure that occurs only in a new process") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "segv", "when": "clz", "warm": false}])");
  writeFile("k.cl", "kernel void k() { clz(1); }");
  REQUIRE(workspace.runShell("clreduce batch k.cl --passes statements --no-report -o out").exitStatus == 0);
  CHECK(Json::parse(readFile("out/summary.json"))["bugs"].size() == 1);
}

TEST_CASE("a candidate that introduces a printf argument mismatch is invalid") {
  const auto makeCase = [](const std::string& body) { return TestCase("kernel void k(long n) {" + body + "}", {}); };
  const TestCase input = makeCase(R"(printf("%v2d %d", 1, n); printf("%f", 1.0f);)");
  CHECK(isValidCandidate(input, makeCase(R"(printf("%d", n);)")));
  CHECK(!isValidCandidate(input, makeCase(R"(printf("%f", 1);)")));
  CHECK(!isValidCandidate(input, makeCase(R"(printf("%d");)")));
  CHECK(isValidCandidate(input, makeCase(R"(printf("%s", "a");)")));
  CHECK(!isValidCandidate(input, makeCase(R"(printf("%s", (char *)0);)")));
}

TEST_CASE("a candidate that introduces a link error is invalid") {
  const std::string caller = "int f(int a); kernel void k(global int *p) { *p = f(1); }";
  const TestCase input = makeLinkedCase(caller, "int f(int a) { return a; }");
  CHECK(isValidCandidate(input, makeLinkedCase(caller, "int f(int a) { return 0; }")));
  const std::string callee = GENERATE("", "static int f(int a) { return a; }", "inline int f(int a) { return a; }",
                                      "void f(int a) {}", "int f(int a) { return a; } kernel void k(global int *p) {}");
  INFO(callee);
  CHECK(!isValidCandidate(input, makeLinkedCase(caller, callee)));
}

TEST_CASE("a candidate is invalid if it duplicates an inline definition under GNU C89 rules") {
  const std::string first = "inline void f() {} kernel void k() {}";
  CHECK(!isValidCandidate(makeLinkedCase(first, "extern inline void f() {}"), makeLinkedCase(first, "void f() {}")));
}

TEST_CASE("vector accesses become scalar, and arrays are merged with their total size") {
  const auto [pass, source, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"vectors", "void f(global int *p) { vstore4(vload4(1, p + 2), 0, p); }",
       "void f(global int *p) { p[0] = (p + 2)[1]; }"},
      {"vectors", "void f(global int *p, int4 v) { vstore4(v, 0, p); }", "void f(global int *p, int4 v) { *p = v.x; }"},
      {"merge-variables", "void f() { int a[4]; char b[9]; b[1] = a[0]; }", "void f() { int a[7]; a[1] = a[0]; }"},
      {"merge-variables", "struct S { int a[2], b[3]; }; int f(struct S s) { return s.b[0]; }",
       "struct S { int a[5]; }; int f(struct S s) { return s.a[0]; }"},
  }));
  FrontendClient frontendClient{getTestFrontendPool()};
  const TestCase input(source, {});
  std::vector<std::string> results;
  for (const Edit& edit : frontendClient.runPass(input, frontendClient.validate(input), findPassIndex(pass)).value())
    results.push_back(normalizeTokenSpacing(input.applyPatch(Patch(edit)).getMainSource()));
  INFO(joinStrings(results, "\n"));
  CHECK(std::ranges::contains(results, normalizeTokenSpacing(expected)));
}

} // namespace clreduce::test
