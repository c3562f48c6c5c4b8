#include "passes/frontend/call_graph.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace clreduce {

using namespace clang;

std::vector<const CallExpr*> findReachableCalls(const FunctionDecl* root) {
  std::vector<const CallExpr*> calls;
  std::vector<const Stmt*> worklist;
  llvm::SmallPtrSet<const FunctionDecl*, 16> visited;
  const auto enqueueFunction = [&](const FunctionDecl* function) {
    const FunctionDecl* definition = function != nullptr ? function->getDefinition() : nullptr;
    if (definition == nullptr || !visited.insert(definition).second) return;
    worklist.push_back(definition->getBody());
    if (const auto* constructor = dyn_cast<CXXConstructorDecl>(definition))
      for (const CXXCtorInitializer* initializer : constructor->inits()) worklist.push_back(initializer->getInit());
  };
  enqueueFunction(root);
  while (!worklist.empty()) {
    const Stmt* node = worklist.back();
    worklist.pop_back();
    if (node == nullptr) continue;
    llvm::append_range(worklist, node->children());
    if (const auto* call = dyn_cast<CallExpr>(node)) {
      calls.push_back(call);
      enqueueFunction(call->getDirectCallee());
    }
    if (const auto* construction = dyn_cast<CXXConstructExpr>(node)) enqueueFunction(construction->getConstructor());
    if (const auto* block = dyn_cast<BlockExpr>(node)) worklist.push_back(block->getBody());
    if (const auto* argument = dyn_cast<CXXDefaultArgExpr>(node)) worklist.push_back(argument->getExpr());
    if (const auto* initializer = dyn_cast<CXXDefaultInitExpr>(node)) worklist.push_back(initializer->getExpr());
  }
  return calls;
}

} // namespace clreduce
