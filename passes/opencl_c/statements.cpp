// Removes a statement or a local variable, together with its uses.
//   Before: int a = 1; b = a;
//   After:  b = 0;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns true if `statement` is the last statement of a non-void function, which might not return a value without it.
bool isLastStatementOfNonVoidFunction(const AstIndex& index, const Stmt* statement) {
  const FunctionDecl* function = index.getEnclosingFunction(statement);
  const Stmt* block = index.getParent(statement);
  return function != nullptr && block == function->getBody() && !function->getReturnType()->isVoidType() &&
         index.getChildren(block).back() == statement;
}

/// Returns true if `statement` is the first assignment to a local variable that has no initializer and has later uses.
bool isInitializingAssignment(const AstIndex& index, const Stmt* statement) {
  const auto* assignment = dyn_cast<BinaryOperator>(statement);
  const auto* target = assignment != nullptr && assignment->getOpcode() == BO_Assign
                           ? dyn_cast<DeclRefExpr>(assignment->getLHS())
                           : nullptr;
  const auto* variable = target != nullptr ? dyn_cast<VarDecl>(target->getDecl()) : nullptr;
  return variable != nullptr && variable->isLocalVarDecl() && variable->hasLocalStorage() && !variable->hasInit() &&
         index.getUses(variable).size() > 1 && index.getUses(variable).front() == target;
}

/// Adds edits that remove each declaration in `statement`, or replace each initializer with a constant.
void removeLocalVariables(const AstIndex& index, const DeclStmt* statement, EditCollector& edits) {
  for (const Decl* local : statement->decls()) {
    const auto* variable = dyn_cast<VarDecl>(local);
    const bool isDead = variable != nullptr && index.getUses(variable).empty() && !variable->hasInit();
    if (variable != nullptr || statement->isSingleDecl())
      edits.add(CascadingDeleteBuilder(index, isDead ? EditKind::Cleanup : EditKind::Delete).removeDeclaration(local));
    // If the variable is used, also add an edit that replaces only its initializer.
    const Expr* initializer =
        variable != nullptr && !index.getUses(variable).empty() ? skipImplicitNodes(variable->getInit()) : nullptr;
    if (initializer == nullptr) continue;
    const auto value = isa<InitListExpr>(initializer) ? "{0}" : makeReplacementConstant(index, initializer);
    if (value && !variable->getType()->isIncompleteArrayType())
      edits.add(EditBuilder(index.code).replace(index.getSpan(initializer), *value));
  }
  if (!statement->isSingleDecl()) edits.add(CascadingDeleteBuilder(index).removeStatement(statement));
}

} // namespace

void removeStatement(const AstIndex& index, EditCollector& edits) {
  for (const Stmt* statement : index.getNodes<Stmt>()) {
    if (!isUsedAsStatement(index, statement)) continue;
    if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
      removeLocalVariables(index, declarations, edits);
    } else if (isLastStatementOfNonVoidFunction(index, statement)) {
      if (const auto value = makeAssignableConstant(index, index.getEnclosingFunction(statement)->getReturnType()))
        edits.add(CascadingDeleteBuilder(index).replace(index.getFullSpan(statement), "return " + *value + ";"));
    } else if (isInitializingAssignment(index, statement)) {
      const Expr* source = skipImplicitNodes(cast<BinaryOperator>(statement)->getRHS());
      if (const auto value = makeReplacementConstant(index, source))
        edits.add(EditBuilder(index.code).replace(index.getSpan(source), *value));
    } else {
      edits.add(CascadingDeleteBuilder(index, isa<NullStmt>(statement) ? EditKind::Cleanup : EditKind::Delete)
                    .removeStatement(statement));
    }
  }
}

} // namespace clreduce::pass
