// Expands a typedef, or moves the definition of a struct, union or enum to its first use.
//   Before: typedef int t; t a;
//   After:  int a;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Adds edits that replace each use of `alias` with its underlying type.
void addTypedefExpansionEdits(const AstIndex& index, const TypedefDecl* alias, EditCollector& edits) {
  const QualType type = alias->getUnderlyingType();
  const auto uses = index.getTypeUses(alias);
  const Span typedefSpan = index.getFullSpan(alias);
  const Span name = index.getNameSpan(alias);
  const TagDecl* tag = type->getAsTagDecl();
  if (uses.empty() || !name || index.code[typedefSpan.first] != "typedef" || !index.isDeclaredAlone(alias) ||
      name.end != typedefSpan.getLastIndex())
    return;
  CascadingDeleteBuilder builder(index, EditKind::Cleanup);
  Text replacement = index.code.copyText({typedefSpan.first + 1, name.first});
  if (tag != nullptr && typedefSpan.contains(getTagDefinitionSpan(index, tag)) && tag->getBraceRange().isValid() &&
      uses.size() > 1) {
    // A type must have only one definition, so multiple uses refer to it by its tag name.
    const std::string tagName = tag->getIdentifier() != nullptr ? tag->getNameAsString() : alias->getNameAsString();
    replacement = tag->getKindName().str() + " " + tagName;
    builder.replace({typedefSpan.first, index.getSpan(tag->getBraceRange()).first}, replacement).remove(name);
  } else {
    builder.removeDeclarationText(alias);
  }
  for (const AstIndex::TypeUse& use : uses) builder.replace(use.span, replacement);
  edits.add(builder);
}

/// Adds edits that move the definition of `tag` to its first use. Removes the tag name if no other use needs it.
void defineAtFirstUse(const AstIndex& index, const TagDecl* tag, EditCollector& edits) {
  const auto uses = index.getTypeUses(tag);
  const Span definition = getTagDefinitionSpan(index, tag);
  if (uses.size() <= 1 && (uses.empty() || !tag->isEmbeddedInDeclarator())) {
    CascadingDeleteBuilder builder(index, EditKind::Cleanup);
    if (!uses.empty())
      builder.removeDeclarationText(tag).replace(uses[0].span,
                                                 index.code.copyText(definition, {{index.getNameSpan(tag), ""}}));
    else if (tag->isEmbeddedInDeclarator())
      builder.remove(index.getNameSpan(tag));
    edits.add(builder);
  } else if (!tag->isEmbeddedInDeclarator() && !definition.contains(uses[0].span)) {
    edits.add(CascadingDeleteBuilder(index, EditKind::Cleanup)
                  .removeDeclarationText(tag)
                  .replace(uses[0].span, index.code.copyText(definition)));
  }
}

} // namespace

void expandTypedef(const AstIndex& index, EditCollector& edits) {
  for (const auto* alias : index.getNodes<TypedefDecl>()) addTypedefExpansionEdits(index, alias, edits);
  for (const auto* tag : index.getNodes<TagDecl>())
    if (tag->isThisDeclarationADefinition() && index.getNameSpan(tag)) defineAtFirstUse(index, tag, edits);
}

} // namespace clreduce::pass
