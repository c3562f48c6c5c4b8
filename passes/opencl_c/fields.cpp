// Removes a field or an enumerator, together with its uses.
//   Before: struct { int a, b; }
//   After:  struct { int a; }
#include "passes/frontend/cascading_delete_builder.h"

namespace clreduce::pass {

using namespace clang;

void removeField(const AstIndex& index, EditCollector& edits) {
  for (const auto* member : index.getNodes<ValueDecl>()) {
    const auto* enumeration = dyn_cast<EnumDecl>(member->getDeclContext());
    if (isa<FieldDecl>(member) || (enumeration != nullptr && !llvm::hasSingleElement(enumeration->enumerators())))
      edits.add(CascadingDeleteBuilder(index, index.getUses(member).empty() ? EditKind::Cleanup : EditKind::Delete)
                    .removeDeclaration(member));
  }
}

} // namespace clreduce::pass
