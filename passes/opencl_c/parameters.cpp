// Removes a function parameter and the corresponding argument of each call.
//   Before: f(int a, int b) ... f(1, 2)
//   After:  f(int b) ... f(2)
#include "passes/frontend/cascading_delete_builder.h"

namespace clreduce::pass {

using namespace clang;

void removeParameter(const AstIndex& index, EditCollector& edits) {
  for (const auto* function : index.getNodes<FunctionDecl>()) {
    if (function != (function->hasBody() ? function->getDefinition() : function->getCanonicalDecl())) continue;
    for (const ParmVarDecl* parameter : function->parameters()) {
      const unsigned parameterIndex = parameter->getFunctionScopeIndex();
      const auto hasTrivialArgument = [&](const CallExpr* call) {
        return parameterIndex >= call->getNumArgs() || index.getSpan(call->getArg(parameterIndex)).size() == 1;
      };
      const bool isDead =
          index.getUses(parameter).empty() && llvm::all_of(index.getCalls(function), hasTrivialArgument);
      edits.add(
          CascadingDeleteBuilder(index, isDead ? EditKind::Cleanup : EditKind::Delete).removeDeclaration(parameter));
    }
  }
}

} // namespace clreduce::pass
