// UB checks for division, signed overflow, conversions to integers, and missing return values.
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/translation_unit.h"
#include "passes/frontend/type_utils.h"

#include <clang/AST/ParentMapContext.h>

namespace clreduce {
namespace {

using namespace clang;

constexpr const char* conversionOverflowMessage = "a conversion of a value that the integer type cannot represent";

/// Returns an OpenCL C condition that is true if the floating-point expression `rounded` is outside the range of the
/// type `integer`.
std::string buildOutOfRangeCondition(const AstIndex& index, const std::string& rounded, QualType integer) {
  const bool isSigned = integer->isSignedIntegerOrEnumerationType();
  const uint64_t bits = index.ast.getTypeSize(integer) - (isSigned ? 1 : 0);
  return fmt::format("!({0} < 0x1p{1}f && {0} >= {2})", rounded, bits, isSigned ? fmt::format("-0x1p{}f", bits) : "0");
}

/// Defines a function that checks `operation` on two operands of `type`, and returns the start of a call: its name and
/// `(`. The function returns the result, or the right operand if `returnsRightOperand` is true. `target` is the type
/// that receives the result. Returns std::nullopt if the operation is always defined.
std::optional<std::string> defineCheckedOperation(Instrumenter& instrumenter, BinaryOperatorKind operation,
                                                  QualType type, QualType target, SourceLocation location,
                                                  bool returnsRightOperand) {
  const std::string operatorToken = BinaryOperator::getOpcodeStr(operation).str();
  const auto defineCheck = [&](const std::string& condition, const std::string& report, const std::string& result) {
    return instrumenter.defineFunction(type, {type, type},
                                       fmt::format("if ({}({})) {} return {};", type->isVectorType() ? "any" : "",
                                                   condition, report, returnsRightOperand ? "b" : result)) +
           "(";
  };
  if (type->isRealFloatingType() && target->isIntegerType() && !target->isBooleanType())
    return defineCheck(buildOutOfRangeCondition(instrumenter.index, "trunc(a " + operatorToken + " b)", target),
                       instrumenter.buildReportStatement(location, conversionOverflowMessage), "");
  const bool isDivision = operation == BO_Div || operation == BO_Rem;
  const bool isSigned = type->hasSignedIntegerRepresentation();
  const bool canOverflow = isSigned && (operation == BO_Add || operation == BO_Sub || operation == BO_Mul);
  const bool isIntegerOperation = type->hasIntegerRepresentation() && !type->isEnumeralType();
  if (!isIntegerOperation || !(isDivision || canOverflow)) return std::nullopt;
  const std::string name = formatDeclaration(instrumenter.index, type);
  const uint64_t signBitIndex = instrumenter.index.ast.getTypeSize(getComponentType(type)) - 1;
  if (isDivision) {
    const std::string overflows = fmt::format(" || (b == ({0})-1 && a == ({0})((ulong)1 << {1}))", name, signBitIndex);
    return defineCheck(
        fmt::format("b == ({})0{}", name, isSigned ? overflows : ""),
        "{" + instrumenter.buildReportStatement(location, "division by zero, or of the minimum integer by -1") +
            "return a;}",
        "a " + operatorToken + " b");
  }
  const std::string wrapped = fmt::format("as_{0}(as_u{0}(a) {1} as_u{0}(b))", name, operatorToken);
  const std::string signs = operation == BO_Add ? "~(a ^ b)" : "(a ^ b)";
  return defineCheck(operation == BO_Mul ? fmt::format("mul_hi(a, b) != {} >> {}", wrapped, signBitIndex)
                                         : fmt::format("({} & (a ^ {})) < ({})0", signs, wrapped, name),
                     instrumenter.buildReportStatement(location, "signed overflow"), wrapped);
}

void instrumentBinaryOperator(Instrumenter& instrumenter, const BinaryOperator* binary) {
  const Span operatorToken = instrumenter.index.getSpan(binary->getOperatorLoc());
  const Span right = instrumenter.index.getSpan(binary->getRHS());
  if (!operatorToken || !right || binary->getLHS()->getType()->isPointerType()) return;
  if (const auto* update = dyn_cast<CompoundAssignOperator>(binary)) {
    const auto call =
        defineCheckedOperation(instrumenter, BinaryOperator::getOpForCompoundAssignment(update->getOpcode()),
                               update->getComputationResultType(), update->getType(), update->getOperatorLoc(), true);
    if (const auto target = call ? instrumenter.captureAssignmentTarget(update, update->getLHS()) : std::nullopt)
      instrumenter.wrapSpan(right, *call + *target + ", ", ")");
  } else if (const auto call = defineCheckedOperation(instrumenter, binary->getOpcode(), binary->getType(),
                                                      binary->getType(), binary->getOperatorLoc(), false)) {
    instrumenter.wrapSpan(instrumenter.index.getSpan(binary), *call, ")");
    instrumenter.replaceToken(operatorToken, ",");
  }
}

void instrumentUnaryOperator(Instrumenter& instrumenter, const UnaryOperator* unary) {
  const Span span = instrumenter.index.getSpan(unary);
  const QualType type = unary->getType();
  if (unary->getOpcode() == UO_Minus) {
    if (const auto call = defineCheckedOperation(instrumenter, BO_Sub, type, type, unary->getOperatorLoc(), false)) {
      instrumenter.wrapSpan(span, *call + "0", ")");
      instrumenter.replaceToken(Span::fromToken(span.first), ",");
    }
  } else if (unary->isIncrementDecrementOp() && !instrumenter.index.ast.isPromotableIntegerType(type)) {
    // The check requires the old value, so the inverse operation is first applied to the result of a prefix operator.
    const BinaryOperatorKind step = unary->isIncrementOp() ? BO_Add : BO_Sub;
    const auto call = defineCheckedOperation(instrumenter, step, type, type, unary->getOperatorLoc(), true);
    if (!call) return;
    const std::string name = formatDeclaration(instrumenter.index, type);
    const std::string oldValue =
        unary->isPostfix() ? "a" : fmt::format("as_{0}(as_u{0}(a) {1} (u{0})1)", name, step == BO_Add ? "-" : "+");
    instrumenter.wrapSpan(
        span, instrumenter.defineFunction(type, {type}, fmt::format("{}{}, 1); return a;", *call, oldValue)) + "(",
        ")");
  }
}

/// Returns the integer type to which the floating-point `value` is explicitly or implicitly converted, or std::nullopt
/// if there is no such conversion.
std::optional<QualType> findIntegerConversionType(const AstIndex& index, const Expr* value) {
  if (value->getType().isNull() || !value->getType()->isRealFloatingType()) return std::nullopt;
  for (auto parents = index.ast.getParents(*value); !parents.empty() && parents[0].get<CastExpr>() != nullptr;
       parents = index.ast.getParents(parents[0])) {
    const auto* cast = parents[0].get<CastExpr>();
    if (cast->getCastKind() == CK_FloatingToIntegral) return cast->getType();
    if (cast->getCastKind() != CK_LValueToRValue && cast->getCastKind() != CK_NoOp) break;
  }
  return std::nullopt;
}

void instrumentConversionCall(Instrumenter& instrumenter, const CallExpr* call) {
  const std::string name = getCalledBuiltInName(instrumenter.index, call);
  if (!matchesNamePattern(name, "convert_u?(char|short|int|long)[0-9]*(_rt.)?") ||
      !call->getArg(0)->getType()->hasFloatingRepresentation())
    return;
  std::string rounding = "trunc";
  for (const auto& [mode, function] : {std::pair{"_rte", "rint"}, {"_rtp", "ceil"}, {"_rtn", "floor"}})
    if (name.ends_with(mode)) rounding = function;
  instrumenter.wrapBuiltInCall(
      call,
      emitComponentLoop(call->getType(), getCallArgumentTypes(call),
                        fmt::format("if ({}) {}",
                                    buildOutOfRangeCondition(instrumenter.index, rounding + "($a)",
                                                             getComponentType(call->getType())),
                                    instrumenter.buildReportStatement(call->getExprLoc(), conversionOverflowMessage))));
}

/// Detects out-of-range conversions in constant expressions at compile time, since a constant expression cannot contain
/// a run-time check.
void checkConstantConversions(Instrumenter& instrumenter) {
  const AstIndex& index = instrumenter.index;
  for (const auto* value : index.getNodes<Expr>()) {
    const auto target = value->isInstantiationDependent() ? std::nullopt : findIntegerConversionType(index, value);
    llvm::APFloat floatValue(0.0);
    if (!target || !mustBeConstant(index, value) || !value->EvaluateAsFloat(floatValue, index.ast)) continue;
    llvm::APSInt integer(index.ast.getIntWidth(*target), (*target)->isUnsignedIntegerOrEnumerationType());
    if (bool isExact = false;
        floatValue.convertToInteger(integer, llvm::APFloat::rmTowardZero, &isExact) == llvm::APFloat::opInvalidOp)
      instrumenter.staticUbDiagnostic =
          formatSourceLocation(index.ast.getSourceManager(), value->getExprLoc()) + ": " + conversionOverflowMessage;
  }
}

} // namespace

void insertArithmeticChecks(Instrumenter& instrumenter) {
  const AstIndex& index = instrumenter.index;
  checkConstantConversions(instrumenter);
  for (const Expr* expression : instrumenter.getRuntimeExpressions()) {
    if (const auto target = findIntegerConversionType(index, expression))
      instrumenter.wrapSpan(
          index.getSpan(expression),
          instrumenter.defineFunction(
              expression->getType(), {expression->getType()},
              fmt::format("if ({}) {} return a;", buildOutOfRangeCondition(index, "trunc(a)", *target),
                          instrumenter.buildReportStatement(expression->getExprLoc(), conversionOverflowMessage))) +
              "((",
          "))");
    if (const auto* call = dyn_cast<CallExpr>(expression)) instrumentConversionCall(instrumenter, call);
    if (expression->isEvaluatable(index.ast)) continue;
    if (const auto* binary = dyn_cast<BinaryOperator>(expression)) instrumentBinaryOperator(instrumenter, binary);
    if (const auto* unary = dyn_cast<UnaryOperator>(expression)) instrumentUnaryOperator(instrumenter, unary);
  }
  for (const FunctionDecl* function : getFunctionDefinitions(index))
    if (!function->getReturnType()->isVoidType())
      instrumenter.wrapSpan(
          Span::fromToken(index.getSpan(function->getBody()).getLastIndex()),
          instrumenter.buildReportStatement(function->getEndLoc(), "the function ends without a return value"), "");
}

} // namespace clreduce
