// Verifies that the code that survived the reduction causes the failure of the original source.
//
// A reduction preserves the failure's signature, but not necessarily its location: once `static` or an `if (0)` is
// removed, code that the compiler previously discarded can fail instead of the code that made the original fail. The
// surviving code is therefore replaced by empty blocks in the original. If the failure persists, the remainder of the
// original is reduced again.
#include "passes/frontend/token_stream.h"
#include "passes/frontend/top_level_declarations.h"
#include "passes/passes.h"
#include "reducer/interestingness/cached_interestingness_test.h"
#include "reducer/report/call_graph.h"
#include "reducer/report/findings/analyses.h"
#include "reducer/search/search.h"

namespace clreduce {
namespace {

/// A source of up to this many tokens is searched for further causes after the first is confirmed. Each cause costs a
/// reduction, so a higher value slows the report, and a lower value leaves more causes unreported.
constexpr size_t maxTokensForFurtherCauses = 3000;
/// Bounds the number of reductions. A higher value slows the report, and a lower value leaves more causes unreported.
constexpr unsigned maxReductionCount = 6;

/// Returns the test case of `tokens` with each of `statements` replaced by an empty block.
TestCase clearStatements(const TokenStream& tokens, std::vector<Span> statements) {
  std::ranges::sort(statements, {}, &Span::first);
  Patch patch;
  uint32_t emptiedEnd = 0;
  for (const Span statement : statements) {
    if (statement.first < emptiedEnd) continue;
    patch.add(Replacement{tokens.getToken(statement.first).begin, tokens.getToken(statement.getLastIndex()).end, "{}"});
    emptiedEnd = statement.end;
  }
  return tokens.getTestCase().applyPatch(patch);
}

/// The function bodies and constant branches of a source, classified by whether they survived its reduction.
class SurvivingCode {
public:
  SurvivingCode(const TestCase& source, const TestCase& reducedCase)
      : tokenStream_(source), declarations_(tokenStream_.getTestCase()) {
    for (const auto& [sourceToken, reducedToken] : mapSurvivingTokens(source, reducedCase))
      if (isSignificantToken(reducedCase, reducedToken)) survivingTokens_.insert(sourceToken);
    for (const TopLevelDeclarations::Entry& entry : declarations_.entries) {
      const Span body = getBody(entry);
      if (!body || !containsRetainedToken(entry.span)) continue;
      // The signature of a function with external linkage is always compiled.
      if (!entry.isKernel && (containsRetainedToken(body) || hasInternalLinkage(entry)))
        discardableSpans.push_back(body);
      if (entry.isKernel && containsRetainedToken(body)) kernelBodies.push_back(body);
      if (entry.isKernel) addConstantBranches(body);
    }
  }

  /// Returns the bodies of the functions that neither contain a surviving token nor transitively call a function that
  /// does.
  std::vector<Span> findUnrelatedBodies() const {
    std::set<std::string_view> survivingNames;
    for (const TopLevelDeclarations::Entry& entry : declarations_.entries)
      if (containsRetainedToken(entry.span)) survivingNames.insert(entry.name);
    const auto relatedNames =
        addTransitiveCallers(std::move(survivingNames), tokenStream_.getTestCase(), declarations_);
    std::vector<Span> bodies;
    for (const TopLevelDeclarations::Entry& entry : declarations_.entries)
      if (const Span body = getBody(entry); body && !relatedNames.contains(entry.name)) bodies.push_back(body);
    return bodies;
  }

  bool containsRetainedToken(Span span) const {
    const auto nextSurvivor = survivingTokens_.lower_bound(span.first);
    return nextSurvivor != survivingTokens_.end() && *nextSurvivor < span.end;
  }
  const TokenStream& getTokenStream() const { return tokenStream_; }
  bool hasSeveralBodies() const {
    return std::ranges::count_if(declarations_.entries, [&](const auto& entry) { return bool(getBody(entry)); }) > 1;
  }

  /// The non-kernel functions and constant branches, which the compiler may discard.
  std::vector<Span> discardableSpans;
  std::vector<Span> kernelBodies;

private:
  bool hasInternalLinkage(const TopLevelDeclarations::Entry& entry) const {
    return tokenStream_.findDelimiter(entry.span.first, {"static", "inline", "__inline", "__inline__"}) <
           entry.span.end;
  }

  /// Returns the body of `entry`, or an empty span if `entry` is not a function definition.
  Span getBody(const TopLevelDeclarations::Entry& entry) const {
    const Span body = entry.name.empty()
                          ? Span{}
                          : tokenStream_.getBracketSpan(tokenStream_.findDelimiter(entry.span.first, {"{", ";"}));
    return body && body.end == entry.span.end ? body : Span{};
  }

  /// Returns the block or expression statement that starts at token `first`, or an empty span if there is none.
  Span getSimpleStatement(uint32_t first) const {
    if (tokenStream_[first] == "{") return tokenStream_.getBracketSpan(first);
    const uint32_t last = tokenStream_.findDelimiter(first, {";", "{"});
    return tokenStream_[last] == ";" ? Span{first, last + 1} : Span{};
  }

