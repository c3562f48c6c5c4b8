// Removes one dimension of an array, or replaces a subscript expression with a dereference.
//   Before: int a[4][2]; a[1][0];
//   After:  int a[2]; a[0];
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns the subscript expression that indexes `dimension` of the array reference `use`, or null if there is none.
/// Dimension 0 is the subscript next to the array name.
const ArraySubscriptExpr* findSubscript(const AstIndex& index, const Stmt* use, unsigned dimension) {
  const auto* subscript = dyn_cast_or_null<ArraySubscriptExpr>(getParentIgnoringParens(index, use));
  if (subscript == nullptr || subscript->getBase()->IgnoreParenImpCasts() != use) return nullptr;
  return dimension == 0 ? subscript : findSubscript(index, subscript, dimension - 1);
}

/// Replaces each initializer list at nesting depth `dimension` in `list` with its first item.
void keepFirstItems(const AstIndex& index, const Stmt* list, unsigned dimension, EditBuilder& builder) {
  if (!isa_and_nonnull<InitListExpr>(skipImplicitNodes(list))) return;
  const auto items = index.getChildren(list);
  if (dimension == 0 && !items.empty())
    builder.removeSurroundingTokens(index.getSpan(list), index.getSpan(items.front()));
  if (dimension > 0)
    for (const Stmt* item : items) keepFirstItems(index, item, dimension - 1, builder);
}

} // namespace

void removeArrayDimension(const AstIndex& index, EditCollector& edits) {
  for (const auto* array : index.getNodes<DeclaratorDecl>()) {
    const auto* variable = dyn_cast<VarDecl>(array);
    if (!array->getType()->isArrayType() || !index.getNameSpan(array)) continue;
    unsigned dimension = 0;
    for (uint32_t openBracket = index.getNameSpan(array).end;
         index.code[openBracket] == "[" && index.code.getBracketSpan(openBracket);
         openBracket = index.code.getBracketSpan(openBracket).end) {
      CascadingDeleteBuilder builder(index, EditKind::Rewrite);
      builder.remove(index.code.getBracketSpan(openBracket));
      if (variable != nullptr) keepFirstItems(index, variable->getInit(), dimension, builder);
      for (const Stmt* use : index.getUses(array)) {
        if (const ArraySubscriptExpr* subscript = findSubscript(index, use, dimension))
          builder.remove({index.getSpan(subscript->getBase()).end, index.getSpan(subscript).end});
        else if (dimension == 0 && !isValueUnused(index, cast<Expr>(use)) && !mustBeLvalue(index, cast<Expr>(use)))
          builder.insertBefore(index.getSpan(use).first, "&"); // The array decayed to a pointer here.
      }
      edits.add(builder);
      ++dimension;
    }
  }
  for (const auto* subscript : index.getNodes<ArraySubscriptExpr>()) {
    const Span subscriptSpan = index.getSpan(subscript);
    if (!isa_and_nonnull<MemberExpr, ExtVectorElementExpr, ArraySubscriptExpr>(index.getParent(subscript)) &&
        !subscript->getBase()->getType()->isVectorType())
      edits.add(EditBuilder(index.code, EditKind::Rewrite)
                    .insertBefore(subscriptSpan.first, "*")
                    .remove({index.getSpan(subscript->getLHS()).end, subscriptSpan.end}));
  }
}

} // namespace clreduce::pass
