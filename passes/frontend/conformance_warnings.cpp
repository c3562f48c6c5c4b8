#include "passes/frontend/conformance_warnings.h"

#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"
#include "passes/frontend/printf_calls.h"
#include "passes/frontend/translation_unit.h"

namespace clreduce {

using namespace clang;

namespace {

const std::vector<std::string> pedanticWarnings =
    splitString("-Wpedantic -Wno-strict-prototypes -Wno-newline-eof -Wgnu -Wformat "
                "-Wno-format-zero-length -Wreturn-type -Wuninitialized",
                " ");

/// Adds to `warnings` the conformance problems in `index` for which Clang has no diagnostic.
void addAstConformanceWarnings(const AstIndex& index, std::set<ConformanceWarning>& warnings) {
  using Kind = ConformanceWarning::Kind;
  for (const FunctionDecl* function : getFunctionDefinitions(index)) {
    const auto isRecursiveUse = [&](const Stmt* use) {
      return index.getEnclosingFunction(use) != nullptr &&
             callsTransitively(index, function, index.getEnclosingFunction(use));
    };
    if (llvm::any_of(index.getUses(function), isRecursiveUse))
      warnings.insert({function->getNameAsString() + " is recursive, which OpenCL C forbids", Kind::Recursion});
  }
  if (!index.getNodes<AsmStmt>().empty())
    warnings.insert({"inline assembly is not part of OpenCL C", Kind::InlineAssembly});
  const auto jumps = index.getNodes<GotoStmt>();
  const auto isBackwardJump = [&](const GotoStmt* jump) {
    return index.getSpan(jump->getLabel()->getStmt()).first < index.getSpan(jump).first;
  };
  if (jumps.size() > 1 && llvm::any_of(jumps, isBackwardJump))
    warnings.insert(
        {"the goto statements may create irreducible control flow, for which support is implementation-defined",
         Kind::IrreducibleControlFlow});
  for (const PrintfViolation violation : findPrintfViolations(index.ast))
    warnings.insert({violation == PrintfViolation::NonLiteralFormat
                         ? "printf's format is not a literal"
                         : "printf's %s takes only a literal string in OpenCL C",
                     Kind::NonLiteralPrintfArgument});
}

} // namespace

std::vector<ConformanceWarning> findConformanceWarnings(const TokenStream& code, const Dialect& dialect) {
  std::set<ConformanceWarning> warnings;
  for (const TestCase::Part& unit : code.getTestCase().getUnits()) {
    TranslationUnit translationUnit(code.getTestCase(), dialect, {unit.name, pedanticWarnings});
    for (const TranslationUnit::Message& message : translationUnit.getMessages())
      warnings.insert({message.text, ConformanceWarning::Kind::ClangWarning});
    addAstConformanceWarnings(AstIndex(code, translationUnit), warnings);
  }
  return {warnings.begin(), warnings.end()};
}

} // namespace clreduce
