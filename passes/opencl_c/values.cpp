// Replaces an expression with the constant 0 or 1 of a compatible type.
//   Before: get_global_id(0)
//   After:  0
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

void replaceWithConstant(const AstIndex& index, EditCollector& edits) {
  for (const auto* expression : index.getNodes<Expr>()) {
    if (isa<IntegerLiteral, FloatingLiteral>(expression->IgnoreParens()) ||
        isa_and_nonnull<ParenExpr>(index.getParent(expression)) || isUsedAsStatement(index, expression) ||
        mustBeLvalue(index, expression) || isFixedOperand(index, expression))
      continue;
    // Try 1 first for a condition. Compilers eliminate the code under a false condition, and that code may cause the
    // failure.
    const bool isCondition = isa_and_nonnull<IfStmt, ForStmt, WhileStmt>(index.getParent(expression));
    for (const int constant : {isCondition ? 1 : 0, isCondition ? 0 : 1})
      if (const auto value = makeReplacementConstant(index, expression, constant))
        edits.add(EditBuilder(index.code).replace(index.getSpan(expression), *value));
  }
}

} // namespace clreduce::pass
