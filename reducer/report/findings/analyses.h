// The individual analyses from which `analyzeSource` assembles the findings.
#pragma once

#include "reducer/report/findings/source_analysis.h"
#include "reducer/report/findings/variant_tester.h"

namespace clreduce {

/// Returns a map from the index of each code token in `earlier` to the index of the token with the same ID in `later`.
/// `later` must be derived from `earlier`, because two siblings may give the same ID to different new tokens.
std::map<uint32_t, uint32_t> mapSurvivingTokens(const TestCase& earlier, const TestCase& later);
/// Returns false if the token at index `token` of `reducedCase` occurs in every kernel, and so does not locate the
/// failure.
bool isSignificantToken(const TestCase& reducedCase, uint32_t token);

/// The code that makes the original source fail.
struct FailureCauses {
  /// One reduced test case per cause. Their tokens have the same IDs as in the original.
  std::vector<TestCase> reducedCases;
  bool hasFailureMoved = false; ///< True if the result of the main reduction is not among `reducedCases`.
  bool isIncomplete = false;    ///< True if the original still fails with all of these causes removed.
};
/// Returns the code in `provenance.input` that causes the failure of `context`. `searchConfig` is the configuration
/// under which `provenance.reduced` was found.
FailureCauses findFailureCauses(const ReportContext& context, TestConfig searchConfig,
                                const TokenProvenance& provenance);

/// Returns the origin in `provenance.input` of each surviving token, keyed by its index in `provenance.reduced`.
std::map<uint32_t, Origin> findTokenOrigins(FrontendClient& frontend, const TokenProvenance& provenance);
/// Returns the lines of `source` and its headers that `origins` refer to, followed by the macro definitions involved.
/// `input` provides the file names.
std::vector<SourceAnalysis::SourceExcerpt> collectSourceLines(const Input& input, const TestCase& source,
                                                              const std::vector<Origin>& origins);
/// Returns the surviving functions of the SPIR-V module in `provenance`, with source locations if it has line
/// information.
std::vector<SourceAnalysis::SourceExcerpt> collectSurvivingFunctions(FrontendClient& frontend,
                                                                     const TokenProvenance& provenance);
/// Returns up to two semantics-preserving rewrites of `reducedCase` that pass, as determined by `tester`.
std::vector<SourceAnalysis::PassingVariant> findPassingVariants(FrontendClient& frontend, const TestCase& reducedCase,
                                                                VariantTester& tester);
/// Returns, for each integer constant that `origins` refer to, a description of the threshold at which the input starts
/// to fail. `successPhrase` describes a passing run.
std::vector<std::string> findConstantThresholds(FrontendClient& frontend, const TokenProvenance& provenance,
                                                const std::map<uint32_t, Origin>& origins, VariantTester& tester,
                                                const std::string& successPhrase);

} // namespace clreduce
