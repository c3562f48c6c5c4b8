// Rewrites a swizzle or a vector operation component by component (scalarization). This preserves semantics if the
// duplicated operands have no side effects and are not volatile. The fourth component of a 3-component vector is
// undefined, so any component can replace it.
//   Before: a + b
//   After:  (uint2)(a.s0 + b.s0, a.s1 + b.s1)
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Adds edits that replace `hi`, `lo`, `odd` or `even` in `swizzle` with explicit components, or replace `swizzle` with
/// a vector literal.
void expandSwizzle(const AstIndex& index, const ExtVectorElementExpr* swizzle, EditCollector& edits) {
  const Span span = index.getSpan(swizzle);
  const QualType base = swizzle->getBase()->getType();
  llvm::SmallVector<uint32_t> components;
  swizzle->getEncodedElementAccess(components);
  if (swizzle->isArrow() || mustBeLvalue(index, swizzle)) return;
  for (uint32_t& component : components) component = std::min(component, getVectorWidth(base) - 1);
  if (index.code.hasSpelling(span.getLastIndex(), {"hi", "lo", "odd", "even"}))
    edits.add(
        EditBuilder(index.code)
            .replace(Span::fromToken(span.getLastIndex()), formatSwizzleSelector(components, getVectorWidth(base)))
            .addDependency(Dependency::Kind::Type, span),
        makeRewriteKey(0, std::to_string(getVectorWidth(base))));
  if (components.size() < 2 || !isPure(index, swizzle->getBase())) return;
  Text literal = "((" + formatDeclaration(index, swizzle->getType()) + ")(";
  for (const uint32_t& component : components)
    literal += index.code.copyText(index.getSpan(swizzle->getBase())) + getComponentSelector(base, component) +
               (&component == &components.back() ? "))" : ", ");
  edits.add(EditBuilder(index.code).replace(span, literal).addDependency(Dependency::Kind::Expression, span),
            makeRewriteKey(1, "swizzle"));
}

/// Adds edits that replace the vector `operation` with a vector literal of scalar operations.
void scalarizeBinaryOperation(const AstIndex& index, const BinaryOperator* operation, EditCollector& edits) {
  const QualType type = operation->getType();
  // Shifts and components narrower than 32 bits are excluded: scalar operands undergo integer promotion, which also
  // changes how the shift count is masked.
  const bool isSupportedOperator =
      operation->isAdditiveOp() || operation->isMultiplicativeOp() || operation->isBitwiseOp();
  if (!type->isVectorType() || !isSupportedOperator || !isPure(index, operation)) return;
  const QualType element = type->castAs<VectorType>()->getElementType();
  const auto isFusable = [&](const Expr* expression) { return isFusableProduct(index, expression); };
  if (index.ast.getTypeSize(element) < 32 || isFusable(operation) || isFusable(operation->getLHS()) ||
      isFusable(operation->getRHS()))
    return;
  // Signed overflow wraps for vectors but is undefined for scalars.
  const bool needsUnsigned =
      element->isSignedIntegerType() && (operation->isAdditiveOp() || operation->getOpcode() == BO_Mul);
  const std::string elementCast = "(" + formatDeclaration(index, element) + ")";
  const std::string unsignedCast = needsUnsigned ? "(u" + formatDeclaration(index, element) + ")" : "";
  const auto getOperandComponent = [&](const Expr* operand, unsigned component) {
    const Text text = index.code.copyText(index.getSpan(operand));
    if (!skipImplicitNodes(operand)->getType()->isVectorType()) return unsignedCast + elementCast + "(" + text + ")";
    return unsignedCast + (index.getSpan(operand).size() == 1 ? text : "(" + text + ")") +
           getComponentSelector(type, component);
  };
  Text literal = "(" + formatDeclaration(index, type) + ")(";
  for (unsigned component = 0; component < getVectorWidth(type); ++component) {
    const Text result = getOperandComponent(operation->getLHS(), component) +
                        (" " + operation->getOpcodeStr().str() + " ") +
                        getOperandComponent(operation->getRHS(), component);
    literal += (needsUnsigned ? elementCast + "(" + result + ")" : result) +
               (component + 1 == getVectorWidth(type) ? ")" : ", ");
  }
  edits.add(EditBuilder(index.code)
                .replace(index.getSpan(operation), literal)
                .addDependency(Dependency::Kind::Expression, index.getSpan(operation)),
            makeRewriteKey(2, operation->getOpcodeStr()));
}

} // namespace

void scalarizeVectorExpression(const AstIndex& index, EditCollector& edits) {
  for (const auto* swizzle : index.getNodes<ExtVectorElementExpr>())
    if (isEvaluatedAtRunTime(index, swizzle)) expandSwizzle(index, swizzle, edits);
  for (const auto* operation : index.getNodes<BinaryOperator>())
    if (isEvaluatedAtRunTime(index, operation)) scalarizeBinaryOperation(index, operation, edits);
}

} // namespace clreduce::pass
