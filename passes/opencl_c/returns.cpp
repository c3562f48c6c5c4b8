// Changes the return type of a function to `void`. A call whose result is used becomes a comma expression with a
// constant.
//   Before: int f() { return g(); }
//   After:  void f() { g(); }
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"

namespace clreduce::pass {

using namespace clang;

void makeReturnTypeVoid(const AstIndex& index, EditCollector& edits) {
  for (const FunctionDecl* function : getFunctionDefinitions(index)) {
    if (function->getReturnType()->isVoidType()) continue;
    EditBuilder builder(index.code, EditKind::Rewrite);
    for (const FunctionDecl* declaration : function->redecls())
      builder.replace(getReturnTypeSpan(index, declaration), function->isStatic() ? "static void" : "void");
    removeReturnValues(index, function, builder);
    for (const CallExpr* call : index.getCalls(function)) {
      if (isValueUnused(index, call)) continue;
      const auto value = makeReplacementConstant(index, call);
      const Span span = index.getSpan(call);
      if (value && span)
        builder.insertBefore(span.first, "(").replace(Span::fromToken(span.getLastIndex()), "), " + *value + ")");
      else
        builder.invalidate();
    }
    edits.add(builder);
  }
}

} // namespace clreduce::pass
