// Generates findings.md: the source lines, constants and build options of the user's program that cause the failure.
//
// The analyses of build options, of workaround rewrites and of the failure's causes run as concurrent tasks. Each fills
// its own members of the result, so the output does not depend on the order in which they finish.
#pragma once

#include "reducer/report/report_context.h"

namespace clreduce {

/// Three stages of one test case, each derived from the previous one. A token has the same ID in each stage that
/// contains it.
struct TokenProvenance {
  const TestCase& input;
  const std::optional<TestCase>& preprocessed;
  const TestCase& reduced; ///< The reduced test case, before renaming and formatting.
  /// False if this run did not derive `input` and `reduced` from the user's files.
  bool isTraceable = true;
};

/// Information that helps the user work around the failure until the vendor fixes it. Every statement is based on test
/// runs.
struct SourceAnalysis {
  struct SourceExcerpt {
    std::string location, text;
    /// The macro that this line defines, if surviving code was expanded from that macro.
    std::string macro;
  };
  struct PassingVariant {
    std::string description, diff;
  };

  /// The source lines that cause the failure, or `std::nullopt` if they are unknown.
  std::optional<std::vector<SourceExcerpt>> sourceLines;
  /// True if the reduced kernel came from other lines, which do not cause the original failure.
  bool hasFailureMoved = false;
  bool hasMoreCauses = false; ///< True if the source still fails without the code at `sourceLines`.
  std::vector<PassingVariant> variants;
  std::vector<std::string> thresholds;
  std::vector<std::string> effectiveOptionChanges, ineffectiveOptionChanges;
  bool isSpirvModule = false; ///< True if the input is a SPIR-V module, which has no source to rewrite.
  /// The phrase that describes a passing run, such as "builds" or "runs correctly".
  std::string successPhrase;

  /// Returns the contents of findings.md.
  std::string renderMarkdown() const;
  /// Returns the main findings as lines for the terminal summary.
  std::vector<std::string> getSummaryLines() const;
};

/// Tests variants of `provenance.input` and of the reduced test case of `context`, and returns the analysis.
/// `searchConfig` is the configuration under which `provenance.reduced` was found.
SourceAnalysis analyzeSource(const ReportContext& context, const TestConfig& searchConfig,
                             const TokenProvenance& provenance);

} // namespace clreduce
