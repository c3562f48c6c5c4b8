// Shortens a swizzle or replaces its components with `x`.
//   Before: v.wzy
//   After:  v.xxx
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

void simplifySwizzle(const AstIndex& index, EditCollector& edits) {
  for (const auto* swizzle : index.getNodes<ExtVectorElementExpr>()) {
    const auto* vectorType = swizzle->getType()->getAs<VectorType>();
    const Span selectorSpan = Span::fromToken(index.getSpan(swizzle).getLastIndex());
    const auto addSelectorEdit = [&](const std::string& selector) {
      edits.add(EditBuilder(index.code, EditKind::Replace).replace(selectorSpan, selector));
    };
    if (vectorType == nullptr || acceptsType(index, swizzle, vectorType->getElementType())) addSelectorEdit("x");
    if (vectorType == nullptr) continue;
    if (vectorType->getNumElements() > 2 && isValueUnused(index, swizzle)) addSelectorEdit("xy");
    if (vectorType->getNumElements() <= 4 && !mustBeLvalue(index, swizzle))
      addSelectorEdit(std::string(vectorType->getNumElements(), 'x'));
  }
}

} // namespace clreduce::pass
