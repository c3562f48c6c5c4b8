#include "reducer/report/findings/source_analysis.h"

#include "common/build_options.h"
#include "passes/frontend/language.h"
#include "reducer/report/findings/analyses.h"
#include "reducer/report/markdown.h"

namespace clreduce {

namespace {

/// Time budgets of the three analyses. Higher values delay every report, and lower values lose findings.
constexpr double variantBudgetSeconds = 1.2, thresholdBudgetSeconds = 2.5, optionBudgetSeconds = 2;

/// Tests `input` with one build option added or removed at a time, and records in `analysis` which changes avoid the
/// failure.
void testOptionChanges(const TestCase& input, VariantTester& tester, SourceAnalysis& analysis) {
  const std::vector<std::string> inputOptions = input.getOptions();
  const auto removeOption = [&](const std::string& name) {
    Patch patch;
    for (uint32_t token = 0; token < inputOptions.size(); ++token)
      if (inputOptions[token] == name || inputOptions[token].starts_with(name + "="))
        patch.add(Replacement{input.getTokens()[token].begin, input.getTokens()[token].end});
    return input.applyPatch(patch);
  };
  std::vector<std::string> changes;
  std::vector<TestCase> variants;
  const auto addVariantWithOption = [&](const std::string& option) {
    if (std::ranges::count(inputOptions, option) > 0) return;
    changes.push_back("with " + formatCodeSpan(option));
    variants.push_back(removeOption(option.substr(0, option.find('='))).addSettings(TestCase::encodeOption(option)));
  };
  addVariantWithOption("-cl-opt-disable");
  for (const std::string& option : inputOptions) {
    if (isPreprocessorOption(option) || option == "-w") continue;
    changes.push_back("without " + formatCodeSpan(option));
    variants.push_back(removeOption(option));
  }
  for (const char* option : {"-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0", "-cl-fast-relaxed-math"})
    if (input.getLanguage().isSourceCode) addVariantWithOption(option);
  const auto statuses = tester.testVariants(variants);
  for (size_t index = 0; index < variants.size(); ++index) {
    if (statuses[index] == VariantTester::Status::Passes) analysis.effectiveOptionChanges.push_back(changes[index]);
    if (statuses[index] == VariantTester::Status::SameFailure)
      analysis.ineffectiveOptionChanges.push_back(changes[index]);
  }
}

/// Returns the phrase that describes a passing run of the test case of `context`.
std::string getSuccessPhrase(const ReportContext& context) {
  const TestConfig& config = context.testRunner.config;
  if (!config.compiler.target.isCompiler()) return "is not interesting";
  if (context.result.failure.stage != Stage::Run) return "builds";
  return config.launchConfig.comparesResults ? "runs correctly" : "runs";
}

/// Returns a tester for one analysis of `context`. `budgetSeconds` is extended if each run is slow.
VariantTester createVariantTester(const ReportContext& context, double budgetSeconds) {
  constexpr double slowRunFactor = 4;
  const TestConfig& config = context.testRunner.config;
  const bool hasSlowRuns = context.result.failure.stage == Stage::Run || config.failureModel->dependsOnResourceLimit();
  return {context, config, hasSlowRuns ? slowRunFactor * budgetSeconds : budgetSeconds};
}

/// Records in `analysis` the source lines of `causes`, and the thresholds of the constants in the first cause.
void analyzeCauses(const ReportContext& context, const TokenProvenance& provenance, const FailureCauses& causes,
                   SourceAnalysis& analysis) {
  analysis.hasFailureMoved = causes.hasFailureMoved;
  analysis.hasMoreCauses = causes.isIncomplete;
  if (causes.reducedCases.empty()) return;
  const auto getProvenance = [&](const TestCase& reducedCase) {
    return TokenProvenance{provenance.input, provenance.preprocessed, reducedCase};
  };
  const auto originsByCause =
      mapConcurrently(causes.reducedCases, causes.reducedCases.size(), [&](const TestCase& reducedCase) {
        return findTokenOrigins(context.frontend, getProvenance(reducedCase));
      });
  std::vector<Origin> significantOrigins;
  for (size_t causeIndex = 0; causeIndex < originsByCause.size(); ++causeIndex)
    for (const auto& [token, origin] : originsByCause[causeIndex])
      if (isSignificantToken(causes.reducedCases[causeIndex], token)) significantOrigins.push_back(origin);
  analysis.sourceLines = collectSourceLines(context.input, provenance.input, significantOrigins);
  VariantTester tester = createVariantTester(context, thresholdBudgetSeconds);
  analysis.thresholds = findConstantThresholds(context.frontend, getProvenance(causes.reducedCases.front()),
                                               originsByCause.front(), tester, analysis.successPhrase);
}

} // namespace

SourceAnalysis analyzeSource(const ReportContext& context, const TestConfig& searchConfig,
                             const TokenProvenance& provenance) {
  SourceAnalysis analysis;
  analysis.successPhrase = getSuccessPhrase(context);
  analysis.isSpirvModule = !context.result.bestTestCase.getLanguage().isSourceCode;
  const auto optionAnalysis = startTask([&] {
    if (!context.testRunner.config.compiler.target.isCompiler()) return;
    VariantTester tester = createVariantTester(context, optionBudgetSeconds);
    testOptionChanges(provenance.input, tester, analysis);
  });
  const auto rewriteAnalysis = startTask([&] {
    if (analysis.isSpirvModule) return;
    VariantTester tester = createVariantTester(context, variantBudgetSeconds);
    analysis.variants = findPassingVariants(context.frontend, context.result.bestTestCase, tester);
  });
  if (provenance.isTraceable && analysis.isSpirvModule)
    analysis.sourceLines = collectSurvivingFunctions(context.frontend, provenance);
  else if (provenance.isTraceable)
    analyzeCauses(context, provenance, findFailureCauses(context, searchConfig, provenance), analysis);
  optionAnalysis.waitForResult();
  rewriteAnalysis.waitForResult();
  return analysis;
}

std::string SourceAnalysis::renderMarkdown() const {
  std::string text = "# Findings\n\nThis file is private: it quotes your source. Share report/ instead.\n\n## "
                     "Where the ";
  text += isSpirvModule ? "reduced module came from\n\n" : "failure came from\n\n";
  for (const SourceExcerpt& line : sourceLines.value_or(std::vector<SourceExcerpt>{}))
    text +=
        fmt::format("- {}{}: {}\n", formatCodeSpan(line.location),
                    line.macro.empty() ? "" : ", the macro " + formatCodeSpan(line.macro), formatCodeSpan(line.text));
  if (!sourceLines && !hasMoreCauses)
    text += "The location is unknown, because this reduction did not start from your original files.\n";
  if (sourceLines && sourceLines->empty()) text += "Only an empty kernel remains of your source.\n";
  if (hasFailureMoved) text += "\nThe reduced kernel came from other code, without which your source still fails.\n";
  if (hasMoreCauses) text += "\nYour source has a further cause of the same failure, which was not located.\n";
  text += isSpirvModule ? "\n" : "\n## Workarounds for the reduced kernel\n\n";
  for (const PassingVariant& variant : variants)
    text += fmt::format("It {} if {}.\n\n{}", successPhrase, variant.description,
                        variant.diff.empty() ? "" : formatCodeBlock(variant.diff, "diff"));
  if (!isSpirvModule)
    text +=
        variants.empty()
            ? "None was found within the time budget. `clreduce fix`, with the same arguments, searches further.\n\n"
            : "`clreduce fix`, with the same arguments, searches for a patch of your own source.\n\n";
  if (!thresholds.empty())
    text += "## Constants\n\nThese values were tested on your source. Other values may behave differently.\n\n";
  for (const std::string& threshold : thresholds)
    text += fmt::format("- It {}.\n{}", threshold, &threshold == &thresholds.back() ? "\n" : "");
  text += "## Build options\n\n";
  for (const std::string& option : effectiveOptionChanges)
    text += fmt::format("- Your source {} {}.\n", successPhrase, option);
  if (!ineffectiveOptionChanges.empty())
    text += fmt::format("- It still fails {}.\n", joinStrings(ineffectiveOptionChanges, ", "));
  if (effectiveOptionChanges.empty() && ineffectiveOptionChanges.empty())
    text += "No option change was found that avoids the failure.\n";
  return text;
}

std::vector<std::string> SourceAnalysis::getSummaryLines() const {
  constexpr size_t maxSourceLineCount = 5;
  std::vector<std::string> summaryLines;
  for (const SourceExcerpt& line : sourceLines.value_or(std::vector<SourceExcerpt>{}))
    if (summaryLines.size() < maxSourceLineCount)
      summaryLines.push_back(fmt::format("{}: {:.100}", line.location, line.text));
  if (!variants.empty()) summaryLines.push_back(fmt::format("{} if {}", successPhrase, variants.front().description));
  if (!isSpirvModule) summaryLines.emplace_back("for a patch of your source, run clreduce fix with the same arguments");
  summaryLines.insert(summaryLines.end(), thresholds.begin(), thresholds.end());
  if (!effectiveOptionChanges.empty())
    summaryLines.push_back(
        fmt::format("your source {} {}", successPhrase, joinStrings(effectiveOptionChanges, ", or ")));
  return summaryLines;
}

} // namespace clreduce
