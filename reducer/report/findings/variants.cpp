// Finds workaround rewrites that make the reduced test case pass.
#include "passes/frontend/rewrite_groups.h"
#include "reducer/report/findings/analyses.h"
#include "reducer/report/line_diff.h"

namespace clreduce {

std::vector<SourceAnalysis::PassingVariant> findPassingVariants(FrontendClient& frontend, const TestCase& reducedCase,
                                                                VariantTester& tester) {
  constexpr size_t maxVariantCount = 2; // The findings show the preferred workaround and one alternative.
  const ValidationResult validation = frontend.validate(reducedCase);
  const RewriteGroups rewrites =
      collectRewrites(frontend, reducedCase, validation, ReductionOptions{}.getEnabledPasses());
  const std::vector<RewriteGroups::value_type> groups(rewrites.begin(), rewrites.end());
  const auto testRewrite = [&](size_t index) -> std::optional<SourceAnalysis::PassingVariant> {
    const auto& [key, edits] = groups[index];
    const TestCase variant = applyRewrites(reducedCase, edits);
    if (!frontend.validate(variant).isValidCandidate(validation, validation)) return std::nullopt;
    const TestCase formatted = frontend.formatTestCase(variant);
    if (tester.testVariant(formatted) != VariantTester::Status::Passes) return std::nullopt;
    return SourceAnalysis::PassingVariant{fmt::format("you {}", getAllPasses()[key.first].summary),
                                          formatChangedLines(reducedCase.getMainSource(), formatted.getMainSource())};
  };
  std::vector<SourceAnalysis::PassingVariant> variants;
  runInWindow(groups.size(), tester.getTestRunner().getMaxConcurrentRuns(), testRewrite,
              [&](size_t /*index*/, std::optional<SourceAnalysis::PassingVariant> variant) {
                if (variant) variants.push_back(std::move(*variant));
                return variants.size() < maxVariantCount && tester.hasTimeLeft();
              });
  return variants;
}

} // namespace clreduce
