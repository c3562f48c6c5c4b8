// Replaces a statement with one of its children, such as its body, its condition or its initializer.
//   Before: if (a) b();
//   After:  b();
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

bool hasDeclarationStatement(const AstIndex& index, const Stmt* block) {
  return llvm::any_of(index.getChildren(block), [](const Stmt* child) { return isa<DeclStmt>(child); });
}

void unwrapBlock(const AstIndex& index, const CompoundStmt* block, EditCollector& edits) {
  const Span span = index.getSpan(block);
  if (isa<CompoundStmt>(index.getParent(block)) || (block->size() == 1 && !hasDeclarationStatement(index, block)))
    edits.add(EditBuilder(index.code, EditKind::Cleanup)
                  .remove(Span::fromToken(span.first))
                  .remove(Span::fromToken(span.getLastIndex())));
}

void unwrapBranchOrLoop(const AstIndex& index, const Stmt* statement, EditCollector& edits) {
  const auto* loop = dyn_cast<ForStmt>(statement);
  const auto* loopVariables = loop != nullptr ? dyn_cast_or_null<DeclStmt>(loop->getInit()) : nullptr;
  for (const Stmt* child : index.getChildren(statement)) {
    CascadingDeleteBuilder builder(index);
    const bool isBody =
        isUsedAsStatement(index, child) && (loop == nullptr || child == skipImplicitNodes(loop->getBody()));
    if (isBody) {
      builder.removeJumps(statement).removeSurroundingTokens(index.getFullSpan(statement), index.getFullSpan(child));
    } else {
      const Span childSpan = index.getSpan(child);
      const Span statementSpan = index.getFullSpan(statement);
      builder.remove({statementSpan.first, childSpan.first})
          .replace({childSpan.end, statementSpan.end}, isa<DeclStmt>(child) ? "" : ";");
    }
    if (loopVariables != nullptr && child != loopVariables)
      for (const Decl* variable : loopVariables->decls()) builder.removeUses(variable);
    if (!isa<NullStmt>(child) && (child != loopVariables || isa<CompoundStmt>(index.getParent(statement))))
      edits.add(builder);
  }
  if (loop != nullptr && loop->getCond() != nullptr)
    edits.add(EditBuilder(index.code).remove(index.getSpan(loop->getCond())));
  if (loopVariables != nullptr && isa<CompoundStmt>(index.getParent(statement))) {
    // Retain the declaration of the loop variable, because the body may use it.
    const Span statementSpan = index.getFullSpan(statement);
    const Span initSpan = index.getSpan(loopVariables);
    edits.add(CascadingDeleteBuilder(index)
                  .removeJumps(statement)
                  .remove({statementSpan.first, initSpan.first})
                  .remove({initSpan.end, index.getFullSpan(loop->getBody()).first}));
  }
}

void unwrapDeclaration(const AstIndex& index, const DeclStmt* statement, EditCollector& edits) {
  const auto* variable = statement->isSingleDecl() ? dyn_cast<VarDecl>(statement->getSingleDecl()) : nullptr;
  if (variable == nullptr || !variable->hasInit() || isa<InitListExpr>(skipImplicitNodes(variable->getInit()))) return;
  const Span value = index.getSpan(variable->getInit());
  if (value.size() > 1)
    edits.add(CascadingDeleteBuilder(index).removeUses(variable).remove({index.getSpan(statement).first, value.first}));
}

} // namespace

void unwrapStatement(const AstIndex& index, EditCollector& edits) {
  for (const Stmt* statement : index.getNodes<Stmt>()) {
    if (!isUsedAsStatement(index, statement)) continue;
    if (const auto* block = dyn_cast<CompoundStmt>(statement)) {
      unwrapBlock(index, block, edits);
    } else if (const auto* declaration = dyn_cast<DeclStmt>(statement)) {
      unwrapDeclaration(index, declaration, edits);
    } else if (isa<IfStmt, ForStmt, WhileStmt, DoStmt, SwitchStmt>(statement)) {
      unwrapBranchOrLoop(index, statement, edits);
    } else if (isa<SwitchCase, LabelStmt, AttributedStmt>(statement) && !index.getChildren(statement).empty()) {
      CascadingDeleteBuilder builder(index);
      if (const auto* label = dyn_cast<LabelStmt>(statement)) builder.removeUses(label->getDecl());
      edits.add(builder.removeSurroundingTokens(index.getFullSpan(statement),
                                                index.getFullSpan(index.getChildren(statement).back())));
    }
  }
}

} // namespace clreduce::pass
