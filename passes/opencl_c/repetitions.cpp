// Truncates a long sequence of statements that have the same structure, by binary search on its length.
//   Before: 500 similar statements
//   After:  the first 255 of them
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/smaller_integers.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// The minimum length of a sequence to truncate. A lower limit duplicates the edits of the `statements` pass. A higher
/// limit leaves long sequences to that slower pass.
constexpr size_t minRepetitionCount = 8;

/// Returns true if `left` and `right` have the same token kinds and punctuation. Names and literals may differ.
bool haveSameTokenStructure(const TokenStream& code, Span left, Span right) {
  if (left.size() != right.size()) return false;
  for (; left; ++left.first, ++right.first) {
    const TokenKind kind = code.getToken(left.first).kind;
    if (!code.hasKind(right.first, kind) || (kind == TokenKind::Punctuation && code[left.first] != code[right.first]))
      return false;
  }
  return true;
}

} // namespace

void truncateRepeatedStatements(const AstIndex& index, EditCollector& edits) {
  for (const auto* block : index.getNodes<CompoundStmt>()) {
    std::vector<Span> statements;
    for (const Stmt* statement : index.getChildren(block))
      statements.push_back(isa<DeclStmt>(statement) ? Span{} : index.getFullSpan(statement));
    for (size_t first = 0, end = 0; first < statements.size(); first = end) {
      end = first + 1;
      while (end < statements.size() && statements[end] &&
             haveSameTokenStructure(index.code, statements[first], statements[end]))
        ++end;
      if (end - first < minRepetitionCount) continue;
      for (const uint64_t retainedCount : getSmallerIntegers(end - first))
        edits.add(EditBuilder(index.code).remove({statements[first + retainedCount].first, statements[end - 1].end}));
    }
  }
}

} // namespace clreduce::pass
