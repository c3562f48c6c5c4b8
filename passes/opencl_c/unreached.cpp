// Removes all functions that are unreachable from the kernels. Also partitions a large test case, and adds edits that
// remove all functions that are unreachable from one partition. Uses only tokens, because building the AST of a large
// test case is slow.
//   Before: void f() {} void g() {} kernel void k() { g(); }
//   After:  void g() {} kernel void k() { g(); }
#include "passes/frontend/preprocessed_source.h"
#include "passes/frontend/top_level_declarations.h"

namespace clreduce::pass {
namespace {

/// Adds edits that remove `spans` if they contain more than `minTokenFraction` of the tokens of `code`.
void addLargeRemovalEdit(const TokenStream& code, const std::vector<Span>& spans, double minTokenFraction,
                         EditCollector& edits) {
  EditBuilder builder(code);
  double removedTokenCount = 0;
  for (const Span span : spans) builder.remove(span), removedTokenCount += span.size();
  if (removedTokenCount > minTokenFraction * code.size()) edits.add(builder);
}

} // namespace

void removeUnreachableFunctions(const TokenStream& code, EditCollector& edits) {
  // Compiling all partitions costs little more than compiling the test case once. A higher `partitionCount` adds
  // compiler startup time, and a lower value leaves a larger test case.
  constexpr size_t partitionCount = 8;
  if (needsPreprocessor(code)) return;
  const TopLevelDeclarations topLevel(code.getTestCase());
  // The token fraction 0.75 selects libraries, in which most functions are unreachable. For other programs, this edit
  // would only add a compilation before the `declarations` pass removes the same functions.
  addLargeRemovalEdit(code, topLevel.findUnreachableSpans(), 0.75, edits);
  if (code.size() < TopLevelDeclarations::minTokensToPrune) return;
  const auto isDefinition = [&](const TopLevelDeclarations::Entry& entry) {
    return code[entry.span.getLastIndex()] == "}";
  };
  const TopLevelDeclarations::Entry* smallestKernel = nullptr;
  for (const TopLevelDeclarations::Entry& entry : topLevel.entries)
    if (entry.isKernel && isDefinition(entry) &&
        (smallestKernel == nullptr || entry.span.size() < smallestKernel->span.size()))
      smallestKernel = &entry;
  for (size_t partition = 0; partition < partitionCount; ++partition) {
    const auto isRoot = [&](const TopLevelDeclarations::Entry& entry) {
      return &entry == smallestKernel ||
             (isDefinition(entry) && entry.span.first * partitionCount / code.size() == partition);
    };
    addLargeRemovalEdit(code, topLevel.findSpansUnreachableFromRoots(isRoot), 0.5, edits);
  }
}

} // namespace clreduce::pass
