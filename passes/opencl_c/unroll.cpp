// Replaces a loop with two copies of its body.
//   Before: while (a) b;
//   After:  { b; b; }
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

void unrollLoop(const AstIndex& index, EditCollector& edits) {
  for (const Stmt* loop : index.getNodes<Stmt>()) {
    if (!isLoop(loop)) continue;
    const auto* forLoop = dyn_cast<ForStmt>(loop);
    const Stmt* body = isa<DoStmt>(loop) ? index.getChildren(loop).front() : index.getChildren(loop).back();
    if (isa<NullStmt>(body) || llvm::any_of(index.getSubtree(body), [](const Stmt* node) {
          return isa<BreakStmt, ContinueStmt, LabelStmt, SwitchCase>(node);
        }))
      continue;
    const auto copyStatement = [&](const Stmt* statement) {
      return statement != nullptr ? index.code.copyText(index.getFullSpan(statement)) : "";
    };
    const Text initText = forLoop != nullptr ? copyStatement(forLoop->getInit()) : "";
    const Text incrementText =
        forLoop != nullptr && forLoop->getInc() != nullptr ? copyStatement(forLoop->getInc()) + ";" : "";
    edits.add(EditBuilder(index.code, EditKind::Rewrite)
                  .replace(index.getFullSpan(loop),
                           "{" + initText + copyStatement(body) + incrementText + copyStatement(body) + "}"));
  }
}

} // namespace clreduce::pass
