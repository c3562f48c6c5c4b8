// Replaces global variables whose initializers form a reference cycle with one self-referencing variable. A
// breadth-first search over the initializers finds the cycle.
//   Before: a = {&b}; b = {&a};
//   After:  void *a = &a;
#include "passes/frontend/ast_index.h"

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>

namespace clreduce::pass {

using namespace clang;

void collapseReferenceCycle(const AstIndex& index, EditCollector& edits) {
  for (const auto* variable : index.getNodes<VarDecl>()) {
    if (!variable->isFileVarDecl() || !variable->hasInit()) continue;
    llvm::SetVector<const VarDecl*> reachable;
    const auto addReferencedVariables = [&](const VarDecl* referrer) {
      for (const Stmt* node : index.getSubtree(referrer->getAnyInitializer()))
        if (const auto* use = dyn_cast_or_null<DeclRefExpr>(node); use != nullptr && isa<VarDecl>(use->getDecl()))
          reachable.insert(cast<VarDecl>(use->getDecl())->getCanonicalDecl());
    };
    addReferencedVariables(variable);
    for (size_t visitedCount = 0; visitedCount < reachable.size();) addReferencedVariables(reachable[visitedCount++]);
    const auto isUsedInFunction = [&](const VarDecl* global) {
      return llvm::any_of(index.getUses(global),
                          [&](const Stmt* use) { return index.getEnclosingFunction(use) != nullptr; });
    };
    if (!reachable.contains(variable->getCanonicalDecl()) || llvm::any_of(reachable, isUsedInFunction)) continue;
    const char* addressSpace = variable->getType().getAddressSpace() == LangAS::opencl_constant ? "constant" : "global";
    EditBuilder builder(index.code, EditKind::Replace);
    const Span variableSpan = index.getFullSpan(variable);
    builder.replace(variableSpan, fmt::format("{0} void *{0} {1} = &{1};", addressSpace, variable->getNameAsString()));
    for (const VarDecl* global : reachable)
      for (const VarDecl* declaration : global->redecls())
        if (index.getFullSpan(declaration).end != variableSpan.end) builder.remove(index.getFullSpan(declaration));
    edits.add(builder);
  }
}

} // namespace clreduce::pass
