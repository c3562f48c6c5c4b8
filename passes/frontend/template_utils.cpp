#include "passes/frontend/template_utils.h"

#include <clang/AST/DeclTemplate.h>

namespace clreduce {
namespace {

using namespace clang;

/// Appends the non-dependent function definitions in `declaration` to `functions`, including template instantiations.
void collectConcreteFunctions(const AstIndex& index, const Decl* declaration,
                              std::vector<const FunctionDecl*>& functions) {
  if (!index.getSpan(declaration->getLocation()) && !isa<TranslationUnitDecl>(declaration)) return;
  if (const auto* functionTemplate = dyn_cast<FunctionTemplateDecl>(declaration))
    for (const FunctionDecl* specialization : functionTemplate->specializations())
      collectConcreteFunctions(index, specialization, functions);
  if (const auto* classTemplate = dyn_cast<ClassTemplateDecl>(declaration))
    for (const Decl* specialization : classTemplate->specializations())
      collectConcreteFunctions(index, specialization, functions);
  const auto* function = dyn_cast<FunctionDecl>(declaration);
  const bool isExplicitDefinition =
      function != nullptr && function->doesThisDeclarationHaveABody() && !function->isImplicit();
  if (isExplicitDefinition && !function->isDependentContext()) functions.push_back(function);
  if (const auto* scope = dyn_cast<DeclContext>(declaration))
    for (const Decl* member : scope->decls()) collectConcreteFunctions(index, member, functions);
}

} // namespace

std::vector<const clang::FunctionDecl*> findConcreteFunctions(const AstIndex& index) {
  std::vector<const clang::FunctionDecl*> functions;
  collectConcreteFunctions(index, index.ast.getTranslationUnitDecl(), functions);
  return functions;
}

std::pair<Span, std::vector<Span>> parseAngleBrackets(const TokenStream& code, uint32_t opener) {
  std::vector<Span> elements;
  size_t depth = 1;
  for (uint32_t first = opener + 1, token = first;
       code[opener] == "<" && code.isCode(token) && !code.hasSpelling(token, {";", ")", "}"});
       token = std::max(token + 1, code.getBracketSpan(token).end)) {
    const size_t closedCount = code.hasSpelling(token, {">", ">>"}) ? code[token].size() : 0;
    if (closedCount > depth) break; // The `>>` token also closes an enclosing list.
    depth += (code[token] == "<" ? 1 : 0) - closedCount;
    if (depth == 0 && closedCount == 2) break;
    if (depth == 0 || (depth == 1 && code[token] == ",")) {
      if (token > first) elements.push_back({first, token});
      first = token + 1;
    }
    if (depth == 0) return {{opener, token + 1}, elements};
  }
  return {};
}

std::vector<uint32_t> findTokensBySpelling(const TokenStream& code, std::string_view spelling, Span range) {
  std::vector<uint32_t> tokens;
  for (; range; ++range.first)
    if (code[range.first] == spelling) tokens.push_back(range.first);
  return tokens;
}

} // namespace clreduce
