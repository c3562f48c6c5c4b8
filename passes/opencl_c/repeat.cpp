// Duplicates a statement. If compile time is exponential in the number of copies, this turns a slow compilation into a
// timeout.
//   Before: if (a) barrier(0);
//   After:  if (a) barrier(0); if (a) barrier(0);
#include "passes/frontend/ast_index.h"

namespace clreduce::pass {

using namespace clang;

void duplicateStatement(const AstIndex& index, EditCollector& edits) {
  for (const Stmt* statement : index.getNodes<Stmt>()) {
    if (!isa_and_nonnull<CompoundStmt>(index.getParent(statement)) ||
        isa<DeclStmt, ReturnStmt, LabelStmt, SwitchCase, NullStmt>(statement))
      continue;
    const Span span = index.getFullSpan(statement);
    edits.add(EditBuilder(index.code).insertBefore(span.first, index.code.copyText(span) + " "));
  }
}

} // namespace clreduce::pass
