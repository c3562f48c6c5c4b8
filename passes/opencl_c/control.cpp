// Replaces a loop, a branch or an assignment with a simpler construct.
//   Before: for (; a; b) c;
//   After:  if (a) c;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns the expression if `statement` is an expression statement, or null otherwise.
const Expr* getStatementExpression(const Stmt* statement) {
  return dyn_cast_or_null<Expr>(skipImplicitNodes(statement));
}

/// Adds edits that replace `ifStatement` with a `?:` or `&&` expression if its branches are expression statements.
void simplifyIf(const AstIndex& index, const IfStmt* ifStatement, EditCollector& edits) {
  const Expr* thenExpression = getStatementExpression(ifStatement->getThen());
  const Expr* elseExpression = getStatementExpression(ifStatement->getElse());
  const Span statementSpan = index.getFullSpan(ifStatement);
  const Span condition = index.getSpan(ifStatement->getCond());
  if (thenExpression == nullptr || !ifStatement->getCond()->getType()->isIntegerType()) return;
  const auto copyOperand = [&](const Expr* expression) {
    const Text text = index.code.copyText(index.getSpan(expression));
    const bool needsParentheses = isa<BinaryOperator, ConditionalOperator>(skipImplicitNodes(expression)) &&
                                  (expression != thenExpression || elseExpression == nullptr);
    return needsParentheses ? "(" + text + ")" : text;
  };
  const auto* binaryCondition = dyn_cast<BinaryOperator>(skipImplicitNodes(ifStatement->getCond()));
  const bool canCopyVerbatim = binaryCondition != nullptr && !binaryCondition->isAssignmentOp();
  const Text conditionText = canCopyVerbatim ? index.code.copyText(condition) : copyOperand(ifStatement->getCond());
  if (elseExpression != nullptr)
    edits.add(EditBuilder(index.code, EditKind::Rewrite)
                  .replace(statementSpan, conditionText + " ? " + copyOperand(thenExpression) + " : " +
                                              copyOperand(elseExpression) + ";"));
  else if (ifStatement->getElse() == nullptr && thenExpression->getType()->isScalarType())
    edits.add(EditBuilder(index.code, EditKind::Rewrite)
                  .replace(statementSpan, conditionText + " && " + copyOperand(thenExpression) + ";"));
}

/// Adds edits that replace `loop` with an `if` statement or a `while` loop that has the same `condition` and `body`.
void simplifyLoop(const AstIndex& index, const Stmt* loop, const Expr* condition, const Stmt* body,
                  EditCollector& edits) {
  const Span statementSpan = index.getFullSpan(loop);
  const Span bodySpan = index.getFullSpan(body);
  const auto* forLoop = dyn_cast<ForStmt>(loop);
  const Text initText = forLoop != nullptr && forLoop->getInit() != nullptr
                            ? index.code.copyText(index.getFullSpan(forLoop->getInit()))
                            : "";
  if (!bodySpan || (!initText.bytes.empty() && !isa<CompoundStmt>(index.getParent(loop)))) return;
  const Text conditionText = " (" + (condition != nullptr ? index.code.copyText(index.getSpan(condition)) : "1") + ")";
  for (const bool remainsLoop : {false, true}) {
    CascadingDeleteBuilder builder(index, EditKind::Rewrite);
    if (!remainsLoop) builder.removeJumps(loop);
    if (bodySpan.end < statementSpan.end) builder.remove({bodySpan.end, statementSpan.end});
    edits.add(builder.replace({statementSpan.first, bodySpan.first},
                              initText + (remainsLoop ? " while" : " if") + conditionText));
  }
}

} // namespace

void simplifyControlFlow(const AstIndex& index, EditCollector& edits) {
  for (const auto* assignment : index.getNodes<BinaryOperator>()) {
    const Span target = index.getSpan(assignment->getLHS());
    const bool isIncrementable = assignment->isAssignmentOp() && assignment->getType()->isScalarType() &&
                                 !assignment->getType()->isBooleanType();
    if (isIncrementable && (assignment->isCompoundAssignmentOp() || target.size() > 1))
      edits.add(EditBuilder(index.code, EditKind::Replace)
                    .insertBefore(target.first, "++")
                    .remove({target.end, index.getSpan(assignment).end}));
  }
  for (const Stmt* statement : index.getNodes<Stmt>()) {
    if (!isUsedAsStatement(index, statement)) continue;
    if (const auto* ifStatement = dyn_cast<IfStmt>(statement)) simplifyIf(index, ifStatement, edits);
    if (const auto* loop = dyn_cast<ForStmt>(statement))
      simplifyLoop(index, loop, loop->getCond(), loop->getBody(), edits);
    if (const auto* loop = dyn_cast<WhileStmt>(statement))
      simplifyLoop(index, loop, loop->getCond(), loop->getBody(), edits);
    if (const auto* loop = dyn_cast<DoStmt>(statement))
      simplifyLoop(index, loop, loop->getCond(), loop->getBody(), edits);
    if (const auto* switchStatement = dyn_cast<SwitchStmt>(statement))
      edits.add(CascadingDeleteBuilder(index, EditKind::Rewrite)
                    .removeJumps(switchStatement)
                    .replace(index.getSpan(switchStatement->getSwitchLoc()), "if"));
  }
}

} // namespace clreduce::pass
