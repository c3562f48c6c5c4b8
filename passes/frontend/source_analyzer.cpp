#include "passes/frontend/source_analyzer.h"

#include "passes/frontend/ast_index.h"
#include "passes/frontend/build_conditions.h"
#include "passes/frontend/format.h"
#include "passes/frontend/kernel_signatures.h"
#include "passes/frontend/preamble.h"
#include "passes/frontend/preprocessed_source.h"
#include "passes/frontend/protected_ranges.h"
#include "passes/frontend/translation_unit.h"
#include "passes/passes.h"

#include <list>
#include <ranges>

namespace clreduce {
namespace {

/// Sets `edit.tokensRemoved`. Returns true if `edit` makes `testCase` smaller.
bool measureEdit(Edit& edit, const TestCase& testCase) {
  TestCaseSize removed;
  TestCaseSize added;
  for (const Replacement& replacement : edit.replacements) {
    removed.tokens +=
        testCase.findTokensInRange(replacement.begin, replacement.end).size() + (replacement.removesComma ? 1 : 0);
    if (!replacement.text.bytes.empty())
      for (const Token& token : tokenizeText(replacement.text.bytes))
        added += TestCaseSize::measureToken(replacement.text.bytes, token);
  }
  edit.tokensRemoved = static_cast<int32_t>(removed.tokens - added.tokens);
  if (edit.tokensRemoved != 0) return edit.tokensRemoved > 0;
  for (const Replacement& replacement : edit.replacements)
    for (Span span = testCase.findTokensInRange(replacement.begin, replacement.end); span; ++span.first)
      removed.complexity += TestCaseSize::measureToken(testCase.getText(), testCase.getTokens()[span.first]).complexity;
  return added < removed;
}

class SourceAnalyzer final : public Analyzer {
public:
  SourceAnalyzer(TestCase testCase, FrontendSettings settings)
      : code_(std::move(testCase)), settings_(std::move(settings)) {}

  const TestCase& getTestCase() const override { return code_.getTestCase(); }

  using Analyzer::handleRequest;

  ValidationResult handleRequest(const ValidateRequest& /*request*/) override {
    // The passes require the complete preamble. Above `maxBytesForPrunedPreamble`, parsing the source a second time for
    // the passes costs more time than pruning saves.
    constexpr size_t maxBytesForPrunedPreamble = 4000;
    if (getTestCase().getText().size() <= maxBytesForPrunedPreamble && Preamble::canPruneFor(getTestCase()))
      return TranslationUnit(getTestCase(), settings_.dialect, {.prunesPreamble = true}).getValidationResult();
    parseTranslationUnits();
    return validation_;
  }

  std::vector<Edit> handleRequest(const RunPassRequest& request) override {
    const Pass& pass = getAllPasses()[request.passIndex];
    EditCollector collector;
    std::visit([&](auto function) { callPass(function, request.hasAst, collector); }, pass.run);
    const ProtectedRanges protectedRanges = computeProtectedRanges(request.hasAst);
    std::vector<Edit> edits;
    for (Edit& edit : collector.takeEdits()) {
      edit.passIndex = request.passIndex;
      const bool shrinks = measureEdit(edit, getTestCase()) || !requiresSizeDecrease(pass.group);
      const bool isAllowed =
          // Preprocessing preserves the protection markers.
          pass.group == PassGroup::Preprocess || !protectedRanges.overlapsEdit(edit);
      if (shrinks != request.selectsGrowingEdits && isAllowed) edits.push_back(std::move(edit));
    }
    return edits;
  }

  std::vector<ConformanceWarning> handleRequest(const ConformanceWarningsRequest& /*request*/) override {
    return findConformanceWarnings(code_, settings_.dialect);
  }

  std::string handleRequest(const FormatRequest& /*request*/) override { return formatSources(code_); }

  std::vector<Kernel> handleRequest(const KernelsRequest& /*request*/) override {
    std::vector<Kernel> kernels;
    for (const AstIndex& index : getIndexes()) llvm::append_range(kernels, getKernelSignatures(index));
    return kernels;
  }

  InstrumentedSources handleRequest(const InstrumentRequest& /*request*/) override {
    return instrumentTestCase(code_, settings_.dialect);
  }

  std::vector<std::string> handleRequest(const TestedMacrosRequest& /*request*/) override {
    return getPreprocessedSource().testedMacros | std::ranges::to<std::vector>();
  }

  std::vector<std::string> handleRequest(const IncludedPathsRequest& /*request*/) override {
    std::vector<std::string> paths;
    for (const PreprocessedSource::Include& include : getPreprocessedSource().includes)
      if (!include.path.empty()) paths.push_back(include.unresolvedPath);
    return paths;
  }

