// Prevents or forces the unrolling of a loop. The pragma is only a hint, so it always preserves semantics.
//   Before: for (...)
//   After:  _Pragma("unroll 1") for (...)
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

void addUnrollPragma(const AstIndex& index, EditCollector& edits) {
  for (const auto* loop : index.getNodes<Stmt>()) {
    if (!isLoop(loop) || isa_and_nonnull<AttributedStmt>(index.getParent(loop))) continue;
    edits.add(EditBuilder(index.code).insertBefore(index.getSpan(loop).first, "_Pragma(\"unroll 1\") "),
              makeRewriteKey(0));
    edits.add(EditBuilder(index.code).insertBefore(index.getSpan(loop).first, "_Pragma(\"unroll\") "),
              makeRewriteKey(1));
  }
}

} // namespace clreduce::pass
