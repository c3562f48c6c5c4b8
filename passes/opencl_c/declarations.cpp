// Removes a kernel, a function, a global variable or a type, together with its uses.
//   Before: int f() { ... } a = f();
//   After:  a = 0;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"
#include "passes/frontend/top_level_declarations.h"

#include <clang/AST/DeclTemplate.h>

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns true if `declaration` is unused, so that a compiler is expected to generate no code for it.
bool isDeadDeclaration(const AstIndex& index, const Decl* declaration) {
  const auto isExternalUse = [&](Span use) { return !index.getFullSpan(declaration).contains(use); };
  if (llvm::any_of(index.getUses(declaration), [&](const Stmt* use) { return isExternalUse(index.getSpan(use)); }) ||
      llvm::any_of(index.getTypeUses(declaration),
                   [&](const AstIndex::TypeUse& use) { return isExternalUse(use.span); }))
    return false;
  if (const auto* function = dyn_cast<FunctionDecl>(declaration)) return !function->hasBody() || function->isStatic();
  const auto* enumeration = dyn_cast<EnumDecl>(declaration);
  return enumeration == nullptr || llvm::all_of(enumeration->enumerators(), [&](const Decl* enumerator) {
           return index.getUses(enumerator).empty();
         });
}

/// Returns the kernel that must not be removed, or null if any kernel may be. The only kernel is always retained. A
/// large test case retains its smallest kernel, because a candidate without a kernel is invalid and expensive to parse.
const Decl* findRetainedKernel(const AstIndex& index) {
  std::multimap<uint32_t, const Decl*> kernelsBySize;
  for (const FunctionDecl* function : getFunctionDefinitions(index))
    if (isKernel(function)) kernelsBySize.emplace(index.getFullSpan(function).size(), function->getCanonicalDecl());
  if (kernelsBySize.empty()) return nullptr;
  const bool isSmallPartOfLargeTestCase = index.code.size() > TopLevelDeclarations::minTokensToPrune &&
                                          4 * kernelsBySize.begin()->first < index.code.size();
  return kernelsBySize.size() == 1 || isSmallPartOfLargeTestCase ? kernelsBySize.begin()->second : nullptr;
}

} // namespace

void removeDeclaration(const AstIndex& index, EditCollector& edits) {
  const auto allDeclarations = index.getNodes<Decl>();
  const Decl* retainedKernel = findRetainedKernel(index);
  for (const Decl* declaration : allDeclarations) {
    if (const auto* templateDeclaration = dyn_cast<TemplateDecl>(declaration);
        templateDeclaration != nullptr && templateDeclaration->getTemplatedDecl() != nullptr) {
      CascadingDeleteBuilder builder(index);
      if (const auto* functionTemplate = dyn_cast<FunctionTemplateDecl>(templateDeclaration))
        for (const FunctionDecl* specialization : functionTemplate->specializations())
          builder.removeUses(specialization);
      edits.add(builder.remove(index.getFullSpan(templateDeclaration)));
      continue;
    }
    const auto* tag = dyn_cast<TagDecl>(declaration);
    const bool isPartOfOtherDeclaration =
        declaration->getDescribedTemplate() != nullptr || declaration->getParentFunctionOrMethod() != nullptr ||
        (tag != nullptr && tag->isEmbeddedInDeclarator()) ||
        isa<FieldDecl, EnumConstantDecl, ParmVarDecl, BlockDecl, TemplateTypeParmDecl, NonTypeTemplateParmDecl>(
            declaration);
    if (isPartOfOtherDeclaration) continue;
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    const bool isPrototypeOfDefinition =
        function != nullptr && function->hasBody() && !function->doesThisDeclarationHaveABody();
    if (isPrototypeOfDefinition) {
      const uint32_t definitionStart = index.getFullSpan(function->getDefinition()).first;
      if (llvm::all_of(index.getUses(function),
                       [&](const Stmt* use) { return index.getSpan(use).first > definitionStart; }))
        edits.add(EditBuilder(index.code, EditKind::Cleanup).remove(index.getFullSpan(function)));
      continue;
    }
    if (declaration->getCanonicalDecl() != retainedKernel)
      edits.add(
          CascadingDeleteBuilder(index, isDeadDeclaration(index, declaration) ? EditKind::Cleanup : EditKind::Delete)
              .removeDeclaration(declaration));
  }
}

} // namespace clreduce::pass
