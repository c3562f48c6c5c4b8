// Simplifies a C++ class: merges or removes a base class, makes members public, converts a method to a free function,
// or removes the member initializer list of a constructor.
//   Before: struct b { int x; }; struct d : b {};
//   After:  struct d { int x; };
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/template_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Adds edits that remove each base class of `record`, or merge its members into `record`.
void simplifyBases(const AstIndex& index, const CXXRecordDecl* record, EditCollector& edits) {
  for (const CXXBaseSpecifier& base : record->bases()) {
    const Span specifierSpan = index.getSpan(base.getSourceRange());
    const auto removeBaseSpecifier = [&](EditBuilder builder) {
      return record->getNumBases() == 1 && specifierSpan ? builder.remove({specifierSpan.first - 1, specifierSpan.end})
                                                         : builder.removeListItem(specifierSpan);
    };
    edits.add(removeBaseSpecifier(EditBuilder(index.code)));
    const CXXRecordDecl* baseClass = base.getType()->getAsCXXRecordDecl();
    const Span baseBody = baseClass != nullptr ? index.getSpan(baseClass->getBraceRange()) : Span{};
    if (baseBody)
      edits.add(removeBaseSpecifier(CascadingDeleteBuilder(index, EditKind::Rewrite).removeDeclarationText(baseClass))
                    .insertBefore(index.getSpan(record->getBraceRange()).first + 1,
                                  index.code.copyText({baseBody.first + 1, baseBody.getLastIndex()})));
  }
}

/// Adds edits that convert `method` to a free function that precedes its class. The fields that `method` uses become
/// local variables.
void convertToFreeFunction(const AstIndex& index, const CXXMethodDecl* method, EditCollector& edits) {
  const Span methodSpan = index.getFullSpan(method);
  const Span parameters = index.getParameterListSpan(method);
  const Span body = index.getSpan(method->getBody());
  if (!methodSpan || !parameters || !body || !index.getNameSpan(method) ||
      method->getDescribedFunctionTemplate() != nullptr)
    return;
  Text localDeclarations;
  for (const FieldDecl* field : method->getParent()->fields())
    if (!findTokensBySpelling(index.code, field->getNameAsString(), body).empty())
      localDeclarations += index.code.copyText(index.getFullSpan(field));
  EditBuilder builder(index.code, EditKind::Rewrite);
  builder.remove(methodSpan)
      .insertBefore(index.getFullSpan(method->getParent()).first,
                    index.code.copyText({methodSpan.first, parameters.end}) + " { " + localDeclarations +
                        index.code.copyText({body.first + 1, body.end}) + " ");
  for (const Stmt* use : index.getUses(method))
    if (const Span span = index.getSpan(use); span.size() > 1) builder.remove({span.first, span.getLastIndex()});
  edits.add(builder);
}

} // namespace

void simplifyClass(const AstIndex& index, EditCollector& edits) {
  for (const auto* record : index.getNodes<CXXRecordDecl>()) {
    if (!record->isThisDeclarationADefinition() || record->isLambda()) continue;
    simplifyBases(index, record, edits);
    EditBuilder makePublicEdit(index.code, EditKind::Cleanup);
    if (record->isClass()) makePublicEdit.replace(index.getSpan(record->getInnerLocStart()), "struct");
    for (const Decl* member : record->decls())
      if (isa<AccessSpecDecl>(member)) makePublicEdit.remove(index.getSpan(member->getSourceRange()));
    edits.add(makePublicEdit);
  }
  for (const auto* method : index.getNodes<CXXMethodDecl>()) convertToFreeFunction(index, method, edits);
  for (const auto* constructor : index.getNodes<CXXConstructorDecl>()) {
    const uint32_t colon = index.getParameterListSpan(constructor).end;
    if (const Span body = index.getSpan(constructor->getBody()); body && index.code[colon] == ":")
      edits.add(EditBuilder(index.code).remove({colon, body.first}));
  }
}

} // namespace clreduce::pass
