// Replaces the base type of one declaration, or the type of one cast, with `int`.
//   Before: long a;
//   After:  int a;
#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns the type specifier of `type` without pointers, array dimensions or qualifiers. Returns an empty span if
/// `type` is null, or if its specifier is `void` and it is not a pointer.
Span getBaseTypeSpan(const AstIndex& index, const TypeSourceInfo* type) {
  if (type == nullptr) return {};
  TypeLoc base = type->getTypeLoc();
  while (base.getNextTypeLoc()) base = base.getNextTypeLoc();
  return base.getType()->isVoidType() && !type->getType()->isPointerType() ? Span{}
                                                                           : index.getSpan(base.getSourceRange());
}

/// Returns true if the base type of `declaration` can become `int` without invalidating its uses.
bool canBeInt(const AstIndex& index, const DeclaratorDecl* declaration) {
  const QualType type = declaration->getType();
  const auto* variable = dyn_cast<VarDecl>(declaration);
  if (isa<FunctionDecl>(declaration))
    return cast<FunctionDecl>(declaration)->getReturnType()->isArithmeticType() &&
           declaration->getPreviousDecl() == nullptr;
  if (variable != nullptr && variable->hasInit() && !index.ast.getBaseElementType(type)->isArithmeticType())
    return false;
  return llvm::all_of(index.getUses(declaration), [&](const Stmt* node) {
    const auto* use = cast<Expr>(node);
    while ((use->getType()->isPointerType() || use->getType()->isArrayType()) &&
           isa_and_nonnull<ArraySubscriptExpr, UnaryOperator>(getParentIgnoringParens(index, use)))
      use = cast<Expr>(getParentIgnoringParens(index, use));
    return acceptsType(index, use, index.ast.IntTy);
  });
}

} // namespace

void replaceTypeWithInt(const AstIndex& index, EditCollector& edits) {
  for (const auto* declaration : index.getNodes<DeclaratorDecl>())
    if (canBeInt(index, declaration))
      edits.add(EditBuilder(index.code, EditKind::Rewrite)
                    .replace(getBaseTypeSpan(index, declaration->getTypeSourceInfo()), "int"));
  for (const auto* cast : index.getNodes<CStyleCastExpr>())
    if (cast->getSubExprAsWritten()->getType()->isScalarType() && acceptsType(index, cast, index.ast.IntTy))
      edits.add(EditBuilder(index.code, EditKind::Rewrite)
                    .replace(index.getSpan(cast->getTypeInfoAsWritten()->getTypeLoc().getSourceRange()), "int"));
}

} // namespace clreduce::pass
