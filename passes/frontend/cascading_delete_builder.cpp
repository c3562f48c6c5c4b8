#include "passes/frontend/cascading_delete_builder.h"

#include "passes/frontend/expression_context.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace clreduce {

using namespace clang;

namespace {

/// Returns true if `parent` cannot exist without `operand`: it only selects from, dereferences, takes the address or
/// size of, offsets, increments or calls `operand`.
bool requiresOperand(const Stmt* parent, const Expr* operand) {
  if (const auto* unary = dyn_cast_or_null<UnaryOperator>(parent))
    return unary->isIncrementDecrementOp() || unary->getOpcode() == UO_Deref || unary->getOpcode() == UO_AddrOf;
  if (const auto* element = dyn_cast_or_null<ArraySubscriptExpr>(parent))
    return skipImplicitNodes(element->getBase()) == operand;
  if (const auto* call = dyn_cast_or_null<CallExpr>(parent)) return skipImplicitNodes(call->getCallee()) == operand;
  if (const auto* sum = dyn_cast_or_null<BinaryOperator>(parent))
    return sum->isAdditiveOp() && sum->getType()->isPointerType() && !operand->getType()->isIntegerType();
  return isa_and_nonnull<ParenExpr, MemberExpr, ExtVectorElementExpr, UnaryExprOrTypeTraitExpr>(parent);
}

/// Returns the loop or switch that `jump`, a `break`, `continue` or `case`, belongs to.
const Stmt* findJumpTarget(const AstIndex& index, const Stmt* jump) {
  const auto isTarget = [&](const Stmt* statement) {
    return isa<SwitchStmt>(statement) ? !isa<ContinueStmt>(jump) : isLoop(statement) && !isa<SwitchCase>(jump);
  };
  const Stmt* ancestor = index.getParent(jump);
  while (ancestor != nullptr && !isTarget(ancestor)) ancestor = index.getParent(ancestor);
  return ancestor;
}

} // namespace

CascadingDeleteBuilder& CascadingDeleteBuilder::removeDeclaration(const Decl* declaration) {
  if (!removed_.insert(declaration->getCanonicalDecl()).second) return *this;
  return removeDeclarationText(declaration).removeUses(declaration);
}

CascadingDeleteBuilder& CascadingDeleteBuilder::removeDeclarationText(const Decl* declaration) {
  if (const auto* parameter = dyn_cast<ParmVarDecl>(declaration)) {
    removeParameterText(parameter);
    return *this;
  }
  if (const auto* field = dyn_cast<FieldDecl>(declaration)) removeFieldInitializers(field);
  for (const Decl* redeclaration : declaration->redecls()) {
    const auto* named = dyn_cast<NamedDecl>(redeclaration);
    const auto* tag = dyn_cast<TagDecl>(redeclaration);
    const bool isOnlyTagReference =
        tag != nullptr && !tag->isThisDeclarationADefinition() && tag->isEmbeddedInDeclarator();
    if (redeclaration->isImplicit() || isOnlyTagReference) continue;
    if (isa<EnumConstantDecl>(redeclaration))
      removeListItem(index_.getFullSpan(redeclaration));
    else if (isa<VarDecl, FieldDecl, TypedefDecl>(redeclaration) && !index_.isDeclaredAlone(named))
      removeListItem(index_.getDeclaratorSpan(named));
    else if (const DeclStmt* local = index_.getDeclStmt(redeclaration))
      removeStatementText(local);
    else
      remove(index_.getFullSpan(redeclaration));
  }
  return *this;
}

void CascadingDeleteBuilder::removeParameterText(const ParmVarDecl* parameter) {
  const FunctionDecl* function = getParentFunction(parameter);
  const unsigned parameterIndex = parameter->getFunctionScopeIndex();
  if (function == nullptr) {
    removeListItem(index_.getFullSpan(parameter));
    return;
  }
  for (const FunctionDecl* redeclaration : function->redecls())
    if (parameterIndex < redeclaration->getNumParams())
      removeListItem(index_.getFullSpan(redeclaration->getParamDecl(parameterIndex)));
  for (const CallExpr* call : index_.getCalls(function))
    if (parameterIndex < call->getNumArgs()) removeListItem(index_.getSpan(call->getArg(parameterIndex)));
}

void CascadingDeleteBuilder::removeFieldInitializers(const FieldDecl* field) {
  for (const InitListExpr* list : index_.getInitializerLists(field->getParent())) {
    const auto items = index_.getChildren(list);
    for (size_t itemIndex = 0; itemIndex < items.size(); ++itemIndex) {
      const auto* designated = dyn_cast<DesignatedInitExpr>(items[itemIndex]);
      const bool initializesField = designated != nullptr ? designated->getDesignator(0)->isFieldDesignator() &&
                                                                designated->getDesignator(0)->getFieldDecl() == field
                                                          : itemIndex == field->getFieldIndex();
      if (initializesField && (items.size() > 1 || llvm::hasSingleElement(field->getParent()->fields())))
        removeListItem(index_.getSpan(items[itemIndex]));
      else if (initializesField)
        replace(index_.getSpan(items[itemIndex]), "0");
    }
  }
}