  void addConstantBranches(Span body) {
    for (uint32_t token = body.first; token < body.end; ++token) {
      Span condition = tokenStream_[token] == "if" ? tokenStream_.getBracketSpan(token + 1) : Span{};
      if (!condition) continue;
      const Span thenBranch = getSimpleStatement(condition.end);
      while (condition && (!tokenStream_.hasKind(condition.first, TokenKind::Word) ||
                           tokenStream_.hasSpelling(condition.first, {"true", "false"})))
        ++condition.first;
      if (condition || !thenBranch) continue;
      const Span elseBranch = tokenStream_[thenBranch.end] == "else" ? getSimpleStatement(thenBranch.end + 1) : Span{};
      for (const Span branch : {thenBranch, elseBranch})
        if (branch && containsRetainedToken(branch)) discardableSpans.push_back(branch);
    }
  }

  TokenStream tokenStream_;
  TopLevelDeclarations declarations_;
  /// The indices in `tokenStream_` of the tokens that survived the reduction.
  std::set<uint32_t> survivingTokens_;
};

/// Reduces `source` without the passes that could make the compiler retain a function that it otherwise discards.
std::optional<TestCase> reducePreservingLinkage(const ReductionOptions& reductionOptions, FrontendClient& frontend,
                                                TestRunner& testRunner, const TestCase& source) {
  std::vector<uint16_t> passes = reductionOptions.getEnabledPasses();
  std::erase_if(passes, [](uint16_t index) {
    const Pass& pass = getAllPasses()[index];
    return pass.group < PassGroup::PartialPreprocess || pass.group > PassGroup::Tokens ||
           index == findPassIndex("linkage") || index == findPassIndex("kernels") || index == findPassIndex("extract");
  });
  std::ranges::stable_sort(passes, {}, [](uint16_t index) { return getAllPasses()[index].group; });
  TestResultCache cache;
  CachedInterestingnessTest predicate(testRunner, cache, 0);
  const SearchOptions options{
      .passes = std::move(passes),
      .inputValidation = reductionOptions.allowInvalid ? std::nullopt : std::optional(frontend.validate(source)),
      .allowsSmallDecrements = false,
      .concurrency = SearchConcurrency::selectConcurrency(testRunner.config.maxInFlight,
                                                          testRunner.config.failureModel->dependsOnResourceLimit())};
  return searchMinimalTestCase(frontend, predicate, options, source);
}

} // namespace

FailureCauses findFailureCauses(const ReportContext& context, TestConfig searchConfig,
                                const TokenProvenance& provenance) {
  using enum VariantTester::Status;
  // The search timeout detects a hang, and bounds a compile that hangs only after the failure is removed. It is not
  // used on a GPU, where a launch that times out would look like a device hang.
  if (!searchConfig.launchConfig.usesGpu)
    searchConfig.userLimits.timeoutSeconds =
        searchConfig.getCandidateLimits(provenance.preprocessed.value_or(provenance.input).getTokenCount())
            .timeoutSeconds;
  VariantTester tester(context, searchConfig, HUGE_VAL);
  TestRunner& testRunner = tester.getTestRunner();
  FailureCauses causes;
  TestCase source = provenance.preprocessed.value_or(provenance.input);
  const bool findsFurtherCauses = source.countCodeTokens() <= maxTokensForFurtherCauses &&
                                  !testRunner.config.failureModel->dependsOnResourceLimit();
  std::optional<TestCase> reducedCase = provenance.reduced;
  for (unsigned reductionCount = 1; reducedCase; ++reductionCount) {
    const SurvivingCode surviving(source, *reducedCase);
    const std::vector<Span>& candidateCauses =
        surviving.discardableSpans.empty() ? surviving.kernelBodies : surviving.discardableSpans;
    const bool needsCheck = !surviving.discardableSpans.empty() || (findsFurtherCauses && surviving.hasSeveralBodies());
    const TestCase remainder = clearStatements(surviving.getTokenStream(), candidateCauses);
    if (candidateCauses.empty() || !needsCheck || remainder.computeFingerprint() == source.computeFingerprint()) {
      causes.reducedCases.push_back(*reducedCase);
      break;
    }
    // Emptying the unrelated functions prevents another cause from masking the effect of `candidateCauses`.
    const auto failsInIsolation = [&] {
      if (surviving.discardableSpans.empty()) return true;
      std::vector<Span> emptied = surviving.findUnrelatedBodies();
      const TestCase isolated = clearStatements(surviving.getTokenStream(), emptied);
      emptied.insert(emptied.end(), candidateCauses.begin(), candidateCauses.end());
      const auto statuses = tester.testVariants({isolated, clearStatements(surviving.getTokenStream(), emptied)});
      return statuses.front() == SameFailure && statuses.back() != SameFailure;
    };
    // A large source compiles faster in isolation. For a small source, one compile of `remainder` usually suffices.
    const bool isConfirmedEarly =
        !findsFurtherCauses && !testRunner.config.failureModel->dependsOnResourceLimit() && failsInIsolation();
    const bool remainderFails = !isConfirmedEarly && tester.testVariant(remainder) == SameFailure;
    const bool isCause =
        !remainderFails ||
        ((findsFurtherCauses || testRunner.config.failureModel->dependsOnResourceLimit()) && failsInIsolation());
    if (isCause) causes.reducedCases.push_back(*reducedCase);
    if (!isCause && reductionCount == 1)
      causes.hasFailureMoved = std::ranges::any_of(
          candidateCauses, [&](Span candidateCause) { return surviving.containsRetainedToken(candidateCause); });
    causes.isIncomplete = remainderFails;
    if (!remainderFails || (isCause && !findsFurtherCauses) || reductionCount == maxReductionCount) break;
    source = remainder;
    reducedCase = reducePreservingLinkage(context.settings, context.frontend, testRunner, source);
    causes.isIncomplete = !reducedCase;
  }
  return causes;
}

} // namespace clreduce
