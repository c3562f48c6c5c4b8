// Merges separately compiled sources, removes the link options, or replaces compiling and linking with one build.
//   Before: two sources that are compiled and linked
//   After:  one source that is built
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

void mergeLinkedSources(const TokenStream& code, EditCollector& edits) {
  const auto units = code.getTestCase().getUnits();
  for (const TestCase::Part& unit : units)
    if (!unit.name.empty())
      edits.add(EditBuilder(code, EditKind::Rewrite)
                    .replace(Span::fromToken(unit.tokens.first - 1), unit.tokens ? "\n" : ""));
  for (const auto& [token, options] : code.getTestCase().getSettings("link")) {
    if (units.size() == 1) edits.add(EditBuilder(code, EditKind::Rewrite).remove(Span::fromToken(token)));
    if (!options.empty())
      edits.add(
          EditBuilder(code, EditKind::Cleanup).replace(Span::fromToken(token), TestCase::encodeSetting("link", "")));
  }
}

} // namespace clreduce::pass
