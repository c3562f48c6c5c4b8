// Redirects all uses of a variable to another variable, and removes the unused variable.
//   Before: int a, b; a = b;
//   After:  int a; a = a;
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

bool isSizedArray(const AstIndex& index, const DeclaratorDecl* declaration) {
  const QualType type = declaration->getType();
  return isa<VarDecl, FieldDecl>(declaration) && !declaration->isInvalidDecl() && type->isConstantArrayType() &&
         !type->isDependentType() && index.getNameSpan(declaration) &&
         index.code[index.getNameSpan(declaration).end] == "[";
}

/// Adds edits that merge the array `removed` into `retained`. The total size is preserved, because the failure may
/// depend on it: `int a[4], b[6]; b[0];` becomes `int a[10]; a[0];`.
void addArrayMergeEdit(const AstIndex& index, const DeclaratorDecl* retained, const DeclaratorDecl* removed,
                       EditCollector& edits) {
  const auto getByteSize = [&](QualType type) { return index.ast.getTypeSizeInChars(type).getQuantity(); };
  const int64_t elementSize = getByteSize(index.ast.getAsArrayType(retained->getType())->getElementType());
  if (elementSize == 0) return;
  const int64_t totalSize = getByteSize(retained->getType()) + getByteSize(removed->getType());
  CascadingDeleteBuilder builder(index, EditKind::Replace);
  builder.removeDeclarationText(removed);
  builder.replace(index.code.getBracketSpan(index.getNameSpan(retained).end),
                  fmt::format("[{}]", (totalSize + elementSize - 1) / elementSize));
  for (const Stmt* use : index.getUses(removed))
    builder.replace(index.getSpan(use) ? Span::fromToken(index.getSpan(use).getLastIndex()) : Span{},
                    retained->getNameAsString());
  edits.add(builder);
}

/// Adds edits that merge each array into the previous array with the same scope and address space.
void mergeArrays(const AstIndex& index, EditCollector& edits) {
  std::map<std::pair<const DeclContext*, LangAS>, const DeclaratorDecl*> previous;
  for (const auto* array : index.getNodes<DeclaratorDecl>()) {
    if (!isSizedArray(index, array)) continue;
    const LangAS addressSpace = index.ast.getBaseElementType(array->getType()).getAddressSpace();
    if (const DeclaratorDecl* retained = std::exchange(previous[{array->getDeclContext(), addressSpace}], array))
      addArrayMergeEdit(index, retained, array, edits);
  }
}

} // namespace

void mergeVariables(const AstIndex& index, EditCollector& edits) {
  mergeArrays(index, edits);
  // A higher `maxEditsPerVariable` makes the edit count quadratic in the variable count. A lower limit misses
  // interesting merges.
  constexpr int maxEditsPerVariable = 2;
  const auto variables = index.getNodes<VarDecl>();
  for (const VarDecl* removed : variables) {
    const auto uses = index.getUses(removed);
    int editCount = 0;
    for (const VarDecl* retained : variables) {
      const auto getReplacementText = [&](const Stmt* use) {
        return makeVariableReference(index, cast<Expr>(use), retained);
      };
      if (uses.empty() || retained == removed || !llvm::all_of(uses, getReplacementText)) continue;
      CascadingDeleteBuilder builder(index, EditKind::Replace);
      builder.removeDeclarationText(removed);
      for (const Stmt* use : uses) builder.replace(index.getSpan(use), getReplacementText(use).value_or(""));
      edits.add(builder);
      if (++editCount == maxEditsPerVariable) break;
    }
  }
}

} // namespace clreduce::pass
