// Perturbs floating-point results within the bounds of the OpenCL specification's section on relative error.
#include "common/launch.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/type_utils.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce {
namespace {

using namespace clang;

/// Perturbs `x` by at most `error`. Runs 0 to 3 use the full error: always up, always down, and alternating by site in
/// both phases. Runs 4 and 5 use a pseudo-random fraction of it, and run 6 flushes denormals to zero. Runs 0 to 5 also
/// negate a NaN, and a zero whose sign is unspecified.
constexpr const char* perturbationSource = R"(
__attribute__((weak)) TYPE clreduce_vary_TYPE(TYPE x, TYPE error, uint site, int zeroIsOpen) {
#if CLREDUCE_RUN == 6
  return fabs(x) < LIMIT_MIN ? copysign((TYPE)0, x) : x;
#else
  if (isnan(x) || (zeroIsOpen && x == 0 && error == 0)) return -x;
  if (isinf(x) || error == 0) return x;
#if CLREDUCE_RUN < 4
  return (CLREDUCE_RUN + CLREDUCE_RUN / 2 * site) & 1 ? x - error : x + error;
#else
  return x + error * (TYPE)((int)((as_uint((float)x) + site * 0x85EBCA6B + CLREDUCE_RUN) * 0x9E3779B1) * 0x1p-31f);
#endif
#endif
})";

struct BuiltInErrorBound {
  const char* namePattern;
  // The maximum error of one component. `ULP` expands to an ulp of the result, `EPS` to the type's epsilon, and
  // `SIZE(x)` to the 1-norm of the argument `x`.
  const char* error;
};

/// The error bounds of the built-in functions. The first row that matches a built-in's name applies. A built-in without
/// a row is exact.
constexpr auto builtInErrorBounds = std::to_array<BuiltInErrorBound>({
    {"native_(sin|cos)", "0x1p-10f * (1 + fabs($a))"},
    {"native_tan", "0x1p-10f * (1 + fabs($a)) * (1 + $r * $r)"},
    {"native_(log.*|a(sin|cos|tan).*|.*h|.*pi|expm1|sincos)|(native_)?lgamma.*", "0x1p-10f * (1 + fabs($r))"},
    {"native_.*|half_.*|fast_.*", "0x1p-9f * fabs($r)"},
    {"mad", "EPS * fabs($a * $b) * (fma($a, $b, -($a * $b)) != 0)"},
    {"dot|cross", "2 * EPS * SIZE(a) * SIZE(b)"},
    {"mix", "4 * EPS * (fabs($a) + fabs($b))"},
    {"smoothstep", "1e-5f"},
    {"pow.?|rootn|erfc?|tgamma|length|distance|normalize", "16 * ULP"},
    {"a?(sin|cos|tan)(h|pi)?|atan2(pi)?|sincos|exp.*|log(2|10|1p)?|r?sqrt|cbrt|hypot|degrees|radians", "6 * ULP"},
    {"read_image[fh]", "3 * ULP"},
});

class RoundingPerturber {
public:
  explicit RoundingPerturber(Instrumenter& instrumenter) : instrumenter_(instrumenter), index_(instrumenter.index) {
    const std::vector<std::string> options = index_.code.getTestCase().getOptions();
    isRelaxedMath_ = llvm::is_contained(options, "-cl-fast-relaxed-math") ||
                     llvm::is_contained(options, "-cl-unsafe-math-optimizations");
    isZeroSignUnspecified_ = isRelaxedMath_ || llvm::is_contained(options, "-cl-no-signed-zeros");
    // Atomic operations may accumulate a sum in any order.
    mayReassociate_ = isRelaxedMath_ || llvm::any_of(instrumenter.getRuntimeExpressions(), [&](const Expr* expression) {
                        return getCalledBuiltInName(index_, expression).starts_with("atom");
                      });
  }

