// Removes one level of indirection from a declaration, and updates its initializer, arguments and uses.
//   Before: global int *p; *p;
//   After:  int p; p;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Replaces the expression `pointer` with an expression of `pointeeType`. Invalidates `builder` if there is none.
void dereferenceExpression(const AstIndex& index, const Expr* pointer, QualType pointeeType, EditBuilder& builder) {
  const auto* address = dyn_cast<UnaryOperator>(pointer->IgnoreParenImpCasts());
  const Span span = index.getSpan(pointer);
  if (address != nullptr && address->getOpcode() == UO_AddrOf)
    builder.removeSurroundingTokens(span, index.getSpan(address->getSubExpr()));
  else if (isa<DeclRefExpr>(skipImplicitNodes(pointer)))
    builder.insertBefore(span.first, "*");
  else if (const auto value = makeAssignableConstant(index, pointeeType))
    builder.replace(span, *value);
  else
    builder.invalidate();
}

/// Updates `use` of a declaration whose type changes from a pointer to `pointeeType`.
void updatePointerUse(const AstIndex& index, const Expr* use, QualType pointeeType, CascadingDeleteBuilder& builder) {
  const Expr* parenthesized = getOutermostParens(index, use);
  const auto* parent = dyn_cast_or_null<Expr>(index.getParent(parenthesized));
  const auto* unary = dyn_cast_or_null<UnaryOperator>(parent);
  const auto* binary = dyn_cast_or_null<BinaryOperator>(parent);
  const Span span = index.getSpan(parenthesized);
  if (isa_and_nonnull<ArraySubscriptExpr>(parent) || (unary != nullptr && unary->getOpcode() == UO_Deref))
    builder.removeSurroundingTokens(index.getSpan(parent), span);
  else if (index.code[span.end] == "->")
    builder.replace(Span::fromToken(span.end), ".");
  else if (binary != nullptr && binary->getOpcode() == BO_Assign &&
           skipImplicitNodes(binary->getLHS()) == parenthesized)
    dereferenceExpression(index, binary->getRHS(), pointeeType, builder);
  else if (!mustBeLvalue(index, use) && !acceptsType(index, use, pointeeType))
    builder.insertBefore(span.first, "&");
}

/// Dereferences each pointer value in `initializer`, including those in nested initializer lists.
void updatePointerInitializer(const AstIndex& index, const Expr* initializer, QualType pointeeType,
                              EditBuilder& builder) {
  for (const Stmt* node : index.getSubtree(initializer))
    if (!isa<InitListExpr>(node) && (index.getParent(node) == nullptr || isa<InitListExpr>(index.getParent(node))) &&
        isa<Expr>(node))
      dereferenceExpression(index, cast<Expr>(node), pointeeType, builder);
}

} // namespace

void removePointerLevel(const AstIndex& index, EditCollector& edits) {
  const TokenStream& code = index.code;
  for (const auto* pointer : index.getNodes<DeclaratorDecl>()) {
    const QualType type = index.ast.getBaseElementType(pointer->getType());
    const auto* parameter = dyn_cast<ParmVarDecl>(pointer);
    const FunctionDecl* function = parameter != nullptr ? getParentFunction(parameter) : nullptr;
    uint32_t asteriskIndex = index.getNameSpan(pointer).first - 1;
    while (code.hasSpelling(asteriskIndex, {"const", "restrict", "volatile"})) --asteriskIndex;
    if (!type->isPointerType() || type->isVoidPointerType() || code[asteriskIndex] != "*" ||
        (function != nullptr && function->getPreviousDecl() != nullptr))
      continue;
    const QualType pointeeType = type->getPointeeType();
    CascadingDeleteBuilder builder(index, EditKind::Rewrite);
    builder.remove({asteriskIndex, index.getNameSpan(pointer).first});
    for (uint32_t tokenIndex = index.getFullSpan(pointer).first;
         tokenIndex < asteriskIndex && !pointeeType->isPointerType(); ++tokenIndex)
      if (code.hasSpelling(tokenIndex, {"global", "local", "constant", "__global", "__local", "__constant"}))
        builder.remove(Span::fromToken(tokenIndex));
    if (const auto* variable = dyn_cast<VarDecl>(pointer); variable != nullptr && variable->hasInit())
      updatePointerInitializer(index, variable->getInit(), pointeeType, builder);
    for (const CallExpr* call : function != nullptr ? index.getCalls(function) : std::vector<const CallExpr*>{})
      if (parameter->getFunctionScopeIndex() < call->getNumArgs())
        dereferenceExpression(index, call->getArg(parameter->getFunctionScopeIndex()), pointeeType, builder);
    for (const Stmt* node : index.getUses(pointer)) {
      const auto* use = cast<Expr>(node);
      while (use->getType()->isArrayType() && isa_and_nonnull<ArraySubscriptExpr>(getParentIgnoringParens(index, use)))
        use = cast<Expr>(getParentIgnoringParens(index, use));
      updatePointerUse(index, use, pointeeType, builder);
    }
    edits.add(builder);
  }
}

} // namespace clreduce::pass
