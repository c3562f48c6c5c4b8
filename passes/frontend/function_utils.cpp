#include "passes/frontend/function_utils.h"

#include "passes/frontend/expression_context.h"
#include "passes/frontend/reachability.h"
#include "passes/frontend/type_utils.h"

namespace clreduce {

using namespace clang;

std::vector<const FunctionDecl*> getFunctionDefinitions(const AstIndex& index) {
  auto functions = index.getNodes<FunctionDecl>();
  std::erase_if(functions, [&](const FunctionDecl* function) {
    return !function->doesThisDeclarationHaveABody() || !index.getSpan(function->getBody());
  });
  return functions;
}

std::vector<const ReturnStmt*> findReturnStatements(const AstIndex& index, const FunctionDecl* function) {
  std::vector<const ReturnStmt*> returnStatements;
  for (const Stmt* node : index.getSubtree(function->getBody()))
    if (isa<ReturnStmt>(node) && index.getEnclosingDecl(node) == function)
      returnStatements.push_back(cast<ReturnStmt>(node));
  return returnStatements;
}

bool callsTransitively(const AstIndex& index, const FunctionDecl* caller, const FunctionDecl* callee) {
  const auto visitCallers = [&](const FunctionDecl* function, const auto& enqueueNode) {
    for (const Stmt* use : index.getUses(function))
      if (index.getEnclosingFunction(use) != nullptr) enqueueNode(index.getEnclosingFunction(use));
  };
  return llvm::is_contained(findReachableNodes<const FunctionDecl*>({callee}, visitCallers), caller);
}

Span getReturnTypeSpan(const AstIndex& index, const FunctionDecl* function) {
  return {index.getFullSpan(function).first, index.getNameSpan(function).first};
}

void removeReturnValues(const AstIndex& index, const FunctionDecl* function, EditBuilder& builder) {
  for (const ReturnStmt* returnStatement : findReturnStatements(index, function)) {
    const Span value = index.getSpan(returnStatement->getRetValue());
    const Span statementSpan = index.getFullSpan(returnStatement);
    const bool isLast = index.getChildren(function->getBody()).back() == returnStatement;
    if (value.size() <= 1)
      builder.replace(statementSpan, isLast ? "" : "return;");
    else if (isLast)
      builder.remove({statementSpan.first, value.first});
    else
      builder.replace({statementSpan.first, value.first}, "{").replace({value.end, statementSpan.end}, "; return; }");
  }
}

void addParameter(const AstIndex& index, const FunctionDecl* function, QualType type, const Text& declaration,
                  EditBuilder& builder) {
  if (isKernel(function) && !canBeKernelParameter(type)) builder.invalidate();
  const Text comma = function->param_empty() ? "" : ", ";
  for (const FunctionDecl* redeclaration : function->redecls()) {
    const Span parameterList = index.getParameterListSpan(redeclaration);
    if (function->param_empty() && parameterList.size() == 3)
      builder.remove(Span::fromToken(parameterList.first + 1)); // Remove the `void` of an empty parameter list.
    builder.insertBefore(parameterList.getLastIndex(), comma + declaration);
  }
  const auto value = makeAssignableConstant(index, type);
  for (const CallExpr* call : index.getCalls(function))
    value ? builder.insertBefore(index.getSpan(call).getLastIndex(), comma + *value) : builder.invalidate();
}

} // namespace clreduce
