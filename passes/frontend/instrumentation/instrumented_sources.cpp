// Preprocesses a test case, and applies each instrumentation to all its translation units.
#include "passes/frontend/instrumentation/instrumented_sources.h"

#include "common/build_options.h"
#include "passes/frontend/call_graph.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/preprocessed_source.h"
#include "passes/frontend/translation_unit.h"

#include <list>

namespace clreduce {
namespace {

using namespace clang;

/// The warnings that prove undefined behaviour. Warnings about possible UB are omitted, since the run-time checks
/// detect that UB.
const std::vector<std::string> undefinedBehaviorWarnings =
    splitString("-Wdivision-by-zero -Winteger-overflow -Warray-bounds -Wunsequenced -Wnull-dereference -Wuninitialized "
                "-Wno-sometimes-uninitialized "
                "-Wformat-insufficient-args -Wformat-invalid-specifier -Winfinite-recursion -Wreturn-stack-address",
                " ");

/// Adds the suffix `f` to literals of type float, since Oclgrind ignores -cl-single-precision-constant.
void addFloatSuffixes(Instrumenter& instrumenter) {
  for (const auto* literal : instrumenter.index.getNodes<FloatingLiteral>())
    if (const Span span = instrumenter.index.getSpan(literal);
        literal->getType()->isSpecificBuiltinType(BuiltinType::Float) &&
        instrumenter.index.code.hasKind(span.first, TokenKind::Number) &&
        std::tolower(instrumenter.index.code[span.first].back()) != 'f')
      instrumenter.replaceToken(span, std::string(instrumenter.index.code[span.first]) + "f");
}

/// Recomputes mad_sat for long operands. Oclgrind 21.10 saturates the result even if a negative product is
/// representable.
void workAroundMadSatBug(Instrumenter& instrumenter) {
  for (const auto* call : instrumenter.index.getNodes<CallExpr>())
    if (getCalledBuiltInName(instrumenter.index, call) == "mad_sat" &&
        getComponentType(call->getType())->isSpecificBuiltinType(BuiltinType::Long))
      instrumenter.wrapBuiltInCall(
          call, "",
          emitComponentLoop(call->getType(), getCallArgumentTypes(call),
                            "const ulong low = (ulong)$a * $b + $c; const long high = mul_hi($a, $b) + (low < "
                            "(ulong)$c) + ($c >> 63);"
                            "$r = high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;"));
}

/// Wraps the remaining calls for which `hasScalarArgumentForVector` is true, so that their scalars become vectors.
void splatScalarArguments(Instrumenter& instrumenter) {
  for (const auto* call : instrumenter.index.getNodes<CallExpr>())
    if (hasScalarArgumentForVector(instrumenter.index, call) &&
        !instrumenter.isReplaced(instrumenter.index.getSpan(call->getCallee())))
      instrumenter.wrapBuiltInCall(call, "");
}

void insertAllChecks(Instrumenter& instrumenter) {
  for (const auto insertChecks : {insertTypePunningChecks, insertVectorComponentChecks, insertArithmeticChecks,
                                  insertBuiltInChecks, insertPointerChecks})
    insertChecks(instrumenter);
}

/// A preprocessed test case with an AST for each of its translation units.
class TestCaseInstrumenter {
public:
  TestCaseInstrumenter(const TestCase& testCase, const Dialect& dialect) : preprocessed_(testCase) {
    for (const TestCase::Part& unit : testCase.getUnits()) {
      TranslationUnit& translationUnit = translationUnits_.emplace_back(
          testCase, dialect, TranslationUnit::ParseOptions{unit.name, undefinedBehaviorWarnings});
      isValid = translationUnit.getValidationResult().isErrorFree();
      if (!translationUnit.getMessages().empty())
        staticDiagnostic =
            translationUnit.getMessages().front().location + ": " + translationUnit.getMessages().front().text;
      if (!isValid) {
        staticDiagnostic = translationUnit.getValidationResult().firstError;
        return;
      }
      indexes_.emplace_back(preprocessed_, translationUnit);
    }
  }

  /// Applies `instrument` to each unit, and returns the test case's text. Returns std::nullopt if `instrument` changes
  /// nothing, unless `allowsUnchanged` is true. If `delimitsPrintf` is true, also adds the printf headers.
  std::optional<std::string> applyInstrumentation(void (*instrument)(Instrumenter&), bool allowsUnchanged = false,
                                                  bool delimitsPrintf = false) {
    EditBuilder builder(preprocessed_);
    auto index = indexes_.begin();
    for (const TestCase::Part& unit : preprocessed_.getTestCase().getUnits()) {
      Instrumenter instrumenter(*index++, fmt::format("clreduce_{}_", unit.begin));
      instrument(instrumenter);
      allowsUnchanged = allowsUnchanged || !instrumenter.isEmpty();
      if (!instrumenter.staticUbDiagnostic.empty()) staticDiagnostic = instrumenter.staticUbDiagnostic;
      if (delimitsPrintf) delimitPrintfCalls(instrumenter);
      addFloatSuffixes(instrumenter);
      workAroundMadSatBug(instrumenter);
      splatScalarArguments(instrumenter);
      instrumenter.emitEdits(builder, unit);
    }
    return allowsUnchanged ? std::optional(preprocessed_.getTestCase().applyPatch(Patch(*builder.build())).getText())
                           : std::nullopt;
  }

