// Hoists a conditional operator out of an argument of a built-in function call. This preserves semantics if the other
// arguments have no side effects and the call is not a collective operation that all work-items must reach.
//   Before: printf("%s", c ? "a" : "b")
//   After:  c ? printf("%s", "a") : printf("%s", "b")
#include "passes/workarounds/safety.h"

#include <llvm/Support/Regex.h>

namespace clreduce::pass {

using namespace clang;

void hoistConditionalOperator(const AstIndex& index, EditCollector& edits) {
  const TokenStream& code = index.code;
  for (const auto* call : index.getNodes<CallExpr>()) {
    const FunctionDecl* callee = call->getDirectCallee();
    if (!isBuiltInCall(index, call) || !isEvaluatedAtRunTime(index, call) ||
        llvm::Regex("barrier|group|fence|^__").match(callee->getName()))
      continue;
    for (const Expr* argument : call->arguments()) {
      const auto* conditional = dyn_cast<ConditionalOperator>(argument->IgnoreParenImpCasts());
      // The condition is now evaluated before the other arguments, so its side effects must not change their values.
      const auto canReorder = [&](const Expr* otherArgument) {
        return otherArgument == argument ||
               (isPure(index, otherArgument) && (isPure(index, argument) || otherArgument->isEvaluatable(index.ast))) ||
               llvm::Regex("^(get_default_queue|ndrange_[123]D) *\\([0-9, ]*\\)$")
                   .match(code.copyText(index.getSpan(otherArgument)).bytes);
      };
      // Arithmetic and vector operands would be converted differently, which could select a different overload.
      if (conditional == nullptr || conditional->getType()->isArithmeticType() ||
          conditional->getType()->isVectorType() || !llvm::all_of(call->arguments(), canReorder))
        continue;
      // A null pointer constant would be passed as an integer.
      const auto isInteger = [](const Expr* value) { return value->IgnoreParenImpCasts()->getType()->isIntegerType(); };
      if (isInteger(conditional->getTrueExpr()) || isInteger(conditional->getFalseExpr())) continue;
      const auto copyCallWithArgument = [&](const Expr* value) {
        return code.copyText(index.getSpan(call), {{index.getSpan(argument), copyExpression(index, value, argument)}});
      };
      const Text replacement = code.copyText(index.getSpan(conditional->getCond())) + " ? " +
                               copyCallWithArgument(conditional->getTrueExpr()) + " : " +
                               copyCallWithArgument(conditional->getFalseExpr());
      edits.add(
          EditBuilder(code)
              .replace(index.getSpan(call), isUsedAsStatement(index, call) ? replacement : "(" + replacement + ")")
              .addDependency(Dependency::Kind::Expression, index.getSpan(call)),
          makeRewriteKey(0, callee->getName()));
    }
  }
}

} // namespace clreduce::pass
