// Forces or prevents the inlining of a function, which always preserves semantics. One variant also makes the function
// static if no other translation unit can call it, so that no out-of-line copy is emitted.
//   Before: int f()
//   After:  __attribute__((noinline)) int f()
#include "passes/frontend/function_utils.h"
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

void addInliningAttribute(const AstIndex& index, EditCollector& edits) {
  const bool canAddStatic =
      !index.code.getTestCase().getLinkOptions() && index.ast.getLangOpts().getOpenCLCompatibleVersion() >= 120;
  const bool requiresOpenCl12 = usesStaticKeyword(index.code);
  for (const FunctionDecl* function : getFunctionDefinitions(index)) {
    if (isKernel(function) || function->hasAttr<AlwaysInlineAttr>() || function->hasAttr<NoInlineAttr>() ||
        function->hasAttr<OptimizeNoneAttr>() || function->isTemplated())
      continue;
    const uint32_t firstToken = index.getFullSpan(function).first;
    edits.add(EditBuilder(index.code).insertBefore(firstToken, "__attribute__((always_inline)) "), makeRewriteKey(0));
    // In C, an inline definition emits no external symbol, so a call that is not inlined would not link.
    if (!function->isInlined() || function->isStatic() || index.ast.getLangOpts().CPlusPlus)
      edits.add(EditBuilder(index.code).insertBefore(firstToken, "__attribute__((noinline)) "), makeRewriteKey(1));
    const bool isExternal =
        function->isFirstDecl() && function->getStorageClass() == SC_None && !isa<CXXMethodDecl>(function);
    if (!canAddStatic) continue;
    EditBuilder builder(index.code);
    builder.insertBefore(firstToken, std::string(isExternal ? "static " : "") + "__attribute__((always_inline)) ");
    if (isExternal) builder.addDependency(Dependency::Kind::Uses, {}, function->getNameAsString());
    if (isExternal && !requiresOpenCl12)
      builder.addDependency(Dependency::Kind::MacroValue, {}, "__OPENCL_C_VERSION__");
    edits.add(builder, makeRewriteKey(2));
  }
}

} // namespace clreduce::pass
