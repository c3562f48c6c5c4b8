// Removes a comment.
//   Before: a; // text
//   After:  a;
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

void removeComment(const TokenStream& code, EditCollector& edits) {
  for (const auto& [begin, end] : code.findComments())
    edits.add(EditBuilder(code, EditKind::Cleanup).replaceBytes(begin, end, " "));
}

} // namespace clreduce::pass
