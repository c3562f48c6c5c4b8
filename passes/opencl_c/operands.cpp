// Replaces an operator, a cast or a call with one of its subexpressions, or removes redundant parentheses.
//   Before: max(a, (int)b)
//   After:  a
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// The maximum depth of a replacement operand. A higher limit produces many redundant edits. A lower limit misses
/// compatible operands below incompatible operands.
constexpr int maxOperandDepth = 4;

/// Adds edits that replace `target` with each of the nearest compatible descendants of `node`. `depth` is the depth of
/// the children of `node` in the replaced expression.
void addOperandEdits(const AstIndex& index, const Expr* target, const Stmt* node, int depth, EditCollector& edits) {
  for (const Stmt* child : index.getChildren(node)) {
    const auto* operand = dyn_cast<Expr>(child);
    if (operand == nullptr || index.getEnclosingDecl(operand) != index.getEnclosingDecl(target)) continue;
    const bool isCompatible =
        !isa<InitListExpr, DesignatedInitExpr, ParenListExpr>(operand) && !operand->getType()->isFunctionType() &&
        !operand->hasPlaceholderType() && acceptsType(index, target, operand->getType()) &&
        (!mustBeLvalue(index, target) || operand->isModifiableLvalue(index.ast) == Expr::MLV_Valid);
    const bool requiresParentheses = needsParentheses(index, operand, target);
    const Span targetSpan = index.getSpan(target);
    const Span operandSpan = index.getSpan(operand);
    if (isCompatible && !requiresParentheses)
      edits.add(EditBuilder(index.code).removeSurroundingTokens(targetSpan, operandSpan));
    else if (isCompatible && operandSpan && targetSpan.first < operandSpan.first && operandSpan.end < targetSpan.end)
      edits.add(EditBuilder(index.code)
                    .replace({targetSpan.first, operandSpan.first}, "(")
                    .replace({operandSpan.end, targetSpan.end}, ")"));
    // Descending below a compatible operand lets one edit skip an uninteresting intermediate candidate.
    if (depth < maxOperandDepth && (!isCompatible || depth == 1 || isa<ParenExpr>(operand)))
      addOperandEdits(index, target, operand, depth + 1, edits);
  }
}

} // namespace

void replaceWithOperand(const AstIndex& index, EditCollector& edits) {
  for (const auto* expression : index.getNodes<Expr>()) {
    if (const auto* parentheses = dyn_cast<ParenExpr>(expression)) {
      if (!needsParentheses(index, parentheses->getSubExpr(), parentheses) &&
          !isa_and_nonnull<UnaryExprOrTypeTraitExpr>(index.getParent(parentheses)))
        edits.add(EditBuilder(index.code, EditKind::Cleanup)
                      .removeSurroundingTokens(index.getSpan(parentheses), index.getSpan(parentheses->getSubExpr())));
    } else if (!isa<InitListExpr, DesignatedInitExpr>(expression)) {
      const Expr* outermost = getOutermostParens(index, expression);
      addOperandEdits(index, outermost, expression, 1, edits);
    }
  }
}

} // namespace clreduce::pass