  std::vector<std::vector<HeaderLookup>> handleRequest(const HeaderLookupsRequest& /*request*/) override {
    return getPreprocessedSource().units | std::views::transform(&PreprocessedSource::Unit::lookups) |
           std::ranges::to<std::vector>();
  }

  std::vector<std::string> handleRequest(const UnknownProtectedNamesRequest& /*request*/) override {
    const ProtectedRanges protectedRanges = computeProtectedRanges(true);
    std::vector<std::string> names = settings_.protectedNames;
    std::erase_if(names, [&](const std::string& name) { return protectedRanges.hasDeclaration(name); });
    return names;
  }

  BuildConditions handleRequest(const BuildConditionsRequest& request) override {
    return findBuildConditions(code_, settings_.dialect, request.dependencies);
  }

  std::map<uint32_t, Origin> handleRequest(const TokenOriginsRequest& request) override {
    const PreprocessedSource source(code_, settings_.dialect, true);
    const TestCase preprocessed = getTestCase().applyPatch(Patch(*source.createFlattenEdit().build()));
    std::map<uint32_t, Origin> origins;
    auto unit = source.units.begin();
    for (const TestCase::Part& part : preprocessed.getUnits()) {
      for (const uint32_t token : request.tokens) {
        if (!part.tokens.contains(Span::fromToken(token))) continue;
        const auto origin = unit->origins.find(preprocessed.getTokens()[token].begin - part.begin);
        if (origin != unit->origins.end()) origins.emplace(token, origin->second);
      }
      ++unit;
    }
    return origins;
  }

private:
  /// Fills `translationUnits_` and `validation_` on the first call. `validation_` is a copy, so diagnostics that a pass
  /// triggers later do not change it.
  void parseTranslationUnits() {
    if (!translationUnits_.empty()) return;
    for (const TestCase::Part& unit : getTestCase().getUnits()) {
      translationUnits_.emplace_back(getTestCase(), settings_.dialect,
                                     TranslationUnit::ParseOptions{.unitName = unit.name});
      validation_.merge(translationUnits_.back().getValidationResult());
    }
  }

  /// Returns one AstIndex for each translation unit.
  const std::list<AstIndex>& getIndexes() {
    parseTranslationUnits();
    if (indexes_.empty())
      for (TranslationUnit& translationUnit : translationUnits_) indexes_.emplace_back(code_, translationUnit);
    return indexes_;
  }

  const PreprocessedSource& getPreprocessedSource() {
    return preprocessed_ ? *preprocessed_ : preprocessed_.emplace(code_, settings_.dialect);
  }

  ProtectedRanges computeProtectedRanges(bool hasAst) {
    ProtectedRanges protectedRanges(code_);
    if (hasAst && !settings_.protectedNames.empty())
      for (const AstIndex& index : getIndexes()) protectedRanges.addDeclarations(index, settings_.protectedNames);
    return protectedRanges;
  }

  // Each overload calls `function` with the representation that its signature requires, if that representation is
  // available.
  void callPass(Pass::TokenFunction function, bool /*hasAst*/, EditCollector& edits) { function(code_, edits); }
  void callPass(Pass::PreprocessorFunction function, bool /*hasAst*/, EditCollector& edits) {
    if (needsPreprocessor(code_) && getPreprocessedSource().succeeded) function(getPreprocessedSource(), edits);
  }
  void callPass(Pass::AstFunction function, bool hasAst, EditCollector& edits) {
    if (!hasAst) return;
    for (const AstIndex& index : getIndexes()) function(index, edits);
  }
  void callPass(Pass::OptionalAstFunction function, bool hasAst, EditCollector& edits) {
    // With several translation units, no single AST contains all uses of a shared declaration.
    const bool hasSingleAst = hasAst && getIndexes().size() == 1;
    function(code_, hasSingleAst ? &getIndexes().front() : nullptr, settings_.dialect, edits);
  }
  static void callPass(Pass::SpirvFunction /*function*/, bool /*hasAst*/, EditCollector& /*edits*/) {}

  TokenStream code_;
  FrontendSettings settings_;
  std::list<TranslationUnit> translationUnits_;
  ValidationResult validation_;
  std::list<AstIndex> indexes_;
  std::optional<PreprocessedSource> preprocessed_;
};

} // namespace

std::unique_ptr<Analyzer> createSourceAnalyzer(TestCase testCase, const FrontendSettings& settings) {
  return std::make_unique<SourceAnalyzer>(std::move(testCase), settings);
}

} // namespace clreduce
