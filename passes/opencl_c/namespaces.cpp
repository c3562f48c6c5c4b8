// Moves the contents of a namespace to the enclosing scope and removes the namespace.
//   Before: namespace n { int f(); } n::f();
//   After:  int f(); f();
#include "passes/frontend/template_utils.h"

namespace clreduce::pass {

using namespace clang;

void removeNamespace(const AstIndex& index, EditCollector& edits) {
  const TokenStream& code = index.code;
  for (const auto* namespaceDeclaration : index.getNodes<NamespaceDecl>()) {
    if (!namespaceDeclaration->isFirstDecl()) continue;
    EditBuilder builder(code, EditKind::Cleanup);
    for (const NamespaceDecl* redeclaration : namespaceDeclaration->redecls()) {
      const Span namespaceSpan = index.getFullSpan(redeclaration);
      builder.remove({namespaceSpan.first, code.findDelimiter(namespaceSpan.first, {"{"}) + 1})
          .remove(namespaceSpan ? Span::fromToken(namespaceSpan.getLastIndex()) : namespaceSpan);
    }
    for (const uint32_t useIndex :
         findTokensBySpelling(code, namespaceDeclaration->getNameAsString(), {0, code.size()})) {
      if (code[useIndex + 1] == "::") builder.remove({useIndex, useIndex + 2});
      if (code[useIndex - 2] == "using" && code[useIndex + 1] == ";") builder.remove({useIndex - 2, useIndex + 2});
    }
    edits.add(builder);
  }
}

} // namespace clreduce::pass
