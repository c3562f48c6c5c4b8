// UB checks for accesses to vector components that do not exist.
#include "passes/frontend/expression_context.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/type_utils.h"

namespace clreduce {
namespace {

using namespace clang;

constexpr const char* fourthComponentMessage = "a read of the fourth component of a 3-component vector";

/// Returns true if `swizzle` reads the undefined fourth component of a 3-component vector, as `.hi` and `.odd` do.
bool readsFourthComponent(const AstIndex& index, const ExtVectorElementExpr* swizzle) {
  const auto selectsComponent = [](const ExtVectorElementExpr* access, uint32_t component) {
    llvm::SmallVector<uint32_t> components;
    access->getEncodedElementAccess(components);
    return llvm::is_contained(components, component);
  };
  const auto* outerSwizzle = dyn_cast_or_null<ExtVectorElementExpr>(getParentIgnoringParens(index, swizzle));
  return getVectorWidth(swizzle->getBase()->getType()) == 3 && selectsComponent(swizzle, 3) &&
         !mustBeLvalue(index, swizzle) && !isValueUnused(index, swizzle) &&
         (outerSwizzle == nullptr || selectsComponent(outerSwizzle, 1));
}

/// Returns true if `reinterpretation` exposes the padding of a 3-component vector. Returns false if only the first
/// three components of a 4-component result are used.
bool exposesFourthComponent(const AstIndex& index, const AsTypeExpr* reinterpretation) {
  const auto* outerSwizzle = dyn_cast_or_null<ExtVectorElementExpr>(getParentIgnoringParens(index, reinterpretation));
  llvm::SmallVector<uint32_t> components{3};
  if (outerSwizzle != nullptr && getVectorWidth(reinterpretation->getType()) == 4)
    components.clear(), outerSwizzle->getEncodedElementAccess(components);
  return getVectorWidth(reinterpretation->getSrcExpr()->getType()) == 3 &&
         getVectorWidth(reinterpretation->getType()) != 3 && llvm::is_contained(components, 3);
}

} // namespace

void insertVectorComponentChecks(Instrumenter& instrumenter) {
  const AstIndex& index = instrumenter.index;
  for (const Expr* expression : instrumenter.getRuntimeExpressions()) {
    const auto* swizzle = dyn_cast<ExtVectorElementExpr>(expression);
    const auto* reinterpretation = dyn_cast<AsTypeExpr>(expression->IgnoreParens());
    const bool selectsFourthComponent = swizzle != nullptr && readsFourthComponent(index, swizzle);
    const bool reinterpretsFourthComponent =
        reinterpretation != nullptr && exposesFourthComponent(index, reinterpretation);
    if (selectsFourthComponent || reinterpretsFourthComponent)
      instrumenter.reportOnEvaluation(expression, fourthComponentMessage);
    const auto* subscript = dyn_cast<ArraySubscriptExpr>(expression);
    if (subscript == nullptr || !subscript->getBase()->getType()->isVectorType()) continue;
    const std::string checkBody = fmt::format(
        "if (a < {}) return a; {} return 0;", getVectorWidth(subscript->getBase()->getType()),
        instrumenter.buildReportStatement(subscript->getExprLoc(), "a vector component index that is out of range"));
    instrumenter.wrapSpan(
        index.getSpan(subscript->getIdx()),
        instrumenter.defineFunction(index.ast.UnsignedLongTy, {index.ast.UnsignedLongTy}, checkBody) + "((", "))");
  }
}

} // namespace clreduce
