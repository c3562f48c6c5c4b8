// Makes a local variable volatile. This preserves semantics for a private scalar, vector or pointer whose address is
// not taken.
//   Before: int a;
//   After:  volatile int a;
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

void makeVariableVolatile(const AstIndex& index, EditCollector& edits) {
  for (const auto* variable : index.getNodes<VarDecl>()) {
    const QualType type = variable->getType();
    const auto mayTakeAddress = [&](const Stmt* use) {
      const auto* unary = dyn_cast_or_null<UnaryOperator>(getParentIgnoringParens(index, use));
      // In C++, a call or a declaration may bind a reference, and a volatile operand could select a different overload.
      const bool mayBindReference =
          index.ast.getLangOpts().CPlusPlus &&
          (getParentIgnoringParens(index, use) == nullptr ||
           isa<CallExpr, CXXConstructExpr, AbstractConditionalOperator, ExplicitCastExpr, LambdaExpr>(
               getParentIgnoringParens(index, use)));
      return mayBindReference || (unary != nullptr && unary->getOpcode() == UO_AddrOf);
    };
    const bool isLocal = index.getDeclStmt(variable) != nullptr && variable->hasLocalStorage();
    const bool hasSupportedType =
        !type.isVolatileQualified() && (type->isArithmeticType() || type->isVectorType() || type->isPointerType());
    if (!isLocal || !hasSupportedType || !index.getNameSpan(variable) ||
        llvm::any_of(index.getUses(variable), mayTakeAddress))
      continue;
    // A leading qualifier would also apply to the other declarators of the declaration.
    if (!type->isPointerType() && !index.isDeclaredAlone(variable)) continue;
    edits.add(
        EditBuilder(index.code)
            .insertBefore(type->isPointerType() ? index.getNameSpan(variable).first : index.getFullSpan(variable).first,
                          "volatile ")
            .addDependency(Dependency::Kind::Uses, index.getSpan(index.getParent(index.getDeclStmt(variable))),
                           variable->getNameAsString()),
        makeRewriteKey(0, type->getUnqualifiedDesugaredType()->getTypeClassName()));
  }
}

} // namespace clreduce::pass
