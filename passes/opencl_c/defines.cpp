// Converts a -D option to a #define directive at the start of each translation unit.
//   Before: -DN=4
//   After:  #define N 4
#include "common/build_options.h"
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

void moveMacroOptionToSource(const TokenStream& code, EditCollector& edits) {
  for (uint32_t optionIndex = 0; code.hasKind(optionIndex, TokenKind::Option); ++optionIndex) {
    if (!code[optionIndex].starts_with("-D")) continue;
    EditBuilder builder(code, EditKind::Cleanup);
    for (const TestCase::Part& unit : code.getTestCase().getUnits())
      builder.replaceBytes(unit.begin, unit.begin, convertOptionToDefine(code[optionIndex]));
    edits.add(builder.remove(Span::fromToken(optionIndex)));
  }
}

} // namespace clreduce::pass
