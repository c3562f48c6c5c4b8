// Rewrites a loop in an equivalent form. There are three variants:
//   - Move the condition into the body.
//   - Move the increment into the body, if the body has no `continue`.
//   - Make a `goto` loop with two entries reducible by node splitting, if it has one back edge and the duplicated code
//     declares nothing.
//
//   Before: while (a) b;
//   After:  while (1) { if (!(a)) break; b; }
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns true if `expression` contains a statement expression. A `break` or `continue` in it would have a different
/// target if `expression` moved into the loop body.
bool containsStatementExpression(const Expr* expression) {
  return llvm::any_of(getDescendants(expression), llvm::IsaPred<StmtExpr>);
}

/// Adds edits that replace `condition` of `loop` with a conditional `break` at the start of `body`.
void moveConditionIntoBody(const AstIndex& index, const Stmt* loop, const Expr* condition, const Stmt* body,
                           EditCollector& edits) {
  const Span span = index.getFullSpan(body);
  if (condition == nullptr || !index.getSpan(condition) || !span) return;
  const bool isRunTimeCondition = !condition->isValueDependent() && !condition->isEvaluatable(index.ast);
  if (!isRunTimeCondition || containsStatementExpression(condition) ||
      !condition->IgnoreUnlessSpelledInSource()->getType()->isScalarType())
    return;
  EditBuilder builder(index.code);
  // Without braces, a macro may determine the end of the body.
  if (!isa<CompoundStmt>(body)) builder.addDependency(Dependency::Kind::ControlFlow, span);
  builder.replace(index.getSpan(condition), isa<ForStmt>(loop) ? "" : "1")
      .wrap(span, "{ if (!(" + index.code.copyText(index.getSpan(condition)) + ")) break; ", " }");
  edits.add(builder, makeRewriteKey(0));
}

/// Adds edits that move the increment of `loop` to the end of its body.
void moveIncrementIntoBody(const AstIndex& index, const ForStmt* loop, EditCollector& edits) {
  const Span increment = index.getSpan(loop->getInc());
  // In C++, a body without braces may declare an object whose destructor must run before the increment.
  if (increment && !isa<DeclStmt>(loop->getBody()) && !containsStatementExpression(loop->getInc()) &&
      llvm::none_of(getDescendants(loop->getBody()), llvm::IsaPred<ContinueStmt>))
    edits.add(EditBuilder(index.code)
                  .remove(increment)
                  .wrap(index.getFullSpan(loop->getBody()), "{ ", " " + index.code.copyText(increment) + "; }")
                  .addDependency(Dependency::Kind::ControlFlow, index.getFullSpan(loop->getBody())),
              makeRewriteKey(1));
}

bool declaresStaticVariable(const Stmt* node) {
  const auto* statement = dyn_cast<DeclStmt>(node);
  return statement != nullptr && llvm::any_of(statement->decls(), [](const Decl* declaration) {
           return isa<VarDecl>(declaration) && !cast<VarDecl>(declaration)->hasLocalStorage();
         });
}

/// Adds edits that replace `backEdge` with a copy of the loop header. `goto b; a: A; b: B; goto a;` has two entries.
/// After the last jump becomes `{ A; goto b; }`, the only entry is `b`.
void duplicateLoopHeader(const AstIndex& index, const GotoStmt* backEdge, EditCollector& edits) {
  const LabelStmt* header = backEdge->getLabel()->getStmt();
  const Stmt* block = header != nullptr ? index.getParent(header) : nullptr;
  // With two jumps to the header, work-items could wait at different copies of one barrier.
  if (!isa_and_nonnull<CompoundStmt>(block) || index.getEnclosingFunction(backEdge) == nullptr ||
      index.getUses(backEdge->getLabel()).size() > 1 || !index.getSpan(block).contains(index.getSpan(backEdge)))
    return;
  const auto statements = index.getChildren(block);
  const auto headerPosition = llvm::find(statements, header);
  const auto secondEntry = std::find_if(headerPosition + 1, statements.end(), llvm::IsaPred<LabelStmt>);
  if (secondEntry == statements.end() || index.getSpan(backEdge).first < index.getSpan(*secondEntry).first) return;
  // The identifiers, `break` and `continue` in the duplicated code must resolve identically at `backEdge`.
  for (const Stmt* ancestor = index.getParent(backEdge); ancestor != block; ancestor = index.getParent(ancestor))
    if (!isa<IfStmt, CompoundStmt, LabelStmt>(ancestor) ||
        llvm::any_of(index.getChildren(ancestor), llvm::IsaPred<DeclStmt>))
      return;
  const auto preventsDuplication = [&](const Stmt* node) {
    return node != header && (isa<LabelStmt, SwitchCase>(node) || declaresStaticVariable(node));
  };
  for (auto current = headerPosition;
       current != statements.end() && index.getSpan(*current).first < index.getSpan(backEdge).first; ++current)
    if (isa<DeclStmt>(*current) ||
        (current < secondEntry && llvm::any_of(getDescendants(*current), preventsDuplication)))
      return;
  const Text duplicatedText =
      index.code.copyText({index.getFullSpan(header->getSubStmt()).first, index.getSpan(*secondEntry).first});
  edits.add(
      EditBuilder(index.code)
          .replace(index.getFullSpan(backEdge),
                   "{\n" + duplicatedText + fmt::format("\ngoto {};\n}}", cast<LabelStmt>(*secondEntry)->getName()))
          .addDependency(Dependency::Kind::ControlFlow, {index.getSpan(header).first, index.getFullSpan(backEdge).end})
          .addDependency(Dependency::Kind::Uses, index.getSpan(index.getEnclosingFunction(backEdge)->getBody()),
                         header->getName()),
      makeRewriteKey(2));
}

} // namespace

void restructureLoop(const AstIndex& index, EditCollector& edits) {
  for (const auto* loop : index.getNodes<ForStmt>()) {
    if (loop->getConditionVariable() != nullptr) continue;
    moveConditionIntoBody(index, loop, loop->getCond(), loop->getBody(), edits);
    moveIncrementIntoBody(index, loop, edits);
  }
  for (const auto* loop : index.getNodes<WhileStmt>())
    if (loop->getConditionVariable() == nullptr)
      moveConditionIntoBody(index, loop, loop->getCond(), loop->getBody(), edits);
  for (const auto* jump : index.getNodes<GotoStmt>()) duplicateLoopHeader(index, jump, edits);
}

} // namespace clreduce::pass