  void perturbOperator(const BinaryOperator* binary) {
    const auto* update = dyn_cast<CompoundAssignOperator>(binary);
    const BinaryOperatorKind operation =
        update != nullptr ? BinaryOperator::getOpForCompoundAssignment(update->getOpcode()) : binary->getOpcode();
    const QualType type = update != nullptr ? update->getComputationResultType() : binary->getLHS()->getType();
    const Span operatorToken = index_.getSpan(binary->getOperatorLoc());
    const bool isExactOperation = operation == BO_Assign || operation == BO_Comma || binary->isLogicalOp();
    if (!type->hasFloatingRepresentation() || !operatorToken || isExactOperation) return;
    const auto target = update != nullptr ? instrumenter_.captureAssignmentTarget(update, update->getLHS()) : "";
    if (!target) return;
    const QualType result = update != nullptr ? type : binary->getType();
    const std::string body = fmt::format(
        "{} {} = a {} b; {} return r;", emitDenormalFlush({type, type}), formatDeclaration(index_, result, "r"),
        BinaryOperator::getOpcodeStr(operation).str(),
        binary->isComparisonOp()
            ? ""
            : emitResultPerturbation(type, {type, type}, getOperatorErrorBound(operation), isZeroSignUnspecified_));
    const std::string call = instrumenter_.defineFunction(result, {type, type}, body) + "(";
    instrumenter_.wrapSpan(index_.getSpan(update != nullptr ? binary->getRHS() : binary),
                           update != nullptr ? call + *target + ", " : call, ")");
    instrumenter_.replaceToken(operatorToken, update != nullptr ? "=" : ",");
  }

  void perturbCall(const CallExpr* call) {
    const std::string name = getCalledBuiltInName(index_, call);
    const QualType type = call->getType();
    const std::vector<QualType> types = getCallArgumentTypes(call);
    const bool takesFloats =
        llvm::any_of(types, [](QualType argumentType) { return argumentType->hasFloatingRepresentation(); });
    if (name.empty() || type->isVoidType()) return;
    const bool isExempt = matchesNamePattern(name, "printf|atom.*|vload.*|(bit)?select|shuffle2?|__.*");
    const bool computesWithFloats = takesFloats || name.starts_with("read_image");
    if (isExempt || !computesWithFloats) return;
    const auto findErrorBound = [](const std::string& builtInName) {
      return llvm::find_if(builtInErrorBounds, [&](const BuiltInErrorBound& row) {
        return matchesNamePattern(builtInName, row.namePattern);
      });
    };
    const auto* row = findErrorBound(name);
    // With relaxed math, the functions with a bound of 6 or 16 ulp get the bounds of their native_ versions.
    const bool isNative = name.starts_with("native_") || (isRelaxedMath_ && row != builtInErrorBounds.end() &&
                                                          std::string_view(row->error).ends_with("6 * ULP"));
    if (isNative && !name.starts_with("native_")) row = findErrorBound("native_" + name);
    std::string after =
        isNative ? emitComponentLoop(type, types, "if (!isfinite($r) && CLREDUCE_RUN == 0) $r = 0;") : "";
    const std::string error = row != builtInErrorBounds.end() ? row->error : "0";
    if (type->hasFloatingRepresentation())
      after += emitResultPerturbation(type, types, error,
                                      isZeroSignUnspecified_ || isNative ||
                                          matchesNamePattern(name, "f?m(in|ax).*|clamp|mad|dot|cross|mix"));
    if (name == "sincos")
      after += fmt::format("{{ {} = *b; {} *b = r; }}", formatDeclaration(index_, type, "r"),
                           emitResultPerturbation(type, types, error, false));
    instrumenter_.wrapBuiltInCall(
        call, emitDenormalFlush(types) + (name.starts_with("read_image") ? emitCoordinatePerturbation(call) : ""),
        after);
  }

private:
  /// Returns the error bound of `operation`. An inexact product may be contracted into an fma, which is modelled as a
  /// rounding error of the product.
  std::string getOperatorErrorBound(BinaryOperatorKind operation) const {
    if (operation == BO_Div) return isRelaxedMath_ ? "8 * ULP" : "3 * ULP";
    if (operation == BO_Mul) return isRelaxedMath_ ? "2 * ULP" : "(fma($a, $b, -$r) != 0) * ULP";
    return mayReassociate_ ? "2 * EPS * fmax(fabs($a), fabs($b))" : "0";
  }

