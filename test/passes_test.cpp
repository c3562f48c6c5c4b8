// Tests of the reduction passes: their fixtures, and the validity of their edits on real kernels and SPIR-V modules.
#include "common/build_options.h"
#include "passes/frontend/frontend_client.h"
#include "reducer/input/input.h"
#include "test/support/support.h"

#include <random>

namespace clreduce::test {
namespace {

/// Returns the test cases in the fixture at `path`: the input, then one expected result after each `//// becomes` line.
/// Each test case may start with `//// options ...`, and with settings such as `//// launch ...`.
std::vector<TestCase> readFixture(const fs::path& path) {
  std::vector<TestCase> cases;
  const std::string text = readFile(path);
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find("//// becomes\n", begin), text.size());
    std::string source = text.substr(begin, end - begin);
    std::string settings;
    std::vector<std::string> options;
    for (; source.starts_with("//// "); source.erase(0, source.find('\n') + 1)) {
      const size_t space = source.find(' ', 5);
      const std::string value = source.substr(space + 1, source.find('\n') - space - 1);
      if (source.starts_with("//// options "))
        options = splitOptions(value);
      else
        settings += TestCase::encodeSetting(source.substr(5, space - 5), value);
    }
    cases.push_back(TestCase(source, options).addSettings(settings));
    begin = end + 13;
  }
  return cases;
}

std::string formatTestCase(const TestCase& testCase) {
  std::string text;
  for (uint32_t token = 0; token + 1 < testCase.getParts().front().tokens.first; ++token)
    text.append(testCase.getSpelling(token)) += ' ';
  return text + "| " + normalizeTokenSpacing(testCase.getMainSource());
}

struct EditCounts {
  size_t triedCount = 0, validCount = 0;
};

/// Applies up to `editsPerPass` random edits of each pass to the kernel at `path`, built with `options`, and to two
/// successively smaller versions of it. Adds the numbers of tried and valid edits to `countsByPass`.
void applySampledEdits(const fs::path& path, const std::vector<std::string>& options,
                       std::map<uint16_t, EditCounts>& countsByPass, size_t editsPerPass = 4) {
  FrontendClient frontendClient{getTestFrontendPool()};
  std::mt19937 generator(1); // A fixed seed makes the test reproducible.
  TestCase current = readTestCaseFile(path, options);
  const ValidationResult input = frontendClient.validate(current);
  for (int iteration = 0; iteration < 3 && input.isErrorFree(); ++iteration) {
    Patch reductionPatch;
    for (uint16_t pass = 0; pass < getAllPasses().size(); ++pass) {
      std::vector<Edit> edits = frontendClient.runPass(current, input, pass).value();
      std::ranges::shuffle(edits, generator);
      edits.resize(std::min(edits.size(), editsPerPass));
      for (const Edit& edit : edits) {
        const TestCase candidate = frontendClient.applyPatch(current, Patch(edit));
        const ValidationResult validation = frontendClient.validate(candidate);
        const bool isValid = validation.isValidCandidate(input, input);
        countsByPass[pass] = {countsByPass[pass].triedCount + 1, countsByPass[pass].validCount + (isValid ? 1 : 0)};
        if (!isValid && getAllPasses()[pass].group < PassGroup::LinesAndBrackets &&
            std::getenv("SHOW_INVALID") != nullptr)
          fmt::print("{} in {}: {}\n", getAllPasses()[pass].name, path.filename().string(), validation.firstError);
        // Repairing a SPIR-V module can add as much as the edit removes. The search discards such candidates.
        if (requiresSizeDecrease(getAllPasses()[pass].group) && current.getLanguage().isSourceCode)
          CHECK((candidate.computeSize() < current.computeSize()));
        const auto reductionPassNames = iteration == 0 ? std::vector<std::string>{"flatten", "spirv-variables"}
                                                       : std::vector<std::string>{"statements", "spirv-blocks"};
        if (isValid && std::ranges::contains(reductionPassNames, getAllPasses()[pass].name) &&
            reductionPatch.getReplacements().empty())
          reductionPatch.add(edit);
      }
    }
    current = frontendClient.applyPatch(current, reductionPatch);
  }
  INFO(path);
  CHECK(frontendClient.getCrashCount() == 0);
}

/// Prints `countsByPass`, and checks that at least 90% of the edits of the AST and SPIR-V passes are valid.
void requireValidEditRate(const std::map<uint16_t, EditCounts>& countsByPass) {
  EditCounts structuredTotal;
  for (const auto& [pass, counts] : countsByPass) {
    fmt::print("{:<18}{:>6} of {:>6} valid\n", getAllPasses()[pass].name, counts.validCount, counts.triedCount);
    if (std::holds_alternative<Pass::AstFunction>(getAllPasses()[pass].run) || getAllPasses()[pass].isSpirvPass())
      structuredTotal = {structuredTotal.triedCount + counts.triedCount,
                         structuredTotal.validCount + counts.validCount};
  }
  fmt::print("{:<18}{:>6} of {:>6} valid\n", "total", structuredTotal.validCount, structuredTotal.triedCount);
  REQUIRE(structuredTotal.triedCount > 1000);
  CHECK(structuredTotal.validCount * 10 >= structuredTotal.triedCount * 9);
}

} // namespace

