// Removes a build option.
//   Before: -w -cl-mad-enable
//   After:  -cl-mad-enable
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

void removeBuildOption(const TokenStream& code, EditCollector& edits) {
  for (uint32_t optionIndex = 0; code.hasKind(optionIndex, TokenKind::Option); ++optionIndex)
    edits.add(EditBuilder(code, EditKind::Cleanup).remove(Span::fromToken(optionIndex)));
}

} // namespace clreduce::pass
