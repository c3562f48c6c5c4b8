// Replaces a call of a built-in function with a call of an equivalent function from built_ins.cl. The replacement has
// the same signature, so the arguments are evaluated and converted as before.
//   Before: sincos(x, &c)
//   After:  a call of a generated function that calls sin and cos
#include "common/digest.h"
#include "passes/workarounds/safety.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>

namespace clreduce::pass {

using namespace clang;

namespace {

/// One entry of built_ins.cl for one built-in function.
struct BuiltInEquivalent {
  std::string family, typeConstraint, operation;
  unsigned variant;
  std::vector<std::string> bodyLines{};
};

/// Returns `line` with each `@name@` replaced by its entry in `values`.
std::string replacePlaceholders(std::string line, const std::map<std::string, std::string>& values) {
  for (const auto& [name, value] : values) boost::replace_all(line, "@" + name + "@", value);
  return line;
}

/// Returns the entries of built_ins.cl, keyed by the name of the built-in function.
const std::multimap<std::string, BuiltInEquivalent>& getBuiltInEquivalents() {
  static const auto table = [] {
    std::multimap<std::string, BuiltInEquivalent> entries;
    std::vector<BuiltInEquivalent*> currentEntries;
    for (const std::string& line : splitString(
#include "built_ins.inc"
             , "\n")) {
      const std::vector<std::string> fields = splitString(line, " ");
      if (fields.front() == "////") currentEntries.clear();
      for (BuiltInEquivalent* entry : currentEntries) entry->bodyLines.push_back(line);
      for (size_t fieldIndex = 4; fields.front() == "////" && fieldIndex < fields.size(); ++fieldIndex) {
        const auto [name, operation] = StringRef(fields[fieldIndex]).split('=');
        currentEntries.push_back(&entries
                                      .emplace(name, BuiltInEquivalent{fields[1], fields[3], operation.str(),
                                                                       static_cast<unsigned>(std::stoul(fields[2]))})
                                      ->second);
      }
    }
    return entries;
  }();
  return table;
}

/// Returns true if `parameterType`, or its pointee type, satisfies `typeConstraint`, the TYPES field of an entry.
bool satisfiesTypeConstraint(const AstIndex& index, const std::string& typeConstraint, QualType parameterType) {
  if (parameterType->isPointerType()) parameterType = parameterType->getPointeeType();
  if (typeConstraint == "word") return parameterType->isIntegerType() && index.ast.getTypeSize(parameterType) == 32;
  return typeConstraint == "any" || (typeConstraint == "int" ? parameterType->hasIntegerRepresentation()
                                                             : parameterType->hasFloatingRepresentation());
}

/// Returns the type of the first pointer parameter of `function`, or a null type if there is none.
QualType findPointerParameter(const FunctionDecl* function) {
  for (const ParmVarDecl* parameter : function->parameters())
    if (parameter->getType()->isPointerType()) return parameter->getType();
  return {};
}

/// Returns the name and the definition of a function that replaces `callee` with the body of `equivalent`. The function
/// is `static` if `externalSuffix` is empty.
std::pair<std::string, std::string> generateBuiltInReplacement(const AstIndex& index, const FunctionDecl* callee,
                                                               const BuiltInEquivalent& equivalent,
                                                               const std::string& externalSuffix) {
  const bool isStatic = externalSuffix.empty();
  const std::string returnTypeName = formatDeclaration(index, callee->getReturnType());
  const QualType vectorType =
      callee->getReturnType()->isVectorType() ? callee->getReturnType() : callee->getParamDecl(0)->getType();
  std::string name = "own_" + callee->getNameAsString();
  std::vector<std::string> parameters;
  for (const ParmVarDecl* parameter : callee->parameters()) {
    parameters.push_back(formatDeclaration(index, parameter->getType(), makeShortName(parameters.size())));
    for (const std::string& word : splitString(formatDeclaration(index, parameter->getType()), " *"))
      if (word != "const" && word != "volatile" && !name.ends_with("_" + word)) name += "_" + word;
  }

  name = makeUniqueIdentifier(index.code, name + externalSuffix);
  std::string text =
      fmt::format("{}{} {}({}) {{\n", isStatic ? "static " : "", returnTypeName, name, joinStrings(parameters, ", "));
  const QualType pointerType = findPointerParameter(callee);
  const auto getElementTypeName = [](QualType type) {
    return type->isPointerType() ? std::nullopt : std::optional<std::string>("element");
  };
  for (const std::string& line : equivalent.bodyLines)
    for (unsigned component = 0; component < (line.contains("@component@") ? getVectorWidth(vectorType) : 1);
         ++component)
      text +=
          "  " +
          replacePlaceholders(
              line, {{"R", returnTypeName},
                     {"U", (returnTypeName.starts_with('u') ? "" : "u") + returnTypeName},
                     {"E", pointerType.isNull() ? "" : formatDeclaration(index, pointerType->getPointeeType())},
                     {"P", pointerType.isNull() ? "" : formatDeclaration(index, pointerType, "", getElementTypeName)},
                     {"N", std::to_string(getVectorWidth(vectorType))},
                     {"op", equivalent.operation},
                     {"component", getComponentSelector(vectorType, component)},
                     {"i", std::to_string(component)}}) +
          "\n";
  // Prefix the short local names, because another build configuration could define them as macros.
  static const boost::regex localNamePattern(R"((?<![.\w])(?:a|b|c|r|old|seen|rest|element)\b)");
  return {name, boost::regex_replace(text, localNamePattern, "own_$&") + "}\n\n"};
}

} // namespace

void replaceBuiltInFunction(const AstIndex& index, EditCollector& edits) {
  // OpenCL C 1.1 has neither `static` nor linking.
  const bool isStatic = usesStaticKeyword(index.code) || index.code.getTestCase().getLinkOptions();
  // A non-static helper needs a name that is unique among the patched sources, because they may be linked together.
  const std::string externalSuffix =
      isStatic ? "" : "_" + computeDigest(index.code.getTestCase().getMainSource()).substr(0, 4);
  for (const auto* call : index.getNodes<CallExpr>()) {
    if (!isBuiltInCall(index, call) || !isEvaluatedAtRunTime(index, call) || mayBeSizeType(index, call) ||
        hasPrecisionOfLiteral(index, call) || isa<CXXMethodDecl>(index.getEnclosingFunction(call)))
      continue;
    const FunctionDecl* callee = call->getDirectCallee();
    std::string name = callee->getNameAsString();
    if (const auto word = TypeSpelling::parse(name); word && name.starts_with('v')) name = word->prefix;
    for (const auto& [key, equivalent] : llvm::make_range(getBuiltInEquivalents().equal_range(name))) {
      if (!satisfiesTypeConstraint(index, equivalent.typeConstraint, callee->getParamDecl(0)->getType())) continue;
      const auto [helperName, definition] = generateBuiltInReplacement(index, callee, equivalent, externalSuffix);
      EditBuilder builder(index.code);
      builder.addSharedDefinition(index.getFullSpan(index.getEnclosingFunction(call)).first, definition)
          .replace(index.getSpan(call->getCallee()), helperName)
          .addDependency(Dependency::Kind::Type, index.getSpan(call));
      const QualType pointerType = findPointerParameter(callee);
      if (!pointerType.isNull() && pointerType->getPointeeType().getAddressSpace() == LangAS::opencl_generic)
        dependOnDefaultAddressSpace(builder);
      edits.add(builder, makeRewriteKey(equivalent.variant, equivalent.family));
    }
  }
}

} // namespace clreduce::pass
