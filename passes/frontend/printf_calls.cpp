#include "passes/frontend/printf_calls.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/Expr.h>
#include <llvm/Support/Regex.h>

namespace clreduce {
namespace {

/// Returns true if `value` is a string literal, or a conditional expression that selects one of several string
/// literals.
bool evaluatesToStringLiteral(const clang::Expr* value) {
  value = value->IgnoreParenCasts();
  if (const auto* conditional = llvm::dyn_cast<clang::ConditionalOperator>(value))
    return evaluatesToStringLiteral(conditional->getTrueExpr()) &&
           evaluatesToStringLiteral(conditional->getFalseExpr());
  return llvm::isa<clang::StringLiteral>(value);
}

std::optional<PrintfViolation> checkPrintfStringArgument(const clang::Expr* argument) {
  const clang::Expr* value = argument->IgnoreParenCasts();
  if (llvm::isa<clang::StringLiteral>(value)) return std::nullopt;
  if (evaluatesToStringLiteral(value)) return PrintfViolation::ConditionalString;
  return value->getType()->isIntegerType() ? PrintfViolation::IntegerString : PrintfViolation::NonLiteralString;
}

struct PrintfCallChecker : clang::DynamicRecursiveASTVisitor {
  PrintfCallChecker() { ShouldVisitTemplateInstantiations = true; }

  bool VisitCallExpr(clang::CallExpr* call) override {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    const bool isPrintf = callee != nullptr && callee->getIdentifier() != nullptr && callee->getName() == "printf";
    if (!isPrintf || call->getNumArgs() == 0) return true;
    const auto* format = llvm::dyn_cast<clang::StringLiteral>(call->getArg(0)->IgnoreParenImpCasts());
    if (format == nullptr) {
      violations.insert(PrintfViolation::NonLiteralFormat);
      return true;
    }
    const std::vector<std::string> conversions = findPrintfConversions(format->getBytes());
    for (unsigned index = 0; index < conversions.size() && index + 1 < call->getNumArgs(); ++index)
      if (conversions[index].ends_with('s'))
        if (const auto violation = checkPrintfStringArgument(call->getArg(index + 1))) violations.insert(*violation);
    return true;
  }

  std::set<PrintfViolation> violations;
};

} // namespace

std::vector<std::string> findPrintfConversions(std::string_view format) {
  static const llvm::Regex conversionPattern("%(%|[-+ #0-9.]*(v[0-9]+)?[hl]*[a-zA-Z])");
  std::vector<std::string> conversions;
  llvm::SmallVector<llvm::StringRef> matches;
  for (llvm::StringRef remainingText = format; conversionPattern.match(remainingText, &matches);
       remainingText = remainingText.substr(matches[0].end() - remainingText.begin()))
    if (matches[0] != "%%") conversions.push_back(matches[0].str());
  return conversions;
}

std::set<PrintfViolation> findPrintfViolations(clang::ASTContext& ast) {
  PrintfCallChecker checker;
  checker.TraverseAST(ast);
  return std::move(checker.violations);
}

} // namespace clreduce
