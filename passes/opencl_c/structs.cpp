// Replaces a struct or a union with the type of one of its fields, or an enum with `int`.
//   Before: struct { int x; } a; a.x;
//   After:  int a; a;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Removes the definition of `tag` and replaces each reference to it with `typeName`.
void replaceTagType(const AstIndex& index, const TagDecl* tag, const std::string& typeName,
                    CascadingDeleteBuilder& builder) {
  if (tag->isEmbeddedInDeclarator())
    builder.replace(getTagDefinitionSpan(index, tag), typeName);
  else
    builder.removeDeclarationText(tag);
  for (const AstIndex::TypeUse& use : index.getTypeUses(tag)) builder.replace(use.span, typeName);
}

/// Adds edits that replace `record` with the type of `retainedField`, or with `int` if `retainedField` is null. Each
/// access to a compatible field becomes an access to the object itself.
void collapseRecord(const AstIndex& index, const RecordDecl* record, const FieldDecl* retainedField,
                    EditCollector& edits) {
  if (retainedField != nullptr && retainedField->getType()->isArrayType()) return;
  CascadingDeleteBuilder builder(index, EditKind::Rewrite);
  replaceTagType(index, record, retainedField != nullptr ? formatDeclaration(index, retainedField->getType()) : "int",
                 builder);
  for (const FieldDecl* field : record->fields()) {
    if (!isImplicitlyConvertible(index, field->getType(), retainedField->getType())) {
      builder.removeUses(field);
      continue;
    }
    for (const Stmt* use : index.getUses(field)) {
      const Span access = index.getSpan(use);
      builder.replace(access.size() > 2 ? Span{access.end - 2, access.end} : Span{},
                      cast<MemberExpr>(use)->isArrow() ? "[0]" : "");
    }
  }
  for (const auto* list : index.getNodes<InitListExpr>())
    if (list->getType()->getAsRecordDecl() == record && index.getChildren(list).size() != 1)
      builder.replace(index.getSpan(list), "{0}");
  edits.add(builder);
}

} // namespace

void replaceTagTypeWithScalar(const AstIndex& index, EditCollector& edits) {
  for (const auto* tag : index.getNodes<TagDecl>()) {
    if (!tag->isThisDeclarationADefinition()) continue;
    if (const auto* record = dyn_cast<RecordDecl>(tag)) {
      if (record->field_empty()) collapseRecord(index, record, nullptr, edits);
      for (const FieldDecl* field : record->fields())
        if (field->getFieldIndex() == 0 || !index.getUses(field).empty()) collapseRecord(index, record, field, edits);
    } else {
      CascadingDeleteBuilder builder(index, EditKind::Cleanup);
      replaceTagType(index, tag, "int", builder);
      for (const Decl* enumerator : tag->decls()) builder.removeUses(enumerator);
      edits.add(builder);
    }
  }
}

} // namespace clreduce::pass