  /// Returns true if the launched kernel may call a built-in function whose name matches the regex `namePattern`.
  bool callsBuiltIn(const std::string& namePattern) const {
    const auto launches = preprocessed_.getTestCase().getSettings("launch");
    // The call graph of one unit does not show which functions another unit calls.
    const bool isRootKnown = launches.size() == 1 && indexes_.size() == 1;
    for (const AstIndex& index : indexes_) {
      const auto hasMatchingName = [&](const CallExpr* call) {
        return matchesNamePattern(getCalledBuiltInName(index, call), namePattern);
      };
      for (const auto* function : index.getNodes<FunctionDecl>()) {
        const bool isRoot = !isRootKnown || function->getNameAsString() == splitSetting(launches.front()).first;
        if (isRoot && llvm::any_of(findReachableCalls(function), hasMatchingName)) return true;
      }
    }
    return false;
  }

  bool isValid = false;
  std::string staticDiagnostic;

private:
  TokenStream preprocessed_;
  std::list<TranslationUnit> translationUnits_;
  std::list<AstIndex> indexes_;
};

/// Returns the test case with different values for the macros that vary between builds, such as `__FILE__`. Returns
/// std::nullopt if the test case does not use these macros, or does not compile with the new values.
std::optional<std::string> varyPredefinedMacros(const PreprocessedSource& source, const Dialect& dialect) {
  const TestCase& testCase = source.code.getTestCase();
  std::string options;
  for (const char* macro :
       {"__FILE__", "__FILE_NAME__", "__BASE_FILE__", "__DATE__", "__TIME__", "__TIMESTAMP__", "__VERSION__"}) {
    const auto mentionsMacro = [&](const auto& header) { return header.text.find(macro) != std::string::npos; };
    if (testCase.getText().contains(macro) || llvm::any_of(source.includes, mentionsMacro))
      options += TestCase::encodeOption(quoteOption(fmt::format(R"(-D{}="another_value_of_this_macro")", macro)));
  }
  if (options.empty()) return std::nullopt;
  const TokenStream tokens(testCase.addSettings(options));
  const PreprocessedSource varied(tokens, dialect, true);
  if (!varied.succeeded) return std::nullopt;
  TestCaseInstrumenter preprocessed(tokens.getTestCase().applyPatch(Patch(*varied.createFlattenEdit(true).build())),
                                    dialect);
  return preprocessed.isValid ? preprocessed.applyInstrumentation([](Instrumenter&) {}, true, true) : std::nullopt;
}

} // namespace

InstrumentedSources instrumentTestCase(const TokenStream& tokens, const Dialect& dialect) {
  const PreprocessedSource source(tokens, dialect, true);
  if (!source.succeeded) return {};
  TestCaseInstrumenter preprocessed(tokens.getTestCase().applyPatch(Patch(*source.createFlattenEdit(true).build())),
                                    dialect);
  InstrumentedSources result;
  if (preprocessed.isValid) {
    result.uncheckedText = *preprocessed.applyInstrumentation([](Instrumenter&) {}, true);
    result.checkedText = *preprocessed.applyInstrumentation(insertAllChecks, true);
    result.printfDelimitedText = preprocessed.applyInstrumentation(delimitPrintfCalls).value_or("");
    result.readsImages = preprocessed.callsBuiltIn("read_image.*");
    for (const auto& [nondeterminism, applyVariant, runCount] :
         {std::tuple{NondeterminismSource::WorkItemOrder, &varyWorkItemOrder, workItemOrderRunCount},
          {NondeterminismSource::WorkItemOrder, &varyInterleaving, interleavingRunCount},
          {NondeterminismSource::Addresses, &varyAddresses, addressRunCount},
          {NondeterminismSource::Rounding, &varyRounding, roundingRunCount}})
      if (auto text = preprocessed.applyInstrumentation(applyVariant, false, true))
        result.variants.push_back({nondeterminism, std::move(*text), runCount});
    if (auto text = varyPredefinedMacros(source, dialect))
      result.variants.push_back({NondeterminismSource::PredefinedMacros, std::move(*text), 1});
    if (preprocessed.callsBuiltIn(".*sub_group.*")) result.variants.push_back({NondeterminismSource::SubGroups, "", 0});
  }
  result.staticUbDiagnostic = preprocessed.staticDiagnostic;
  return result;
}

} // namespace clreduce