CascadingDeleteBuilder& CascadingDeleteBuilder::removeUses(const Decl* declaration) {
  const llvm::SaveAndRestore savedIsEditingUses(isEditingUses, true);
  const auto* enumerator = dyn_cast<EnumConstantDecl>(declaration);
  for (const Stmt* use : index_.getUses(declaration)) {
    if (enumerator != nullptr)
      replace(index_.getSpan(use), llvm::toString(enumerator->getInitVal(), 10));
    else if (const auto* reference = dyn_cast<Expr>(use))
      removeExpression(reference);
    else
      removeStatementText(use);
  }
  for (const AstIndex::TypeUse& use : index_.getTypeUses(declaration)) {
    if (use.expression != nullptr)
      removeExpression(use.expression);
    else if (use.owner != nullptr && use.owner->getCanonicalDecl() != declaration->getCanonicalDecl())
      this->removeDeclaration(use.owner);
  }
  // Deleting a typedef also deletes a tag that it defines, and deleting a tag deletes its members.
  const auto* alias = dyn_cast<TypedefDecl>(declaration);
  const TagDecl* tag = alias != nullptr ? alias->getUnderlyingType()->getAsTagDecl() : nullptr;
  const bool definesTag = tag != nullptr && index_.getFullSpan(alias).contains(index_.getSpan(tag->getBraceRange()));
  if (definesTag && removed_.insert(tag->getCanonicalDecl()).second) removeUses(tag);
  if (isa<TagDecl>(declaration))
    for (const Decl* member : cast<TagDecl>(declaration)->decls())
      if (isa<EnumConstantDecl, FieldDecl>(member)) removeUses(member);
  return *this;
}

void CascadingDeleteBuilder::removeStatementText(const Stmt* statement) {
  const Stmt* parent = index_.getParent(statement);
  const Span span = index_.getFullSpan(statement);
  const auto* loop = dyn_cast_or_null<ForStmt>(parent);
  const auto* ifStatement = dyn_cast_or_null<IfStmt>(parent);
  if (isa_and_nonnull<CompoundStmt>(parent) || (loop != nullptr && skipImplicitNodes(loop->getInc()) == statement))
    remove(span);
  else if (ifStatement != nullptr && skipImplicitNodes(ifStatement->getElse()) == statement && span &&
           index_.code[span.first - 1] == "else")
    remove({span.first - 1, span.end});
  else if (isa_and_nonnull<AttributedStmt>(parent))
    removeStatementText(parent);
  else
    replace(span, ";");
}

CascadingDeleteBuilder& CascadingDeleteBuilder::removeStatement(const Stmt* statement) {
  removeStatementText(statement);
  if (const auto* declarations = dyn_cast<DeclStmt>(statement))
    for (const Decl* local : declarations->decls()) removeUses(local);
  if (!isa<Expr, DeclStmt>(statement))
    for (const Stmt* descendant : index_.getSubtree(statement))
      if (const auto* label = dyn_cast<LabelStmt>(descendant)) removeUses(label->getDecl());
  return *this;
}

CascadingDeleteBuilder& CascadingDeleteBuilder::removeExpression(const Expr* expression) {
  expression = skipImplicitNodes(expression);
  const Stmt* parent = index_.getParent(expression);
  if (requiresOperand(parent, expression)) return this->removeExpression(cast<Expr>(parent));
  const auto* assignment = dyn_cast_or_null<BinaryOperator>(parent);
  if (assignment != nullptr && assignment->isAssignmentOp() && skipImplicitNodes(assignment->getLHS()) == expression) {
    const Expr* source = skipImplicitNodes(assignment->getRHS());
    if (!source->HasSideEffects(index_.ast) || !acceptsType(index_, assignment, source->getType()))
      return this->removeExpression(assignment);
    removeSurroundingTokens(index_.getSpan(assignment), index_.getSpan(source));
  } else if (isUsedAsStatement(index_, expression)) {
    removeStatementText(expression);
  } else if (const auto value =
                 makeReplacementConstant(index_, expression, isFixedOperand(index_, expression) ? 1 : 0)) {
    replace(index_.getSpan(expression), *value);
  } else if (isa_and_nonnull<Expr>(parent)) {
    this->removeExpression(cast<Expr>(parent));
  } else if (parent == nullptr && isa_and_nonnull<VarDecl>(index_.getEnclosingDecl(expression))) {
    removeDeclaration(index_.getEnclosingDecl(expression));
  } else {
    invalidate();
  }
  return *this;
}

CascadingDeleteBuilder& CascadingDeleteBuilder::removeJumps(const Stmt* loopOrSwitch) {
  for (const Stmt* descendant : index_.getSubtree(loopOrSwitch)) {
    if (!isa<BreakStmt, ContinueStmt, SwitchCase>(descendant) || findJumpTarget(index_, descendant) != loopOrSwitch)
      continue;
    if (const auto* label = dyn_cast<SwitchCase>(descendant))
      remove(index_.getSpan({label->getKeywordLoc(), label->getColonLoc()}));
    else
      removeStatementText(descendant);
  }
  return *this;
}

} // namespace clreduce
