#include "passes/frontend/instrumentation/instrumenter.h"

#include "common/sim.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/kernel_signatures.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/translation_unit.h"
#include "passes/frontend/type_utils.h"

#include <boost/algorithm/string/replace.hpp>
#include <llvm/Support/Regex.h>

namespace clreduce {
namespace {

using namespace clang;

std::string getWrapperParameterName(size_t parameterIndex) { return {static_cast<char>('a' + parameterIndex)}; }

} // namespace

std::vector<const Expr*> Instrumenter::getRuntimeExpressions() const {
  std::vector<const Expr*> evaluated = index.getNodes<Expr>();
  std::erase_if(evaluated, [&](const Expr* expression) {
    return index.getEnclosingFunction(expression) == nullptr || expression->isInstantiationDependent() ||
           expression->getType().isNull() || isa<InitListExpr, DesignatedInitExpr>(expression) ||
           mustBeConstant(index, expression);
  });
  return evaluated;
}

void Instrumenter::wrapSpan(Span span, std::string opening, std::string closing) {
  if (span) wraps_.push_back({span, std::move(opening), std::move(closing)});
}

void Instrumenter::addToPrelude(const std::string& text) {
  if (!prelude_.contains(text)) prelude_ += text + "\n";
}

std::string Instrumenter::defineFunction(QualType result, const std::vector<QualType>& parameters,
                                         const std::string& body) {
  std::vector<std::string> declarations;
  for (const QualType type : parameters)
    declarations.push_back(clreduce::formatDeclaration(index, type, getWrapperParameterName(declarations.size())));
  const std::string name = generateName();
  prelude_ += fmt::format("{} {}({}) {{ {} }}\n", clreduce::formatDeclaration(index, result), name,
                          joinStrings(declarations, ", "), body);
  return " " + name;
}

void Instrumenter::wrapBuiltInCall(const CallExpr* call, const std::string& before, const std::string& after) {
  std::vector<std::string> arguments;
  for (const QualType type : getCallArgumentTypes(call)) {
    const bool needsSplat = hasScalarArgumentForVector(index, call) && !type->isVectorType();
    arguments.push_back(
        (needsSplat ? fmt::format("({}{})", clreduce::formatDeclaration(index, type), getVectorWidth(call->getType()))
                    : "") +
        getWrapperParameterName(arguments.size()));
  }
  const Span callee = index.getSpan(call->getCallee()->IgnoreParenImpCasts());
  if (!callee) return;
  replaceToken(callee,
               defineFunction(call->getType(), getCallArgumentTypes(call),
                              fmt::format("{} {} = {}({}); {} return r;", before,
                                          clreduce::formatDeclaration(index, call->getType(), "r"),
                                          getCalledBuiltInName(index, call), joinStrings(arguments, ", "), after)));
}

std::optional<std::string> Instrumenter::captureAssignmentTarget(const Expr* update, const Expr* target) {
  if (!target->HasSideEffects(index.ast, false)) return "(" + index.code.copyText(index.getSpan(target)).bytes + ")";
  // A vector component has no address, so take the address of the vector.
  const Expr* object = target->IgnoreParens();
  while (isa<ExtVectorElementExpr>(object)) object = cast<ExtVectorElementExpr>(object)->getBase()->IgnoreParens();
  const Span updateSpan = index.getSpan(update);
  const Span objectSpan = index.getSpan(object);
  if (!objectSpan || object->refersToVectorElement() || !object->isLValue()) return std::nullopt;
  const std::string name = generateName();
  const std::string dereference = "(*" + name + ")";
  const auto getText = [&](Span part) { return index.code.copyText(part).bytes; };
  wrapSpan(updateSpan, "({ __auto_type " + name + " = &(", "; })");
  for (uint32_t token = updateSpan.first; token < objectSpan.first; ++token) replaceToken(Span::fromToken(token), "");
  wrapSpan(objectSpan, "", "); " + getText({updateSpan.first, objectSpan.first}) + dereference);
  return "(" + getText({index.getSpan(target).first, objectSpan.first}) + dereference +
         getText({objectSpan.end, index.getSpan(target).end}) + ")";
}

std::string Instrumenter::buildReportStatement(SourceLocation location, std::string_view description,
                                               std::string_view reportPrefix) const {
  return fmt::format(R"(printf("\n{}{}: {}\n");)", reportPrefix,
                     formatSourceLocation(index.ast.getSourceManager(), location), description);
}

void Instrumenter::reportOnEvaluation(const Expr* expression, std::string_view description,
                                      std::string_view reportPrefix) {
  wrapSpan(index.getSpan(expression),
           "(({" + buildReportStatement(expression->getExprLoc(), description, reportPrefix) + "}), ", ")");
}

void Instrumenter::emitEdits(EditBuilder& builder, const TestCase::Part& unit) const {
  std::string extensions = "\n";
  for (const char* name : {"cl_khr_fp64", "cl_khr_fp16"})
    extensions += fmt::format("#ifdef {0}\n#pragma OPENCL EXTENSION {0} : enable\n#endif\n", name);
  builder.replaceBytes(unit.begin, unit.begin, (prelude_.empty() ? "" : extensions) + prelude_ + "\n");
  std::vector<Wrap> outerFirst = wraps_;
  std::ranges::stable_sort(outerFirst, std::greater{}, [](const Wrap& entry) { return entry.span.size(); });
  std::map<uint32_t, std::string> before;
  std::map<uint32_t, std::string> after;
  for (const auto& [span, opening, closing] : outerFirst) {
    before[span.first] += opening;
    after[span.getLastIndex()].insert(0, closing);
  }
  for (uint32_t token = unit.tokens.first; token < unit.tokens.end; ++token)
    if (before.contains(token) || after.contains(token) || replacements_.contains(token))
      builder.replace(Span::fromToken(token),
                      before[token] +
                          (replacements_.contains(token) ? replacements_.at(token) : std::string(index.code[token])) +
                          after[token]);
}

QualType getComponentType(QualType type) {
  return type->isVectorType() ? type->castAs<VectorType>()->getElementType() : type;
}

std::string emitComponentLoop(QualType type, const std::vector<QualType>& types, std::string body) {
  const auto expandPlaceholder = [&](const std::string& name, QualType variableType) {
    boost::replace_all(body, "$" + name, variableType->isVectorType() ? name + "[i]" : name);
  };
  expandPlaceholder("r", type);
  for (size_t parameterIndex = 0; parameterIndex < types.size(); ++parameterIndex)
    expandPlaceholder(getWrapperParameterName(parameterIndex), types[parameterIndex]);
  return type->isVectorType() ? fmt::format("for (int i = 0; i < {}; ++i) {{ {} }}", getVectorWidth(type), body) : body;
}

std::vector<QualType> getCallArgumentTypes(const CallExpr* call) {
  std::vector<QualType> types;
  for (const Expr* argument : call->arguments()) types.push_back(argument->getType());
  if (const FunctionDecl* callee = call->getDirectCallee())
    for (unsigned parameterIndex = 0; parameterIndex < std::min<size_t>(types.size(), callee->getNumParams());
         ++parameterIndex)
      types[parameterIndex] = callee->getParamDecl(parameterIndex)->getType();
  return types;
}

std::string getCalledBuiltInName(const AstIndex& index, const Stmt* node) {
  return isBuiltInCall(index, node) ? cast<CallExpr>(node)->getDirectCallee()->getNameAsString() : "";
}

bool matchesNamePattern(const std::string& name, const std::string& pattern) {
  static std::map<std::string, llvm::Regex> regexCache;
  return !name.empty() && regexCache.try_emplace(pattern, "^(" + pattern + ")$").first->second.match(name);
}

std::optional<uint32_t> getSamplerFlags(const AstIndex& index, const CallExpr* read) {
  if (read->getNumArgs() < 3) return std::nullopt;
  const auto evaluateSampler = [&](const Expr* sampler) -> std::optional<uint32_t> {
    Expr::EvalResult bits;
    const bool isKnown = sampler != nullptr && sampler->IgnoreParenImpCasts()->getType()->isIntegerType() &&
                         sampler->IgnoreParenImpCasts()->EvaluateAsInt(bits, index.ast);
    return isKnown ? std::optional(static_cast<uint32_t>(bits.Val.getInt().getZExtValue())) : std::nullopt;
  };
  const auto* use = dyn_cast<DeclRefExpr>(read->getArg(1)->IgnoreParenImpCasts());
  const auto* variable = use != nullptr ? dyn_cast<VarDecl>(use->getDecl()) : nullptr;
  if (const auto bits = evaluateSampler(variable != nullptr ? variable->getInit() : read->getArg(1))) return bits;
  // A sampler parameter may receive any sampler of the launch or the source, so combine their least strict modes.
  std::vector<uint32_t> possibleFlags;
  for (const auto* declaration : index.getNodes<VarDecl>())
    if (const auto bits = declaration->getType()->isSamplerT() ? evaluateSampler(declaration->getInit()) : std::nullopt)
      possibleFlags.push_back(*bits);
  if (const auto launch = buildLaunch(index.code.getTestCase(), getKernelSignatures(index)))
    for (size_t parameterIndex = 0; parameterIndex < launch->arguments.size(); ++parameterIndex)
      if (launch->kernel.parameters[parameterIndex].kind == Parameter::Kind::Sampler)
        possibleFlags.push_back(decodeNumber<uint32_t>(launch->arguments[parameterIndex].bytes, 0));
  uint32_t combinedFlags = 0;
  for (const uint32_t bits : possibleFlags) combinedFlags |= bits;
  const bool mayNotClamp =
      llvm::any_of(possibleFlags, [](uint32_t bits) { return (bits & SamplerBits::addressMask) == 0; });
  return mayNotClamp ? combinedFlags & ~SamplerBits::addressMask : combinedFlags;
}

bool hasScalarArgumentForVector(const AstIndex& index, const CallExpr* call) {
  return call->getType()->isVectorType() &&
         matchesNamePattern(getCalledBuiltInName(index, call), "f?min|f?max|clamp|mix|step|smoothstep|ldexp") &&
         !llvm::all_of(getCallArgumentTypes(call), [](QualType type) { return type->isVectorType(); });
}

} // namespace clreduce
