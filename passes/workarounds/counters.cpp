// Changes the integer width of a loop counter. This preserves semantics if the counter is incremented by one between
// two small constants and the body only reads it. Each use in the body is cast to the original type.
//   Before: for (long i = 0; i < 9; ++i)
//   After:  for (int i = 0; i < 9; ++i)
#include "passes/workarounds/safety.h"
#include "passes/workarounds/type_speller.h"

namespace clreduce::pass {

using namespace clang;

void changeLoopCounterWidth(const AstIndex& index, EditCollector& edits) {
  const auto isSmallConstant = [&](const Expr* bound) {
    const auto value =
        bound != nullptr && !bound->isValueDependent() ? bound->getIntegerConstantExpr(index.ast) : std::nullopt;
    // The result of `sizeof` or `offsetof` may be larger on another target.
    return value && *value >= 0 && *value < INT16_MAX &&
           llvm::none_of(getDescendants(bound), llvm::IsaPred<UnaryExprOrTypeTraitExpr, OffsetOfExpr>);
  };
  const TypeSpeller speller(index);
  for (const auto* loop : index.getNodes<ForStmt>()) {
    const auto* initStatement = dyn_cast_or_null<DeclStmt>(loop->getInit());
    const auto* counter = initStatement != nullptr && initStatement->isSingleDecl()
                              ? dyn_cast<VarDecl>(initStatement->getSingleDecl())
                              : nullptr;
    const auto* condition = dyn_cast_or_null<BinaryOperator>(skipImplicitNodes(loop->getCond()));
    const auto* increment = dyn_cast_or_null<UnaryOperator>(loop->getInc());
    if (counter == nullptr || condition == nullptr || increment == nullptr) continue;
    const bool hasSmallRange = counter->getType()->isIntegerType() && index.ast.getTypeSize(counter->getType()) >= 32 &&
                               isSmallConstant(counter->getInit()) && isSmallConstant(condition->getRHS());
    const bool countsUpToBound = increment->isIncrementOp() &&
                                 (condition->getOpcode() == BO_LT || condition->getOpcode() == BO_LE) &&
                                 llvm::is_contained(index.getUses(counter), skipImplicitNodes(condition->getLHS()));
    if (!hasSmallRange || !countsUpToBound) continue;
    const auto originalTypeName = speller.spellType(counter->getType());
    if (!originalTypeName || counter->hasAttrs() || !counter->hasLocalStorage() ||
        counter->getType().isVolatileQualified() ||
        !llvm::is_contained(index.getUses(counter), skipImplicitNodes(increment->getSubExpr())))
      continue;
    const bool isWide = index.ast.getTypeSize(counter->getType()) > 32;
    EditBuilder builder(index.code);
    builder.replace({index.getSpan(initStatement).first, index.getNameSpan(counter).first}, isWide ? "int" : "short");
    for (const Stmt* use : index.getUses(counter)) {
      if (index.getParent(use) == increment || index.getParent(use) == condition) continue;
      isReadOnlyUse(index, cast<Expr>(use)) && isEvaluatedAtRunTime(index, cast<Expr>(use))
          ? builder.wrap(index.getSpan(use), "((" + *originalTypeName + ")", ")")
          : builder.invalidate();
    }
    builder
        .addDependency(Dependency::Kind::Definition, {index.getSpan(initStatement).first, index.getSpan(increment).end})
        .addDependency(Dependency::Kind::ControlFlow, index.getFullSpan(loop));
    edits.add(builder, makeRewriteKey(0, isWide ? "wide" : ""));
  }
}

} // namespace clreduce::pass
