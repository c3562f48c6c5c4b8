// Differential tests of the workaround passes: each rewrite must preserve the outputs of executable kernels.
#include "common/build_options.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/rewrite_groups.h"
#include "reducer/fix/source_patch.h"
#include "reducer/input/launch.h"
#include "reducer/interestingness/reference_jobs.h"
#include "reducer/reduce/preflight.h"
#include "reducer/scheduler/scheduler.h"
#include "test/support/support.h"

#include <boost/regex.hpp>

#include <random>

namespace clreduce::test {
namespace {

/// Runs each kernel of `file` with a derived launch, and compares the original on Oclgrind with each variant of each
/// rewrite, applied at all sites and at a random half of the sites. Adds the number of successful comparisons for each
/// pass to `counts`. Returns a description of each comparison that was impossible or inconclusive.
std::vector<std::string> compareRewrites(const fs::path& file, std::map<std::string, int>& counts) {
  FrontendClient frontendClient{getTestFrontendPool()};
  Scheduler scheduler({.workerCount = 2});
  SchedulerClient pool(scheduler);
  const TestCase preprocessed = frontendClient.flattenTestCase(readTestCaseFile(file, {}));
  const ValidationResult validation = frontendClient.validate(preprocessed);
  if (!validation.isErrorFree()) return {validation.firstError};
  std::vector<std::string> skippedComparisons;
  std::map<std::pair<uint16_t, uint64_t>, std::vector<Edit>> variants;
  for (const auto& [key, edits] :
       collectRewrites(frontendClient, preprocessed, validation, ReductionOptions{}.getEnabledPasses()))
    std::ranges::copy(edits, std::back_inserter(variants[{key.first, key.second >> Edit::variantShift}]));
  TestConfig config{{createOclgrindTarget(false, true)}, FailureCriterion({}), Stage::Run, {.timeoutSeconds = 10}};
  config.processMode = ProcessMode::Reused;
  config.launchConfig.ubChecker = createOclgrindTarget(true, true);
  config.launchConfig.comparesResults = true;
  config.launchConfig.ubCheckSeconds = 2;
  TestRunner oclgrindRunner(pool, frontendClient, config);
  config.compiler.target = {findTargetByName("pocl").value()}; // Oclgrind cannot run some replacements of built-ins.
  TestRunner poclRunner(pool, frontendClient, config);
  std::mt19937 generator(1); // A fixed seed makes the test reproducible.
  for (const Kernel& kernel : frontendClient.sendRequest(preprocessed, KernelsRequest{}).value()) {
    Settings::Run flags;
    flags.kernel = kernel.name;
    const Launch launch = chooseLaunch({kernel}, {preprocessed}, flags);
    // Disable Oclgrind's optimizer, which miscompiles some kernels.
    const auto makeRunnable = [&](const TestCase& testCase) {
      return addLaunchSettings(testCase.addSettings(TestCase::encodeOption("-cl-opt-disable")), launch);
    };
    const TestCase original = makeRunnable(preprocessed);
    if (const ExecutionResult result = oclgrindRunner.runTestCaseOnce(original); result.kind != OutcomeKind::Pass) {
      skippedComparisons.push_back(fmt::format("{}: {} {}", kernel.name, result.signature, result.output));
      continue;
    }
    std::vector<std::pair<std::string, Task<ExecutionResult>>> runs;
    for (auto [key, edits] : variants)
      for (const size_t editCount : std::set{edits.size(), (edits.size() + 1) / 2}) {
        std::ranges::shuffle(edits, generator);
        const TestCase transformed = applyRewrites(preprocessed, std::span(edits).first(editCount));
        const ValidationResult transformedValidation = frontendClient.validate(transformed);
        INFO(file << " " << getAllPasses()[key.first].name << ": " << transformedValidation.firstError);
        CHECK(transformedValidation.isErrorFree());
        runs.emplace_back(getAllPasses()[key.first].name,
                          (key.first == findPassIndex("built-ins") ? poclRunner : oclgrindRunner)
                              .startRun(makeRunnable(transformed), {.original = &original}));
      }
    for (auto& [name, run] : runs) {
      const ExecutionResult result = run.takeResult();
      INFO(file << " " << kernel.name << " " << name << ": " << result.signature << " " << result.output);
      CHECK(result.kind != OutcomeKind::WrongResult);
      if (result.kind == OutcomeKind::Pass && result.output.starts_with("agrees with Oclgrind"))
        ++counts[name];
      else if (name != "fence") // Oclgrind crashes on inline assembly
        skippedComparisons.push_back(
            fmt::format("{} after {}: {} {}", kernel.name, name, result.signature, result.output));
    }
  }
  return skippedComparisons;
}

} // namespace

TEST_CASE("each workaround pass preserves kernel outputs") {
  std::map<std::string, int> counts;
  const std::vector<std::string> skippedComparisons = compareRewrites(SOURCE_DIR "/test/kernels/healthy.cl", counts);
  // Oclgrind wrongly reports the second result of `sincos` as uninitialized, so the kernel `floats` has no reference.
  REQUIRE(skippedComparisons.size() == 1);
  CHECK_THAT(skippedComparisons.front(), StartsWith("floats: ") && Contains("Uninitialized value"));
  for (const Pass& pass : getAllPasses()) {
    INFO(pass.name);
    // Oclgrind crashes on inline assembly, so there is no reference output for `fence`.
    if (pass.group == PassGroup::Workaround && pass.name != "fence") CHECK(counts[std::string(pass.name)] > 0);
  }
}

TEST_CASE("each workaround pass preserves the code that its negative fixture marks") {
  // Each source is followed by `//// keeps` and text that no edit may change.
  static const boost::regex entry(R"((?://// options ([^\n]*)\n)?(.*?)//// keeps ([^\n]*)\n)");
  FrontendClient frontendClient{getTestFrontendPool()};
  for (const Pass& pass : getAllPasses()) {
    if (pass.group != PassGroup::Workaround) continue;
    const std::string fixture = readFile(fmt::format("{}/test/fixtures/unchanged/{}.cl", SOURCE_DIR, pass.name));
    for (boost::sregex_iterator match(fixture.begin(), fixture.end(), entry), end; match != end; ++match) {
      const TestCase testCase(match->str(2), splitOptions(match->str(1)));
      const ValidationResult validation = frontendClient.validate(testCase);
      INFO(pass.name << ": " << testCase.getMainSource() << validation.firstError);
      CHECK(validation.isErrorFree());
      CHECK_THAT(normalizeTokenSpacing(testCase.getMainSource()), Contains(normalizeTokenSpacing(match->str(3))));
      for (const Edit& edit : frontendClient.runPass(testCase, validation, findPassIndex(pass.name)).value())
        CHECK_THAT(normalizeTokenSpacing(applyRewrites(testCase, std::array{edit}).getMainSource()),
                   Contains(normalizeTokenSpacing(match->str(3))));
    }
  }
  CHECK(frontendClient.getCrashCount() == 0);
}

TEST_CASE("workaround passes preserve the outputs of the kernels in $KERNELS", "[.][wide rewrites]") {
  std::map<std::string, int> counts;
  const char* directories = std::getenv("KERNELS");
  REQUIRE(directories != nullptr);
  for (const std::string& directory : splitString(directories, ":"))
    for (const auto& entry : fs::directory_iterator(directory))
      if (entry.path().extension() == ".cl") CHECK_NOTHROW(compareRewrites(entry, counts));
  for (const auto& [name, count] : counts) fmt::print("{:<12}{} comparisons\n", name, count);
  CHECK(!counts.empty());
}

} // namespace clreduce::test
