// Replaces an expression with a variable that is in scope.
//   Before: int n = 1; f(p[1] + 2);
//   After:  int n = 1; f(n);
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

void replaceWithVariable(const AstIndex& index, EditCollector& edits) {
  // A higher `maxEditsPerExpression` multiplies the edit count. A lower limit misses interesting replacements.
  constexpr int maxEditsPerExpression = 2;
  const auto variables = index.getNodes<VarDecl>();
  for (const auto* expression : index.getNodes<Expr>()) {
    const Span span = index.getSpan(expression);
    if (span.size() < 2 || isValueUnused(index, expression) || isFixedOperand(index, expression) ||
        isa_and_nonnull<ParenExpr>(index.getParent(expression)))
      continue;
    int editCount = 0;
    for (const VarDecl* variable : variables) {
      const QualType type = variable->getType();
      const bool isSafeToUse = !variable->isLocalVarDecl() || variable->hasInit() || type->isAggregateType() ||
                               mustBeLvalue(index, expression);
      const auto replacement = isSafeToUse ? makeVariableReference(index, expression, variable) : std::nullopt;
      if (!replacement) continue;
      edits.add(EditBuilder(index.code, EditKind::Replace).replace(span, *replacement));
      if (++editCount == maxEditsPerExpression) break;
    }
  }
}

} // namespace clreduce::pass
