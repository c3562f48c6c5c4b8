// Removes `static` and `inline` from all functions that are used. Compilers skip a static function without callers.
// With external linkage, a failure in the function may reproduce after its callers are removed.
//   Before: static int f()
//   After:  int f()
#include "passes/frontend/function_utils.h"

namespace clreduce::pass {

using namespace clang;

void makeLinkageExternal(const AstIndex& index, EditCollector& edits) {
  EditBuilder builder(index.code, EditKind::Cleanup);
  for (const auto* function : index.getNodes<FunctionDecl>())
    for (Span specifiers = getReturnTypeSpan(index, function); specifiers && !index.getUses(function).empty();
         ++specifiers.first)
      if (index.code.hasSpelling(specifiers.first, {"static", "inline", "__inline", "__inline__"}))
        builder.remove(Span::fromToken(specifiers.first));
  edits.add(builder);
}

} // namespace clreduce::pass
