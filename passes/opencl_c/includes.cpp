// Replaces an #include directive with the text of the header.
//   Before: #include "a.h"
//   After:  the text of a.h
#include "passes/frontend/preprocessed_source.h"

namespace clreduce::pass {

void inlineInclude(const PreprocessedSource& source, EditCollector& edits) {
  const TokenStream& code = source.code;
  for (const PreprocessedSource::Include& include : source.includes) {
    if (!include.includer.empty()) continue;
    const Span line = code.getLineSpan(code.getTestCase().findTokensInRange(include.offset, include.offset + 1).first);
    const std::string text = include.isEntered ? std::string(stripByteOrderMark(include.text)) : "";
    edits.add(EditBuilder(code, EditKind::Cleanup).replace(line, text + "\n"));
  }
}

} // namespace clreduce::pass
