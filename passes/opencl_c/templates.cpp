// Substitutes a template argument for a template parameter and removes the parameter.
//   Before: template <class T> T f(T); f<int>(0);
//   After:  int f(int); f(0);
#include "passes/frontend/template_utils.h"
#include "passes/frontend/type_utils.h"

#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns the source text of `argument`, or an empty string if its kind is not supported.
std::string spellTemplateArgument(const AstIndex& index, const TemplateArgument& argument) {
  if (argument.getKind() == TemplateArgument::Pack)
    return argument.pack_size() == 1 ? spellTemplateArgument(index, *argument.pack_begin()) : "";
  if (argument.getKind() == TemplateArgument::Type) return formatDeclaration(index, argument.getAsType());
  if (argument.getKind() != TemplateArgument::Integral) return "";
  const std::string digits = llvm::toString(argument.getAsIntegral(), 10);
  return argument.getIntegralType()->isEnumeralType()
             ? fmt::format("({}){}", formatDeclaration(index, argument.getIntegralType()), digits)
             : digits;
}

/// Returns the arguments that the specializations of `templateDeclaration` have at `parameterIndex`. Returns `int` or
/// `1` as a default if there are none.
std::set<std::string> collectTemplateArguments(const AstIndex& index, const TemplateDecl* templateDeclaration,
                                               unsigned parameterIndex) {
  std::set<std::string> arguments;
  if (const auto* functionTemplate = dyn_cast<FunctionTemplateDecl>(templateDeclaration))
    for (const FunctionDecl* specialization : functionTemplate->specializations())
      arguments.insert(
          spellTemplateArgument(index, specialization->getTemplateSpecializationArgs()->get(parameterIndex)));
  if (const auto* classTemplate = dyn_cast<ClassTemplateDecl>(templateDeclaration))
    for (const auto* specialization : classTemplate->specializations())
      arguments.insert(spellTemplateArgument(index, specialization->getTemplateArgs().get(parameterIndex)));
  const TokenStream& code = index.code;
  for (const uint32_t useIndex : findTokensBySpelling(code, templateDeclaration->getNameAsString(), {0, code.size()}))
    if (const auto items = parseAngleBrackets(code, useIndex + 1).second;
        isa<TypeAliasTemplateDecl, VarTemplateDecl>(templateDeclaration) && parameterIndex < items.size())
      arguments.insert(code.copyText(items[parameterIndex]).bytes);
  arguments.erase("");
  if (arguments.empty())
    arguments.insert(isa<TemplateTypeParmDecl>(templateDeclaration->getTemplateParameters()->getParam(parameterIndex))
                         ? "int"
                         : "1");
  return arguments;
}

/// Returns an edit that replaces the parameter at `parameterIndex` of `templateDeclaration` with `argument`.
EditBuilder buildTemplateSubstitution(const AstIndex& index, const TemplateDecl* templateDeclaration,
                                      unsigned parameterIndex, const std::string& argument) {
  const TokenStream& code = index.code;
  const Span templateSpan = index.getFullSpan(templateDeclaration);
  const auto [parameterList, parameters] = parseAngleBrackets(code, templateSpan.first + 1);
  const NamedDecl* parameter = templateDeclaration->getTemplateParameters()->getParam(parameterIndex);
  const bool isOnlyParameter = parameters.size() == 1;
  EditBuilder builder(code, EditKind::Rewrite);
  isOnlyParameter ? builder.remove({templateSpan.first, parameterList.end})
                  : builder.removeListItem(parameters[parameterIndex]);
  for (const uint32_t useIndex :
       findTokensBySpelling(code, parameter->getNameAsString(), {parameters[parameterIndex].end, templateSpan.end}))
    builder.replace(Span::fromToken(useIndex), argument);
  for (const uint32_t ellipsisIndex :
       findTokensBySpelling(code, parameter->isParameterPack() ? "..." : "", {parameterList.end, templateSpan.end}))
    builder.remove(Span::fromToken(ellipsisIndex));
  for (const uint32_t useIndex : findTokensBySpelling(code, templateDeclaration->getNameAsString(), {0, code.size()}))
    if (const auto [argumentList, items] = parseAngleBrackets(code, useIndex + 1);
        argumentList && (isOnlyParameter || parameterIndex < items.size()))
      isOnlyParameter ? builder.remove(argumentList) : builder.removeListItem(items[parameterIndex]);
  return builder;
}

} // namespace

void substituteTemplateParameter(const AstIndex& index, EditCollector& edits) {
  const TokenStream& code = index.code;
  for (const auto* templateDeclaration : index.getNodes<TemplateDecl>()) {
    const Span templateSpan = index.getFullSpan(templateDeclaration);
    const auto [parameterList, parameters] = parseAngleBrackets(code, templateSpan.first + 1);
    if (!templateSpan || parameters.size() != templateDeclaration->getTemplateParameters()->size()) continue;
    for (unsigned parameterIndex = 0; parameterIndex < parameters.size(); ++parameterIndex)
      for (const std::string& argument : collectTemplateArguments(index, templateDeclaration, parameterIndex)) {
        edits.add(buildTemplateSubstitution(index, templateDeclaration, parameterIndex, argument));
      }
  }
}

} // namespace clreduce::pass
