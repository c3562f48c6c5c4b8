// Shortens a printf format string and removes the corresponding arguments.
//   Before: printf("%d of %d", a, b)
//   After:  printf("%d", b)
#include "passes/frontend/ast_index.h"
#include "passes/frontend/printf_calls.h"

namespace clreduce::pass {

using namespace clang;

void simplifyPrintfFormat(const AstIndex& index, EditCollector& edits) {
  for (const auto* call : index.getNodes<CallExpr>()) {
    const Span literal = call->getNumArgs() > 0 ? index.getSpan(call->getArg(0)) : Span{};
    const bool isPrintfWithLiteralFormat = index.code[index.getSpan(call).first] == "printf" && literal.size() == 1 &&
                                           index.code.hasKind(literal.first, TokenKind::String);
    if (!isPrintfWithLiteralFormat) continue;
    const std::vector<std::string> conversions = findPrintfConversions(index.code[literal.first]);

    const auto replaceFormat = [&](const std::vector<std::string>& segments, EditKind editKind) {
      // Clang warns about an empty format string, so the minimal format is "a".
      return EditBuilder(index.code, editKind)
          .replace(literal, '"' + (segments.empty() ? "a" : joinStrings(segments, "")) + '"');
    };
    edits.add(replaceFormat(conversions, EditKind::Cleanup));
    // If the failure requires literal text in the format, replace the user's text with a placeholder.
    for (const char* text : {"a", "\\n", "a\\n"})
      edits.add(replaceFormat({joinStrings(conversions, ""), text}, EditKind::Rewrite));
    EditBuilder removeAllEdit = replaceFormat({}, EditKind::Delete);
    for (unsigned argumentIndex = 1; argumentIndex < call->getNumArgs(); ++argumentIndex) {
      std::vector<std::string> remainingConversions = conversions;
      if (argumentIndex <= remainingConversions.size())
        remainingConversions.erase(remainingConversions.begin() + argumentIndex - 1);
      edits.add(replaceFormat(remainingConversions, EditKind::Delete)
                    .removeListItem(index.getSpan(call->getArg(argumentIndex))));
      removeAllEdit.removeListItem(index.getSpan(call->getArg(argumentIndex)));
    }
    if (call->getNumArgs() > 2) edits.add(removeAllEdit);
  }
}

} // namespace clreduce::pass
