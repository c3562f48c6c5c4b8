// Replaces an empty inline assembly statement with a memory fence. This preserves semantics if the statement has no
// operands: it is then only a compiler barrier, and a fence also prevents the reordering of memory accesses.
//   Before: __asm__("" ::: "memory");
//   After:  mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

void replaceAssemblyWithFence(const AstIndex& index, EditCollector& edits) {
  for (const auto* assembly : index.getNodes<GCCAsmStmt>()) {
    const Span span = index.getSpan(assembly);
    const uint32_t openParenthesis = index.code.findDelimiter(span.first, {"("});
    const bool hasEmptyTemplate =
        index.code[openParenthesis + 1] == "\"\"" && !index.code.hasKind(openParenthesis + 2, TokenKind::String);
    const bool hasOperands = assembly->getNumInputs() + assembly->getNumOutputs() + assembly->getNumLabels() != 0;
    if (hasEmptyTemplate && !hasOperands && index.getEnclosingFunction(assembly) != nullptr)
      edits.add(EditBuilder(index.code).replace(span, "mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)"),
                makeRewriteKey(0));
  }
}

} // namespace clreduce::pass