TEST_CASE("each pass produces the results in its fixture") {
  const fs::path previousDirectory = fs::current_path();
  fs::current_path(SOURCE_DIR "/test/fixtures");
  FrontendClient frontendClient{getTestFrontendPool()};
  for (uint16_t pass = 0; pass < getAllPasses().size(); ++pass) {
    if (getAllPasses()[pass].isSpirvPass()) continue;
    const std::vector<TestCase> cases = readFixture(fmt::format("{}.cl", getAllPasses()[pass].name));
    const ValidationResult input = frontendClient.validate(cases.front());
    std::set<uint64_t> fingerprints;
    std::string actualResults;
    for (const bool allowGrowth : {false, getAllPasses()[pass].mayIncreaseSize}) {
      const std::vector<Edit> edits = frontendClient.runPass(cases.front(), input, pass, allowGrowth).value();
      for (const Edit& edit : edits)
        if (const TestCase result = cases.front().applyPatch(Patch(edit));
            fingerprints.insert(result.computeFingerprint()).second)
          actualResults += formatTestCase(result) + "\n";
    }
    INFO(getAllPasses()[pass].name << " produced:\n" << actualResults << input.firstError);
    CHECK(input.isErrorFree());
    CHECK(cases.size() > 1);
    for (const TestCase& expected : std::span(cases).subspan(1)) {
      INFO("missing: " << formatTestCase(expected));
      CHECK(actualResults.contains(formatTestCase(expected) + "\n"));
    }
  }
  fs::current_path(previousDirectory);
}

TEST_CASE("the unreached pass partitions a large library into small valid candidates") {
  std::string source = "int base(int a) { return a; }\n";
  for (int index = 0; index < 2000; ++index) source += fmt::format("int f{}(int a) {{ return base(a); }}\n", index);
  const TestCase library(source + "kernel void k() {}\n", {});
  FrontendClient frontendClient{getTestFrontendPool()};
  std::string retainedSources;
  const std::vector<Edit> edits = frontendClient.runPassWithoutAst(library, "unreached").value();
  for (const Edit& edit : edits) {
    const TestCase part = library.applyPatch(Patch(edit));
    CHECK(part.getTokenCount() < library.getTokenCount() / 4);
    CHECK(frontendClient.validate(part).isValidCandidate(frontendClient.validate(library),
                                                         frontendClient.validate(library)));
    retainedSources += part.getMainSource();
  }
  for (const char* name : {"f0(", "f777(", "f1999("}) CHECK_THAT(retainedSources, Contains(name));
}

TEST_CASE("the literals pass does not edit an assembly constraint") {
  FrontendClient frontendClient{getTestFrontendPool()};
  const TestCase testCase(R"(kernel void k() { __asm__("" : : : "memory"); })", {});
  CHECK(frontendClient.runPassWithoutAst(testCase, "literals").value().empty());
}

TEST_CASE("a frontend failure has a reason, and the next request succeeds") {
  FrontendClient frontendClient{getTestFrontendPool()};
  const TestCase healthy("kernel void k() {}", {});
  REQUIRE(frontendClient.validate(healthy).isErrorFree());
  const auto crash = frontendClient.sendRequest(TestCase("#pragma clang __debug parser_crash\n", {}), KernelsRequest{});
  REQUIRE(!crash.has_value());
  CHECK(crash.error() == FrontendFailure::Crash);
  // Each assertion runs the constant evaluator to its step limit.
  const TestCase slow("constexpr int f(int n) { return n == 0 ? 1 : f(n - 1) + f(n - 1); }\n" +
                          joinStrings(std::vector<std::string>(200, "static_assert(f(30) > 0, \"\");"), "\n"),
                      {"-cl-std=CLC++"});
  const auto timeout = frontendClient.sendRequest(slow, KernelsRequest{}, true);
  REQUIRE(!timeout.has_value());
  CHECK(timeout.error() == FrontendFailure::Timeout);
  CHECK(frontendClient.sendRequest(healthy, KernelsRequest{}).value().size() == 1);
}

TEST_CASE("a response depends on the current settings, and not on earlier requests") {
  FrontendClient frontendClient{getTestFrontendPool()};
  const TestCase testCase("kernel void k(global int *p) { *p = VALUE; }", {});
  CHECK(!frontendClient.validate(testCase).isErrorFree());
  frontendClient.dialect.macros["VALUE"] = "1";
  CHECK(frontendClient.validate(testCase).isErrorFree());
  for (int index = 0; index < 20; ++index) { // The request count exceeds the cache capacity of a frontend server.
    const std::string name = fmt::format("k{}", index % 10);
    const auto kernels = frontendClient.sendRequest(TestCase("kernel void " + name + "() {}", {}), KernelsRequest{});
    CHECK(kernels.value().at(0).name == name);
  }
  CHECK(frontendClient.validate(testCase).isErrorFree());
  CHECK(frontendClient.getCrashCount() == 0);
}

