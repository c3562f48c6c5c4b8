// Removes an initializer, or empties or shortens an initializer list.
//   Before: int a[3] = {1, 2, 3};
//   After:  int a[3] = {0};
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns true if the initializer of `variable` can be removed. Clang warns if a scalar or a vector is read before its
/// first possible assignment.
bool canRemoveInitializer(const AstIndex& index, const VarDecl* variable) {
  if (variable->getType().getAddressSpace() == LangAS::opencl_constant || variable->getType()->isIncompleteArrayType())
    return false;
  const auto uses = index.getUses(variable);
  return uses.empty() || variable->getType()->isAggregateType() || variable->hasGlobalStorage() ||
         mustBeLvalue(index, cast<Expr>(uses.front())) || isValueUnused(index, cast<Expr>(uses.front())) ||
         isa_and_nonnull<ExtVectorElementExpr>(getParentIgnoringParens(index, uses.front()));
}

/// Adds edits that remove items from `list`. `allowsEmptyList` permits `{}` as a result.
void shortenInitializerList(const AstIndex& index, const InitListExpr* list, bool allowsEmptyList,
                            EditCollector& edits) {
  const Span span = index.getSpan(list);
  const std::vector<Span> items = index.code.splitAtCommas(index.code.getBracketSpan(span.first));
  if (index.code[span.first] != "{" || items.empty()) return;
  const Span contents{span.first + 1, span.getLastIndex()};
  if (allowsEmptyList) edits.add(EditBuilder(index.code).remove(contents));
  edits.add(EditBuilder(index.code).replace(contents, "0"));
  // A large array is reduced in `chunkCount` chunks. With more chunks, generating the edits costs more than compiling
  // the candidates. With fewer chunks, each edit is more likely to remove a required item.
  constexpr size_t chunkCount = 16;
  for (size_t chunk = 0; items.size() > chunkCount && list->getType()->isArrayType() && chunk < chunkCount; ++chunk)
    edits.add(EditBuilder(index.code)
                  .removeListItem({items[items.size() * chunk / chunkCount].first,
                                   items[items.size() * (chunk + 1) / chunkCount - 1].end}));
  if (items.size() > 1 && !list->getType()->isVectorType() &&
      (items.size() <= chunkCount || !list->getType()->isArrayType()))
    for (const Span item : list->getType()->isArrayType() ? llvm::ArrayRef(items) : llvm::ArrayRef(items.back()))
      edits.add(EditBuilder(index.code).removeListItem(item));
  if (items.size() == 1 && (list->getType()->isScalarType() || isa_and_nonnull<InitListExpr>(index.getParent(list))))
    edits.add(EditBuilder(index.code, EditKind::Cleanup).removeSurroundingTokens(span, items.front()));
}

} // namespace

void simplifyInitializer(const AstIndex& index, EditCollector& edits) {
  for (const auto* variable : index.getNodes<VarDecl>()) {
    const Span initializer = index.getSpan(variable->getInit());
    if (initializer && index.code[initializer.first - 1] == "=" && canRemoveInitializer(index, variable))
      edits.add(EditBuilder(index.code).remove({initializer.first - 1, initializer.end}));
  }
  for (const auto* enumerator : index.getNodes<EnumConstantDecl>())
    if (const Span initializer = index.getSpan(enumerator->getInitExpr()))
      edits.add(EditBuilder(index.code).remove({initializer.first - 1, initializer.end}));
  const auto lists = index.getNodes<InitListExpr>();
  // `{}` is a language extension, so a candidate may use it only if the test case already does.
  const bool allowsEmptyList =
      llvm::any_of(lists, [&](const InitListExpr* list) { return index.getSpan(list).size() == 2; });
  for (const InitListExpr* list : lists) shortenInitializerList(index, list, allowsEmptyList, edits);
}

} // namespace clreduce::pass
