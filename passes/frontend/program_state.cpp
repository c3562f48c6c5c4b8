#include "passes/frontend/program_state.h"

#include "passes/frontend/expression_context.h"
#include "passes/frontend/reachability.h"

namespace clreduce {
namespace {

bool isModifiableStaticVariable(const AstIndex& index, const clang::VarDecl* variable) {
  const clang::QualType type = variable->getType();
  const bool isInGlobalMemory = variable->hasGlobalStorage() && type.getAddressSpace() == clang::LangAS::opencl_global;
  if (!isInGlobalMemory || type.isConstant(index.ast)) return false;
  // An aggregate can be modified through the pointer to which an array decays.
  return !type->isScalarType() || !variable->hasInit() ||
         llvm::any_of(index.getUses(variable),
                      [&](const clang::Stmt* use) { return mustBeLvalue(index, llvm::cast<clang::Expr>(use)); });
}

} // namespace

bool usesProgramState(const AstIndex& index, const clang::FunctionDecl* kernel) {
  // Search from the variables to their users, since most programs have no such variable.
  std::vector<const clang::Decl*> variables;
  for (const auto* variable : index.getNodes<clang::VarDecl>())
    if (isModifiableStaticVariable(index, variable)) variables.push_back(variable->getCanonicalDecl());
  const auto visitReferrers = [&](const clang::Decl* declaration, const auto& enqueueNode) {
    for (const clang::Stmt* use : index.getUses(declaration)) {
      const clang::Decl* function = index.getEnclosingFunction(use);
      if (const clang::Decl* referrer = function != nullptr ? function : index.getEnclosingDecl(use))
        enqueueNode(referrer->getCanonicalDecl());
    }
  };
  return llvm::is_contained(findReachableNodes(variables, visitReferrers), kernel->getCanonicalDecl());
}

} // namespace clreduce
