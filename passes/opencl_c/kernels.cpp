// Converts a helper function to the only kernel, and removes the functions that it does not reach.
//   Before: int f(int a) { ... } kernel void k() { f(1); }
//   After:  kernel void f(int a) { ... }
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

void promoteFunctionToKernel(const AstIndex& index, EditCollector& edits) {
  const auto functions = getFunctionDefinitions(index);
  for (const FunctionDecl* helper : functions) {
    if (isKernel(helper) || isa<CXXMethodDecl>(helper) || helper->isTemplated()) continue;
    CascadingDeleteBuilder builder(index, EditKind::Replace);
    for (const FunctionDecl* function : functions)
      if (!callsTransitively(index, helper, function)) builder.removeDeclarationText(function);
    for (const FunctionDecl* prototype : helper->redecls())
      if (prototype != helper) builder.remove(index.getFullSpan(prototype));
    builder.removeUses(helper).replace(getReturnTypeSpan(index, helper), "kernel void");
    removeReturnValues(index, helper, builder);
    for (const ParmVarDecl* parameter : helper->parameters()) {
      const QualType type = parameter->getType();
      if (index.getUses(parameter).empty() && !canBeKernelParameter(type)) {
        builder.removeListItem(index.getFullSpan(parameter));
      } else if (!canBeKernelParameter(type)) { // Convert the parameter to a local variable.
        const auto value = makeAssignableConstant(index, type);
        builder.removeListItem(index.getFullSpan(parameter))
            .insertBefore(index.getSpan(helper->getBody()).first + 1,
                          index.code.copyText(index.getFullSpan(parameter)) + " = " + value.value_or("0") + ";");
      }
    }
    edits.add(builder);
  }
}

} // namespace clreduce::pass
