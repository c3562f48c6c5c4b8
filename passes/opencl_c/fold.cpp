// Replaces an integer constant expression with its value (constant folding).
//   Before: 2 * 512
//   After:  1024
#include "passes/frontend/expression_context.h"

#include <llvm/ADT/StringExtras.h>

namespace clreduce::pass {

using namespace clang;

void foldConstant(const AstIndex& index, EditCollector& edits) {
  for (const auto* expression : index.getNodes<Expr>()) {
    const auto* parent = dyn_cast_or_null<Expr>(index.getParent(expression));
    const auto evaluateInteger = [&](const Expr* node) {
      const bool isEvaluatable =
          node != nullptr && !node->containsErrors() && !node->isValueDependent() && node->getType()->isIntegerType();
      return isEvaluatable ? node->getIntegerConstantExpr(index.ast) : std::nullopt;
    };
    if (isa<IntegerLiteral>(expression) || mustBeLvalue(index, expression)) continue;
    const auto value = evaluateInteger(expression);
    if (!value || (evaluateInteger(parent) && evaluateInteger(parent)->isNonNegative()) ||
        !acceptsType(index, expression, index.ast.IntTy))
      continue;
    // The value of a predefined OpenCL macro may differ between devices, so it is not folded.
    if (expression->getBeginLoc().isMacroID() && index.getSpan(expression).size() == 1) continue;
    edits.add(
        EditBuilder(index.code, EditKind::Cleanup).replace(index.getSpan(expression), llvm::toString(*value, 10)));
  }
}

} // namespace clreduce::pass
