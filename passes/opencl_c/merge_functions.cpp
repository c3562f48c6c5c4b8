// Redirects all uses of a function to an earlier function of the same type, and removes the unused function.
//   Before: f(); g();
//   After:  f(); f();
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"

namespace clreduce::pass {

using namespace clang;

void mergeFunctions(const AstIndex& index, EditCollector& edits) {
  const auto functions = getFunctionDefinitions(index);
  for (const FunctionDecl* removed : functions) {
    const auto uses = index.getUses(removed);
    const auto isValidReplacement = [&](const FunctionDecl* replacement) {
      // The replacement must end before each use. A use in its own body would be recursion, which OpenCL forbids.
      const auto isAfterReplacement = [&](const Stmt* use) {
        return index.getFullSpan(replacement).end <= index.getSpan(use).first;
      };
      return replacement != removed && clang::ASTContext::hasSameType(replacement->getType(), removed->getType()) &&
             llvm::all_of(uses, isAfterReplacement);
    };
    const auto replacement = llvm::find_if(functions, isValidReplacement);
    if (replacement == functions.end() || uses.empty()) continue;
    CascadingDeleteBuilder builder(index, EditKind::Rewrite);
    builder.removeDeclarationText(removed);
    for (const Stmt* use : uses) builder.replace(index.getSpan(use), (*replacement)->getNameAsString());
    edits.add(builder);
  }
}

} // namespace clreduce::pass
