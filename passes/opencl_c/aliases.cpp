// Replaces a C++ type alias, `auto` or a qualified type name with the underlying type.
//   Before: using t = int; t a;
//   After:  int a;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/template_utils.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

void expandTypeAlias(const AstIndex& index, EditCollector& edits) {
  const TokenStream& code = index.code;
  if (!index.ast.getLangOpts().CPlusPlus) return;
  for (const auto* alias : index.getNodes<TypeAliasDecl>()) {
    const Span aliasSpan = index.getFullSpan(alias);
    if (!index.getNameSpan(alias) || alias->getDescribedAliasTemplate() != nullptr) continue;
    CascadingDeleteBuilder builder(index, EditKind::Cleanup);
    for (const AstIndex::TypeUse& use : index.getTypeUses(alias))
      builder.replace(use.span, code.copyText({index.getNameSpan(alias).end + 1, aliasSpan.getLastIndex()}));
    edits.add(builder.removeDeclarationText(alias));
  }
  const auto addExplicitTypeEdit = [&](TypeLoc typeLocation, QualType type) {
    const bool isResolved = !type->isDependentType() && !type->isUndeducedType();
    if (isResolved && (type->isArithmeticType() || type->isVectorType()))
      edits.add(EditBuilder(code, EditKind::Cleanup)
                    .replace(index.getSpan(typeLocation.getUnqualifiedLoc().getSourceRange()),
                             formatDeclaration(index, type)));
  };
  for (const auto* declaration : index.getNodes<DeclaratorDecl>()) {
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    if (function != nullptr && function->getFunctionTypeLoc())
      addExplicitTypeEdit(function->getFunctionTypeLoc().getReturnLoc(), function->getReturnType());
    else if (declaration->getTypeSourceInfo() != nullptr)
      addExplicitTypeEdit(declaration->getTypeSourceInfo()->getTypeLoc(), declaration->getType());
  }
  for (const auto* alias : index.getNodes<TypedefNameDecl>())
    addExplicitTypeEdit(alias->getTypeSourceInfo()->getTypeLoc(), alias->getUnderlyingType());
}

} // namespace clreduce::pass
