// UB checks for built-in calls whose result is undefined or implementation-defined for the given arguments.
#include "common/launch.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/type_utils.h"

namespace clreduce {
namespace {

using namespace clang;

/// A precondition of the built-ins whose names match `namePattern`.
struct BuiltInDomain {
  const char* namePattern;
  enum class OperandKind : uint8_t { Signed, Unsigned, Floats, Any } operandKind;
  /// An OpenCL C condition on one component of each argument, which is true if the precondition is violated.
  const char* violationCondition;
  const char* description;
};

using enum BuiltInDomain::OperandKind;
constexpr auto builtInDomains = std::to_array<BuiltInDomain>({
    {"m(ul|ad)24", Signed, "$a >> 23 != $a >> 31 || $b >> 23 != $b >> 31", "a factor that does not fit in 24 bits"},
    {"m(ul|ad)24", Unsigned, "($a | $b) >> 24", "a factor that does not fit in 24 bits"},
    {"clamp", Any, "!($b <= $c)", "a lower bound greater than the upper bound"},
    {"clamp|min|max", Floats, "isnan($a) || isnan($b)", "a NaN"},
    {"mix", Floats, "!($c >= 0 && $c <= 1)", "a blend factor outside [0, 1]"},
    {"smoothstep", Floats, "!($a < $b) || isnan($c)", "edge0 >= edge1, or a NaN"},
    {"ilogb", Floats, "$a == 0 || isnan($a)", "zero or a NaN"},
    {"frexp", Floats, "!isfinite($a)", "a value that is not finite"},
    {"remquo", Floats, "!(fabs($a / $b) < 127)", "a quotient of more than 7 bits"},
    {"half_(sin|cos|tan)", Floats, "!(fabs($a) <= 65536)", "a magnitude greater than 65536"},
    {"(half|native)_powr", Floats, "!($a >= 0)", "a negative base"},
});

bool matchesOperandKind(BuiltInDomain::OperandKind operandKind, QualType type) {
  if (operandKind == Floats) return type->hasFloatingRepresentation();
  return operandKind == Any ||
         (operandKind == Signed ? type->hasSignedIntegerRepresentation() : type->hasUnsignedIntegerRepresentation());
}

/// Checks the image read `call` for a sampler that is invalid for it, and for out-of-bounds coordinates with the
/// addressing mode CLK_ADDRESS_NONE.
void instrumentImageRead(Instrumenter& instrumenter, const CallExpr* call) {
  // The value of CLK_ADDRESS_REPEAT. CLK_ADDRESS_MIRRORED_REPEAT has a higher value.
  constexpr uint32_t addressRepeatMode = 6;
  const auto sampler = getSamplerFlags(instrumenter.index, call);
  const uint32_t bits = sampler.value_or(0);
  const QualType coordinateType = getCallArgumentTypes(call).back();
  const bool isUnnormalizedNearest = (bits & (SamplerBits::normalized | SamplerBits::linear)) == 0;
  const bool misusesIntegerCoordinates = coordinateType->hasIntegerRepresentation() && !isUnnormalizedNearest;
  const bool interpolatesIntegers = (bits & SamplerBits::linear) != 0 && call->getType()->hasIntegerRepresentation();
  const bool repeatsUnnormalizedCoordinates =
      (bits & SamplerBits::addressMask) >= addressRepeatMode && (bits & SamplerBits::normalized) == 0;
  if (misusesIntegerCoordinates || interpolatesIntegers || repeatsUnnormalizedCoordinates)
    return instrumenter.reportOnEvaluation(call, "a sampler that is invalid for this image read");
  if ((bits & SamplerBits::addressMask) != 0) return;
  const std::string image = formatDeclaration(instrumenter.index, getCallArgumentTypes(call).front());
  const std::string coordinateName = sampler ? "c" : "b";
  std::string condition = "0";
  const std::array dimensionNames{"width", "height", "depth"};
  for (int dimension = 0; dimension < image[image.find("image") + 5] - '0'; ++dimension)
    condition += fmt::format(
        " || !({0} >= 0 && {0} < {1})",
        coordinateType->isVectorType() ? fmt::format("{}[{}]", coordinateName, dimension) : coordinateName,
        (bits & SamplerBits::normalized) != 0 ? "1" : fmt::format("get_image_{}(a)", dimensionNames.at(dimension)));
  instrumenter.wrapBuiltInCall(
      call, fmt::format("if ({}) {}", condition,
                        instrumenter.buildReportStatement(call->getExprLoc(), "a read outside the image")));
}

/// Checks that `value` is finite if it is an operand or the result of an operation, as -cl-finite-math-only requires.
void insertFinitenessCheck(Instrumenter& instrumenter, const Expr* value) {
  const QualType type = value->getType();
  const Stmt* parent = getParentIgnoringParens(instrumenter.index, value);
  const auto* binary = dyn_cast_or_null<BinaryOperator>(parent);
  const bool isOperand =
      isBuiltInCall(instrumenter.index, parent) || (binary != nullptr && binary->getOpcode() != BO_Assign);
  const bool isOperandOrResult = isOperand || isa<BinaryOperator, CallExpr>(value);
  const bool isFloatingValue = type->hasFloatingRepresentation() && !mustBeLvalue(instrumenter.index, value);
  if (!isFloatingValue || !isOperandOrResult || isa<ParenExpr>(value)) return;
  const std::string report = instrumenter.buildReportStatement(
      value->getExprLoc(), "a NaN or an infinity, although the build options require finite values");
  instrumenter.wrapSpan(
      instrumenter.index.getSpan(value),
      instrumenter.defineFunction(type, {type},
                                  emitComponentLoop(type, {type}, "if (!isfinite($a)) " + report) + " return a;") +
          "((",
      "))");
}

} // namespace

void insertBuiltInChecks(Instrumenter& instrumenter) {
  const std::vector<std::string> options = instrumenter.index.code.getTestCase().getOptions();
  const bool isFiniteMathOnly =
      llvm::is_contained(options, "-cl-finite-math-only") || llvm::is_contained(options, "-cl-fast-relaxed-math");
  for (const Expr* expression : instrumenter.getRuntimeExpressions()) {
    if (isFiniteMathOnly) insertFinitenessCheck(instrumenter, expression);
    const std::string name = getCalledBuiltInName(instrumenter.index, expression);
    if (name.empty()) continue;
    const auto* call = cast<CallExpr>(expression);
    if (name.starts_with("read_image")) instrumentImageRead(instrumenter, call);
    std::string checks;
    for (const BuiltInDomain& domain : builtInDomains)
      if (matchesNamePattern(name, domain.namePattern) &&
          matchesOperandKind(domain.operandKind, getCallArgumentTypes(call).front()))
        checks +=
            fmt::format("if ({}) {}", domain.violationCondition,
                        instrumenter.buildReportStatement(call->getExprLoc(), name + " of " + domain.description));
    if (!checks.empty())
      instrumenter.wrapBuiltInCall(call, emitComponentLoop(call->getType(), getCallArgumentTypes(call), checks));
  }
}

} // namespace clreduce