  /// Returns statements that perturb the coordinates of the image read `read`. Only nearest filtering with unnormalised
  /// coordinates is exact.
  std::string emitCoordinatePerturbation(const CallExpr* read) {
    const uint32_t bits = getSamplerFlags(index_, read).value_or(0);
    const std::vector<QualType> types = getCallArgumentTypes(read);
    if ((bits & (SamplerBits::normalized | SamplerBits::linear)) == 0 || !types.back()->hasFloatingRepresentation())
      return "";
    const std::string error = (bits & SamplerBits::normalized) != 0 ? "0x1p-7f / get_image_width(a)" : "0x1p-7f";
    return emitComponentLoop(
        types.back(), types,
        fmt::format("$c = {}($c, {}, {}, 0);", declarePerturbationFunction(types.back()), error, ++siteCount_));
  }

  /// Declares the perturbation function for the element type of `type`, and returns its name.
  std::string declarePerturbationFunction(QualType type) {
    const std::string name = formatDeclaration(index_, getComponentType(type));
    instrumenter_.addToPrelude(boost::replace_all_copy(
        boost::replace_all_copy(std::string(perturbationSource), "TYPE", name), "LIMIT", getLimitMacroPrefix(type)));
    return "clreduce_vary_" + name;
  }

  /// Returns the prefix of the limit macros for the element type of `type`, such as `FLT` for `FLT_MIN`.
  static std::string getLimitMacroPrefix(QualType type) {
    if (getComponentType(type)->isHalfType()) return "HALF";
    return getComponentType(type)->isSpecificBuiltinType(BuiltinType::Double) ? "DBL" : "FLT";
  }

  /// Returns statements that flush denormal arguments to zero in run 6. `types` are the argument types.
  std::string emitDenormalFlush(const std::vector<QualType>& types) {
    std::string text;
    for (size_t parameterIndex = 0; parameterIndex < types.size(); ++parameterIndex)
      if (types[parameterIndex]->hasFloatingRepresentation())
        text += emitComponentLoop(types[parameterIndex], types,
                                  fmt::format("${0} = {1}(${0}, 0, 0, 0);", static_cast<char>('a' + parameterIndex),
                                              declarePerturbationFunction(types[parameterIndex])));
    return "\n#if CLREDUCE_RUN == 6\n" + text + "\n#endif\n";
  }

  /// Returns statements that perturb the result `r` of `type` by at most `error`. `types` are the argument types.
  std::string emitResultPerturbation(QualType type, const std::vector<QualType>& types, std::string error,
                                     bool isZeroSignUnspecified) {
    boost::replace_all(error, "ULP", "EPS * fabs($r)");
    boost::replace_all(error, "EPS", getLimitMacroPrefix(type) + "_EPSILON");
    for (const std::string name : {"a", "b"})
      boost::replace_all(error, "SIZE(" + name + ")",
                         fmt::format("dot(fabs({}), ({})1)", name, formatDeclaration(index_, types.back())));
    return emitComponentLoop(type, types,
                             fmt::format("$r = {}($r, {}, {}{}, {:d});", declarePerturbationFunction(type), error,
                                         ++siteCount_, type->isVectorType() ? " + i" : "", isZeroSignUnspecified));
  }

  Instrumenter& instrumenter_;
  const AstIndex& index_;
  bool isRelaxedMath_ = false, isZeroSignUnspecified_ = false, mayReassociate_ = false;
  unsigned siteCount_ = 0;
};

} // namespace

void varyRounding(Instrumenter& instrumenter) {
  RoundingPerturber perturber(instrumenter);
  for (const Expr* expression : instrumenter.getRuntimeExpressions()) {
    if (const auto* binary = dyn_cast<BinaryOperator>(expression)) perturber.perturbOperator(binary);
    if (const auto* call = dyn_cast<CallExpr>(expression)) perturber.perturbCall(call);
  }
}

} // namespace clreduce