TEST_CASE("a new frontend client reads a changed header again") {
  const TemporaryWorkingDirectory workspace;
  const TestCase testCase("#include \"type.h\"\nkernel void k(global type *p) {}",
                          {"-I" + workspace.directory.string()});
  writeFile("type.h", "typedef int type;");
  CHECK(FrontendClient(getTestFrontendPool()).validate(testCase).isErrorFree());
  writeFile("type.h", "typedef int other;");
  CHECK(!FrontendClient(getTestFrontendPool()).validate(testCase).isErrorFree());
}

TEST_CASE("pruning the preamble changes no validation result") {
  const std::string standard = GENERATE("CL1.2", "CL2.0", "CL3.0", "CLC++");
  FrontendClient frontendClient{getTestFrontendPool()};
  for (const char* body : {"", "float4 v = FLT_MAX; *p = v.xy;", "int4 v = as_int4((float4)(M_PI_F)); *p = v.s0;",
                           "int M_PI;", "int uchar16 = 0; *p = uchar16;", "*p = convert_int2((float2)(0));",
                           "barrier(CLK_LOCAL_MEM_FENCE);", "*p = __OPENCL_C_VERSION__ + __INT_MAX__ + cl_khr_fp64;",
                           "*p = __INT64_C(1);", "p = NULL; half h = 1; double d;", "printf(\"%d\", (size_t)0);",
                           "atomic_work_item_fence(0, memory_order_relaxed, memory_scope_device);", "*p = INT_MA\\\nX;",
                           "*p = missing;", "float c; sincos(1.0f, &c);", "*p = sub_group_reduce_add(1);",
                           "*p = atom_inc(p) + sin(1.0);", "*p = amd_bfe(1, 2u, 3u) + work_group_all(1);"}) {
    const std::string source = fmt::format("kernel void k(global int *p) {{ {} }}\n", body);
    const std::vector<std::string> options{"-cl-std=" + standard};
    const ValidationResult pruned = frontendClient.validate(TestCase(source, options));
    const ValidationResult complete =
        frontendClient.validate(TestCase(source + "#\n", options)); // A preprocessor directive disables pruning.
    INFO(source << standard << ": " << pruned.firstError << " / " << complete.firstError);
    CHECK(pruned.isParsed);
    CHECK((encode(pruned) == encode(complete)));
  }
}

TEST_CASE("a candidate may not add a non-literal printf format or %s argument") {
  FrontendClient frontendClient{getTestFrontendPool()};
  const auto validateCall = [&](const std::string& arguments) {
    return frontendClient.validate(
        TestCase("kernel void k(int n, constant char *s) { printf(" + arguments + "); }", {}));
  };
  const ValidationResult input = validateCall(R"("%s", "a")");
  for (const char* arguments : {R"("%s", n ? "a" : "b")", R"("%d%%s", n)"})
    CHECK(validateCall(arguments).isValidCandidate(input, input));
  for (const char* arguments : {"s, n", R"("%s", s)", R"("%s", 0)", R"("%d%5s", n, (constant char *)0)"})
    CHECK(!validateCall(arguments).isValidCandidate(input, input));
}

TEST_CASE("edits of the example kernels shrink them, never crash the frontend, and are 90% valid") {
  std::map<uint16_t, EditCounts> countsByPass;
  const std::vector<std::string> options{"-I" + (examplesDirectory / "include").string(), "-DTILE=16", "-DBINS=64"};
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(examplesDirectory), {})) {
    if (path.extension() != ".cl") continue;
    applySampledEdits(path, path.stem() == "block_choice" ? std::vector<std::string>{"-cl-std=CL2.0"} : options,
                      countsByPass);
  }
  requireValidEditRate(countsByPass);
}

TEST_CASE("edits of SPIR-V modules never crash the frontend, and are 90% valid") {
  const TemporaryWorkingDirectory workspace;
  std::map<uint16_t, EditCounts> countsByPass;
  for (const char* name :
       {"cg_restart", "heat_grid", "volume_by_value", "peak_stats", "fft_pass", "splat", "stats_reduce"}) {
    for (const char* flags : {"-O0", "-g"}) {
      REQUIRE(workspace
                  .runShell(fmt::format("VERSION=1.2 {0}/scripts/make-module {0}/examples/{1}.cl k.spv {2}", SOURCE_DIR,
                                        name, flags))
                  .exitStatus == 0);
      applySampledEdits("k.spv", {}, countsByPass, 3);
    }
  }
  requireValidEditRate(countsByPass);
}

// Not run by default. Example: KERNELS=/usr/share/ufo:/usr/share/darktable/kernels clreduce-tests "[wide]"
TEST_CASE("edits of the kernels in $KERNELS never crash the frontend, and are 90% valid", "[.wide]") {
  const char* directories = std::getenv("KERNELS");
  REQUIRE(directories != nullptr);
  std::map<uint16_t, EditCounts> countsByPass;
  for (const std::string& directory : splitString(directories, ":"))
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(directory), {}))
      if (path.extension() == ".cl") applySampledEdits(path, {}, countsByPass, 1);
  requireValidEditRate(countsByPass);
}

} // namespace clreduce::test
